// ---- One work-item, alone in its group, computes a block of C.

KERNEL(1) void multiply(ARGUMENTS) {
    __local Vector totals[BUFFERED ? TILE_ELEMENTS / WIDTH : 1];
    __local Vector sliver[STAGED ? STAGED_COLUMNS * DEPTH / WIDTH : 1];
#if !STREAMING
    __local Vector panels[A_TILE / WIDTH * DEPTH];
#endif
    const Job job = JOB;
    const Share share = share_of_group(job.sizes);
    const Tile tile = locate(job.sizes, share.tile);
    const Problem problem = problem_of(job, tile.batch);
    Output output = output_of(job.sizes, problem, tile);

    for (Index column = 0; BUFFERED && column < job.sizes.b_block; column++)
        for (Index row = 0; row < job.sizes.a_block; row += WIDTH) totals[(column * A_TILE + row) / WIDTH] = 0;

    // With nothing to multiply, one empty step still scales C.
    for (Index step = 0; step < (problem.k == 0 ? 1 : share.steps); step++) {
        const Index start = min((share.first_step + step) * DEPTH, problem.k);
        const Block block = {
            problem.a_matrix + offset_of(A_ALONG_K, job.sizes.a_leading, tile.a_first, start),
            problem.b_matrix + offset_of(B_ALONG_K, job.sizes.b_leading, tile.b_first, start),
            job.sizes.a_leading, job.sizes.b_leading, tile.a_count, tile.b_count, min(problem.k - start, (Index)DEPTH),
        };
#if STREAMING
        stage((__local Real *)sliver, block, 0);
        stream(block, totals, (__local Real *)sliver);
#else
        multiply_block(block, output, totals, (__local Real *)sliver, panels);
#endif
        if (!BUFFERED) output.beta = 1;
    }

    for (uint line = 0; BUFFERED && line < output.lines; line++)
        for (uint along = 0; along < output.length; along++) {
            const uint row = ALONG(along, line), column = LINE(along, line);
            deliver(job, share, output, row, column, ((__local Real *)totals)[column * A_TILE + row]);
        }
}
