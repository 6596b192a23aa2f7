// ---- The consumers' epilogue, and the kernel. It is persistent: each group stays on its compute unit.

#define SUM_COUNT (ROW_BLOCKS * BLOCK_SUMS / COMPONENTS)
#define STORE_WIDTH ((C_TRANSPOSED ? COMPONENTS == 1 : PAIRED_ROWS) ? 2 : 1)

// The instruction gives four real sums as two rows of two, which are the parts of a complex one. Stores want
// neighbours in C to be neighbours here.
INLINE uint held_at(uint i) { return COMPONENTS == 2 ? 2 * i : C_TRANSPOSED ? i : i / 4 * 4 + i % 2 * 2 + i / 2 % 2; }

INLINE uint2 place_of(Seat seat, uint i) {
    const uint held = held_at(i), row = row_of(seat, held / BLOCK_SUMS, held / 2 % 2);
    const uint column = seat.lane % 4 * (2 / COMPONENTS) + (held % BLOCK_SUMS / 4 * 8 + held % 2) / COMPONENTS;
    return pair(LINE(row, column), ALONG(row, column));
}
#define PLACE(i) place_of(seat, i)

// A strip is 32 real columns of one block.
#define STRIP_SUMS (LESSER(BLOCK_SUMS, 16) / COMPONENTS)

// Testing every bound in one unrolled stretch would double the time to compile. So this loop has one copy of the code,
// and moves each strip's sums down to it, which keeps them in registers.
INLINE void finish_in_strips(Output output, Tile tile, Sum *sums, Seat seat) {
    UNROLL for (uint first = 0; first < SUM_COUNT; first += SUM_COUNT / ROW_BLOCKS) {
        ROLLED for (uint column = 0; column < tile.b_count; column += 32 / COMPONENTS) {
#define PLACE_IN_STRIP(i) (place_of(seat, first + (i)) + pair(LINE(0, column), ALONG(0, column)))
            FINISH(output, sums + first, STRIP_SUMS, STORE_WIDTH, PLACE_IN_STRIP, false);
            UNROLL for (uint i = STRIP_SUMS; i < SUM_COUNT / ROW_BLOCKS; i++) sums[first + i - STRIP_SUMS] = sums[first + i];
        }
    }
}

// Stores a whole tile in C, and a part of one in the workspace.
INLINE void store_tile(Job job, Work work, Tile tile, Sum *sums, Seat seat) {
    if (is_shared(job.sizes, work)) {
        __global Sum *slot = slot_of(job, own_slot(job.sizes, work));
        STORE_PARTIALS(slot, sums, SUM_COUNT, STORE_WIDTH, PLACE);
        return;
    }
    Output output = output_of(job, tile);
    if (is_whole(output, STORE_WIDTH)) {
        output.is_full = true;
        FINISH(output, sums, SUM_COUNT, STORE_WIDTH, PLACE, true);
    } else {
        finish_in_strips(output, tile, sums, seat);
    }
}

// The last group to have stored its part of a tile adds the parts.
INLINE void join_parts(Job job, Work work, Tile tile, __local uint *is_last, uint item) {
    const uint parts = parts_of(job.sizes, work);
    SYNC_SOME(2, REDUCERS);
    if (item == 0) *is_last = arrives_last(job, work.tile - job.sizes.whole_tiles, parts);
    SYNC_SOME(2, REDUCERS);
    if (*is_last) reduce_tile(job, tile, first_slot(job.sizes, work), parts, item);
}

// If any of the warpgroup's sums is suspect, computes and stores them all afresh, in the stage that it still holds.
INLINE bool repair_tile(Job job, Work work, Tile tile, const Sum *sums, __local uchar *stage, uint warpgroup, uint item) {
#if SPLIT || TF32
    bool suspect = false;
    UNROLL for (uint i = 0; i < SUM_COUNT; i++) suspect |= is_suspect(sums[i]);
    if (any_in_warpgroup(warpgroup, suspect)) {
        const Index end = min((work.first_step + work.steps) * DEPTH, job.sizes.k);
        const Repair repair = {work.first_step * DEPTH, end, is_shared(job.sizes, work), own_slot(job.sizes, work)};
        repair_rows(job, tile, repair, stage, warpgroup, opaque(item % 128));
        fence_async_proxy();
        sync_warp();
        return true;
    }
#endif
    return false;
}

INLINE void consume(Job job, Ring ring, __local uint *is_last, uint warpgroup, uint item) {
    const uint group_row = warpgroup * 64 * ROW_BLOCKS;
    const Seat seat = {group_row, group_row + item % 128 / 32 * 16, item % 32};
    Cursor cursor = {0, 0};
    Work work;
    for (Agenda agenda = agenda_of_group(job.sizes); take(&agenda, job.sizes, &work);) {
        const Tile tile = locate(job.sizes, work.tile);
        const Index steps = problem_of(job, tile.batch).k == 0 ? 0 : work.steps;
        Real held[ROW_BLOCKS][BLOCK_SUMS] = {{0}};
        multiply_steps(held, ring, &cursor, steps, seat);
        Sum sums[SUM_COUNT];
#define HELD(at) held[(at) / BLOCK_SUMS][(at) % BLOCK_SUMS]
        UNROLL for (uint i = 0; i < SUM_COUNT; i++) sums[i] = complex_of(HELD(held_at(i)), HELD(held_at(i) + 1));

        const Cursor last = before(cursor);
        if (repair_tile(job, work, tile, sums, stage_at(ring, last), warpgroup, item)) {
            release(ring, last, seat);
        } else {
            if (steps > 0) release(ring, last, seat);
            const Seat fresh = {seat.group_row, opaque(seat.warp_row), opaque(seat.lane)};
            store_tile(job, work, tile, sums, fresh);
        }
        if (is_shared(job.sizes, work)) join_parts(job, work, tile, is_last, item);
        sync_warp();
    }
}

PERSISTENT_KERNEL(GROUP, RESIDENT_GROUPS) void multiply(ARGUMENTS) {
    LARGE_SHARED(stages, STAGES * STAGE_BYTES);
    SHARED uint map_drafts[64] __attribute__((aligned(128)));
    SHARED ulong mbarriers[2 * STAGES];
    SHARED uint is_last;
    EXIT_UNTIL_REWRITTEN;
    const Job job = JOB;
    const Ring ring = {stages, address_of(mbarriers)};
    const uint item = get_local_id(0), warpgroup = uniform(item / 128);

    if (item < STAGES) {
        const Cursor cursor = {item, 0};
        init_mbarrier(full_mbarrier(ring, cursor), a_by_tma(job) && b_by_tma(job) ? 1 : 4);
        init_mbarrier(empty_mbarrier(ring, cursor), 4 * CONSUMERS);
        fence_async_proxy();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (warpgroup == CONSUMERS) {
#ifdef PRODUCER_REGISTERS
        asm volatile(SM_90A("setmaxnreg.dec.sync.aligned.u32 " TEXT(PRODUCER_REGISTERS) ";"));
#endif
        produce(job, ring, map_drafts, item % 128);
    } else {
#ifdef CONSUMER_REGISTERS
        asm volatile(SM_90A("setmaxnreg.inc.sync.aligned.u32 " TEXT(CONSUMER_REGISTERS) ";"));
#endif
        consume(job, ring, &is_last, warpgroup, item);
    }
}
