// ---- The consumers, and the kernel. It is persistent: each group stays on its compute unit.

// Returns whether the sums are in doubt, and leaves the last stage for the caller to release.
INLINE bool multiply_tile(Sum *sums, Job job, Tile tile, Ring ring, Cursor *cursor, Index steps, Seat seat) {
    Real held[ROW_BLOCKS][BLOCK_SUMS] = {{0}};
#if HALVES
    const bool is_doubtful = multiply_halves(held, job, tile, ring, cursor, steps, seat);
#else
    const bool is_doubtful = false;
    multiply_steps(held, ring, cursor, steps, seat);
#endif
#define HELD(at) held[(at) / BLOCK_SUMS][(at) % BLOCK_SUMS]
    UNROLL for (uint i = 0; i < SUM_COUNT; i++) sums[i] = complex_of(HELD(held_at(i)), HELD(held_at(i) + 1));
    return is_doubtful;
}

// If any of the warpgroup's sums is suspect, computes and stores them all afresh, in the stage that it still holds.
INLINE bool repair_tile(Job job, Work work, Tile tile, const Sum *sums, bool suspect, __local uchar *stage,
                        uint warpgroup, uint item) {
#if SPLIT || HALVES || TF32
    // A group that has no rows must not look for their bias or their scales.
    if (CLUSTER > 1 && tile.a_count == 0) return false;
    UNROLL for (uint i = 0; i < SUM_COUNT; i++) suspect |= is_suspect(sums[i]);
    if (any_in_warpgroup(warpgroup, suspect)) {
        const Index end = min((work.first_step + work.steps) * DEPTH, job.sizes.k);
        const Repair repair = {work.first_step * DEPTH, end, is_shared(job.sizes, work),
                               slot_in_group(own_slot(job.sizes, work))};
        repair_rows(job, tile, repair, stage, warpgroup, opaque(item % 128));
        fence_async_proxy();
        sync_warp();
        return true;
    }
#endif
    return false;
}

INLINE void store_tile(Job job, Tile tile, Sum *sums, __local uchar *staging, Seat seat, uint warpgroup, uint item) {
    const Output output = output_of(job, tile);
#if STAGING_BYTES
    if (can_stage(job, output)) {
        store_staged(job, output, tile, sums, staging, seat, warpgroup, item % 128 == 0);
        return;
    }
#endif
    store_from_registers(output, tile, sums, seat);
}

INLINE void consume(Job job, Ring ring, uint warpgroup, uint item) {
    const uint group_row = warpgroup * 64 * ROW_BLOCKS;
    const Seat seat = {group_row, group_row + item % 128 / 32 * 16, item % 32};
    __local uchar *staging = ring.stages + STAGES * STAGE_BYTES + warpgroup * STAGING_BYTES;
#if STAGING_BYTES
    if (has_output_map(job) && uniform(item % 128 / 32) == 0) write_output_map(job, staging, warpgroup);
#endif
#if WGMMA
    if (warpgroup == CONSUMERS - 1) pass_turn(seat);
#endif
    Cursor cursor = {0, 0};
    Work work;
    for (Agenda agenda = agenda_of_group(job.sizes); take(&agenda, job.sizes, &work); sync_warp()) {
        const Tile tile = own_tile(job.sizes, work);
        const Problem problem = problem_of(job, tile.batch);
        const Index steps = problem.k == 0 ? 0 : work.steps;
        if (!equals(problem.beta, 0)) prefetch_old(output_of(job, tile), item), sync_warp();

        Sum sums[SUM_COUNT];
        const bool is_doubtful = multiply_tile(sums, job, tile, ring, &cursor, steps, seat);
        const bool is_repaired =
            repair_tile(job, work, tile, sums, is_doubtful, stage_at(ring, before(cursor)), warpgroup, item);
        if (steps > 0) release(ring, before(cursor), seat);
        if (group_row >= tile.a_count) continue;

        const bool has_whole_sums =
            is_shared(job.sizes, work) ? join(job, work, sums, is_repaired, warpgroup, opaque(item)) : !is_repaired;
        if (!has_whole_sums) continue;
        const Seat fresh = {seat.group_row, opaque(seat.warp_row), opaque(seat.lane)};
        store_tile(job, tile, sums, staging, fresh, warpgroup, item);
    }
#if STAGING_BYTES
    AWAIT_BULK_READS(0);
#endif
}

PERSISTENT_KERNEL(GROUP, RESIDENT_GROUPS) void multiply(ARGUMENTS) {
    LARGE_SHARED(stages, STAGES * STAGE_BYTES + CONSUMERS * STAGING_BYTES);
    SHARED uint map_drafts[128] __attribute__((aligned(128)));
    SHARED ulong mbarriers[2 * STAGES];
    EXIT_UNTIL_REWRITTEN;
    const Job job = JOB;
    const bool by_tma = a_by_tma(job) && b_by_tma(job);
    const Ring ring = {stages, address_of(mbarriers), CLUSTER > 1 && by_tma};
    const uint item = get_local_id(0), warpgroup = uniform(item / 128);

    if (item < STAGES) {
        const Cursor cursor = {item, 0};
        init_mbarrier(full_mbarrier(ring, cursor), by_tma ? REQUESTERS : 4);
        init_mbarrier(empty_mbarrier(ring, cursor), 4 * CONSUMERS * (ring.multicast ? CLUSTER : 1));
        fence_async_proxy();
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#if CLUSTER > 1
    sync_cluster();
#endif
    follow_earlier_kernels();

    if (warpgroup == CONSUMERS) {
#ifdef PRODUCER_REGISTERS
        asm volatile(SM_90A("setmaxnreg.dec.sync.aligned.u32 " TEXT(PRODUCER_REGISTERS) ";"));
#endif
        produce(job, ring, map_drafts, item % 128);
    } else {
#ifdef CONSUMER_REGISTERS
        asm volatile(SM_90A("setmaxnreg.inc.sync.aligned.u32 " TEXT(CONSUMER_REGISTERS) ";"));
#endif
        consume(job, ring, warpgroup, item);
    }
}
