// ---- The kernel. Its first warps fill a ring of stages, and each of the others multiplies its part of every stage.

INLINE void produce(Job job, Problem problem, Tile tile, Work work, Ring ring, uint item) {
    const Lines wide = a_lines(job, problem, tile);
    const Lines narrow = b_lines(job, problem, tile);
    Cursor cursor = first_to_fill();
    ROLLED for (Index step = work.first_step; step < work.first_step + work.steps; step++, advance(&cursor)) {
        const uint depth = min(problem.k - step * DEPTH, (Index)DEPTH);
        const uint full = full_mbarrier(ring, cursor);
        await_empty(ring, cursor);
        const bool copies_wide = a_request(stage_at(ring, cursor), full, wide, step, depth, item);
        const bool copies_narrow = b_request(stage_at(ring, cursor) + B_OFFSET, full, narrow, step, depth, item);
        if (copies_wide || copies_narrow) hold_until_copied(full);
        sync_warp();
        if (item % 32 == 0) arrive_at(full);
    }
}

INLINE void consume(float sums[ROW_ATOMS][COLUMN_ATOMS][4], Index steps, Ring ring, Seat seat) {
    Cursor cursor = first_to_consume();
    ROLLED for (Index step = 0; step < steps; step++, advance(&cursor)) {
        await_full(ring, cursor);
        multiply_step(sums, stage_at(ring, cursor), seat);
        // TMA's writes are not ordered after loads that are still on their way.
        fence_async_proxy();
        sync_warp();
        if (seat.lane == 0) arrive_at(empty_mbarrier(ring, cursor));
    }
}

KERNEL(GROUP) void multiply(ARGUMENTS) {
    LARGE_SHARED(buffer, BUFFER_BYTES);
    SHARED ulong mbarriers[2 * STAGES];
    SHARED uint is_last;
    const Job job = JOB;
    const Ring ring = {buffer, address_of(mbarriers), false};
    const uint item = get_local_id(0);
    const uint warp = uniform(item / 32);
    Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    init_ring(ring, PRODUCER_WARPS, ROW_WARPS * DEPTH_WARPS);
    follow_earlier_kernels();

    const Problem problem = problem_of(job, tile.batch);
    if (problem.k == 0) work.steps = 0;
    const bool is_consumer = warp >= PRODUCER_WARPS;
    const uint consumer = warp - PRODUCER_WARPS;
    const uint row = consumer % ROW_WARPS * ROW_ATOMS * 16;
    const uint lane = item % 32;
    const Seat seat = {row, consumer / ROW_WARPS, lane, a_skew(a_lines(job, problem, tile), row + lane / 4)};
    float sums[ROW_ATOMS][COLUMN_ATOMS][4] = {{{0}}};
    if (is_consumer) consume(sums, work.steps, ring, seat);
    else produce(job, problem, tile, work, ring, item);

    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_consumer) hand_in((__local float *)buffer, sums, seat);
    barrier(CLK_LOCAL_MEM_FENCE);
    deliver_totals((__local float *)buffer, job, tile, work, item);
    reduce_if_last(job, work, tile, &is_last);
}
