// ---- One work-item, alone in its group, computes a block of C.

KERNEL(1) void multiply(ARGUMENTS) {
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    // Blocks are sized by arguments, so that a search can try them all with one program.
    SHARED Vector arena[ARENA_BYTES / sizeof(Vector)];
    __local Vector *totals = arena;
    __local Vector *sliver = totals + job.sizes.a_block / WIDTH * job.sizes.b_block;
    __local Vector *panels = sliver + (STAGED ? job.sizes.depth / WIDTH * STAGED_COLUMNS : 0);

    const Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    const Problem problem = problem_of(job, tile.batch);
    const Destination to = {job, work, output_of(job, tile)};

    // With nothing to multiply, one empty step still scales C.
    const Index steps = problem.k == 0 ? 1 : work.steps;
    for (Index step = 0; step < steps; step++) {
        const Index start = min((work.first_step + step) * job.sizes.depth, problem.k);
        const Block block = {
            problem.a_matrix + offset_of(A_ALONG_K, job.sizes.a_leading, tile.a_first, start / A_BLOCK_LENGTH),
            problem.b_matrix + offset_of(B_ALONG_K, job.sizes.b_leading, tile.b_first, start),
            job.sizes.a_leading,
            job.sizes.b_leading,
            tile.a_count,
            tile.b_count,
            min(problem.k - start, job.sizes.depth),
            job.sizes.a_block / WIDTH,
            job.sizes.depth,
            step == 0,
            step + 1 == steps,
        };
#if STREAMING
        stream_block(block, to, totals, (__local Accumulator *)sliver);
#else
        multiply_block(block, to, totals, (__local Accumulator *)sliver, panels);
#endif
    }
}
