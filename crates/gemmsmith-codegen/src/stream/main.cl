// ---- The kernel. Its first warps fill a ring of stages, and each of the others multiplies its part of every stage.

INLINE void produce(Job job, Problem problem, Tile tile, Work work, Pipeline pipeline, uint item) {
    const Lines wide = a_lines(job, problem, tile);
    const Lines narrow = b_lines(job, problem, tile);
    PipelineState state = first_to_fill();
    ROLLED for (Index step = work.first_step; step < work.first_step + work.steps; step++, advance(&state)) {
        const uint depth = min(problem.k - step * DEPTH, (Index)DEPTH);
        const uint full = full_mbarrier(pipeline, state);
        await_empty(pipeline, state);
        const bool copies_wide = a_request(stage_at(pipeline, state), full, wide, step, depth, item);
        const bool copies_narrow = b_request(stage_at(pipeline, state) + B_OFFSET, full, narrow, step, depth, item);
        if (copies_wide || copies_narrow) hold_until_copied(full);
        sync_warp();
        if (item % 32 == 0) arrive_at(full);
    }
}

INLINE void consume(float sums[ROW_ATOMS][COLUMN_ATOMS][4], Index steps, Pipeline pipeline, ThreadCoords coords) {
    PipelineState state = first_to_consume();
    ROLLED for (Index step = 0; step < steps; step++, advance(&state)) {
        await_full(pipeline, state);
        multiply_step(sums, stage_at(pipeline, state), coords);
        // TMA's writes are not ordered after loads that are still on their way.
        fence_async_proxy();
        sync_warp();
        if (coords.lane == 0) arrive_at(empty_mbarrier(pipeline, state));
    }
}

KERNEL(GROUP) void multiply(ARGUMENTS) {
    LARGE_SHARED(buffer, BUFFER_BYTES);
    SHARED ulong mbarriers[2 * STAGES];
    SHARED uint is_last;
    const Job job = JOB;
    const Pipeline pipeline = {buffer, address_of(mbarriers), false};
    const uint item = get_local_id(0);
    const uint warp = uniform(item / 32);
    Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    init_pipeline(pipeline, PRODUCER_WARPS, ROW_WARPS * DEPTH_WARPS);
    follow_earlier_kernels();

    const Problem problem = problem_of(job, tile.batch);
    if (problem.k == 0) work.steps = 0;
    const bool is_consumer = warp >= PRODUCER_WARPS;
    const uint consumer = warp - PRODUCER_WARPS;
    const uint row = consumer % ROW_WARPS * ROW_ATOMS * 16;
    const uint lane = item % 32;
    const ThreadCoords coords = {row, consumer / ROW_WARPS, lane, a_skew(a_lines(job, problem, tile), row + lane / 4)};
    float sums[ROW_ATOMS][COLUMN_ATOMS][4] = {{{0}}};
    if (is_consumer) consume(sums, work.steps, pipeline, coords);
    else produce(job, problem, tile, work, pipeline, item);

    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_consumer) hand_in((__local float *)buffer, sums, coords);
    barrier(CLK_LOCAL_MEM_FENCE);
    deliver_totals((__local float *)buffer, job, tile, work, item);
    reduce_if_last(job, work, tile, &is_last);
}
