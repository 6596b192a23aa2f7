// ---- The kernel. Its first warps fill a ring of stages, and each of the others multiplies its part of every stage.

INLINE uint depth_of_step(Problem problem, Index step) { return min(problem.k - step * DEPTH, (Index)DEPTH); }

// A dependent launch starts while the kernel before it is still running. It may not read the weights yet, since that kernel
// might write them, but it may bring its first step to the L2 cache, which is coherent. More would only hold that kernel up.
INLINE void prefetch_wide(Job job, Problem problem, Tile tile, Work work, uint warp) {
#if DEPENDENT_LAUNCHES
    const uint depth = problem.k == 0 ? 0 : depth_of_step(problem, work.first_step);
    prefetch_lines(a_lines(job, problem.a_matrix, tile, work.first_step), A_BYTES_OF(depth), warp);
#endif
}

INLINE void produce(Job job, Problem problem, Tile tile, Work work, Pipeline pipeline, uint warp, uint item) {
    PipelineState state = first_to_fill();
    ROLLED for (Index step = work.first_step; step < work.first_step + work.steps; step++, advance(&state)) {
        const Lines wide = a_lines(job, problem.a_matrix, tile, step);
        const Lines narrow = b_lines(job, problem.b_matrix, tile, step);
        const uint depth = depth_of_step(problem, step);
        const uint full = full_mbarrier(pipeline, state);
        await_empty(pipeline, state);
        const bool copies_wide = a_request(stage_at(pipeline, state), full, wide, depth, warp, item);
        const bool copies_narrow = b_request(stage_at(pipeline, state) + B_OFFSET, full, narrow, depth, warp, item);
        if (copies_wide || copies_narrow) hold_until_copied(full);
        sync_warp();
        if (item % 32 == 0) arrive_at(full);
    }
}

INLINE void consume(float sums[ROW_ATOMS][COLUMN_ATOMS][4], Job job, Problem problem, Tile tile, Work work,
                    Pipeline pipeline, ThreadCoords coords) {
    PipelineState state = first_to_consume();
    ROLLED for (Index step = work.first_step; step < work.first_step + work.steps; step++, advance(&state)) {
        UNROLL for (uint i = 0; i < 2; i++)
            coords.skews[i] = a_skew(a_lines(job, problem.a_matrix, tile, step), coords.row + coords.lane / 4 + 8 * i);
        await_full(pipeline, state);
        if (coords.depth_warp * WARP_DEPTH < depth_of_step(problem, step))
            multiply_step(sums, stage_at(pipeline, state), coords);
        pin(sums);
        // TMA's writes are not ordered after loads that are still on their way.
        fence_async_proxy();
        sync_warp();
        if (coords.lane == 0) arrive_at(empty_mbarrier(pipeline, state));
    }
}

KERNEL(GROUP) void multiply(ARGUMENTS) {
    LARGE_SHARED(buffer, BUFFER_BYTES);
    SHARED ulong mbarriers[2 * STAGES];
    SHARED uint zeros[4] __attribute__((aligned(16)));
    SHARED uint is_last;
    const Job job = JOB;
    const Pipeline pipeline = {buffer, address_of(mbarriers), false};
    const uint item = get_local_id(0);
    const uint warp = uniform(item / 32);
    Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    if (SCALES_SUMS && item < 4) zeros[item] = 0;
    init_pipeline(pipeline, PRODUCER_WARPS, ROW_WARPS * DEPTH_WARPS);

    // Unless some of the call lies in global memory, all of this is done while the kernel before this one ends.
    if (LISTED || job.sizes.has_pointers || job.sizes.has_device_factors) follow_earlier_kernels();
    const Problem problem = problem_of(job, tile.batch);
    if (problem.k == 0) work.steps = 0;
    prefetch_wide(job, problem, tile, work, warp);
    follow_earlier_kernels();

    const bool is_consumer = warp >= PRODUCER_WARPS;
    const uint consumer = warp - PRODUCER_WARPS;
    const uint row = consumer % ROW_WARPS * ROW_ATOMS * 16;
    const ThreadCoords coords = {row, consumer / ROW_WARPS, item % 32, {0, 0}, address_of(zeros)};
    float sums[ROW_ATOMS][COLUMN_ATOMS][4] = {{{0}}};
    if (is_consumer) consume(sums, job, problem, tile, work, pipeline, coords);
    else produce(job, problem, tile, work, pipeline, warp, item);

    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_consumer) hand_in((__local float *)buffer, sums, coords);
    barrier(CLK_LOCAL_MEM_FENCE);
    deliver_totals((__local float *)buffer, job, tile, work, item);
    if (job.sizes.slices > 1) reduce_if_last(job, work, tile, &is_last);
}
