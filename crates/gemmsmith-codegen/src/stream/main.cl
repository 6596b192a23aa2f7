// ---- The main loop, and the meeting of the warps' sums.

#define SHARE_SUMS (B_TILE * SUM_PITCH)

// The work ahead may still change the weights, but the cache would see that. So their first steps can set out already.
INLINE void prefetch_wide(Job job, Tile tile, Share share, uint item) {
#if DEPENDENT_LAUNCHES && !LISTED
    const Problem problem = problem_of(job, tile.batch);
    if (problem.k == 0 || item >= tile.a_count) return;
    const uint depth = min(problem.k - share.first_step * DEPTH, min(share.steps, (Index)STAGES) * DEPTH);
    const size_t first = (size_t)a_line(job, problem, tile, item, share.first_step);
    const uint bytes = (first % 16 + A_BYTES_OF(depth)) / 16 * 16;
    if (bytes > 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first / 16 * 16), "r"(bytes));
#endif
}

// Each turn asks for one step, and multiplies the one that was asked for STAGES - 1 turns before.
INLINE void multiply_share(float sums[ROW_ATOMS][COLUMN_ATOMS][4], __local uchar *stages, Job job, Tile tile, Share share, Seat seat, uint item) {
    const Problem problem = problem_of(job, tile.batch);
    const Index steps = problem.k == 0 ? 0 : share.steps;
    Reader wide = a_open(job, problem, tile, share.first_step, item), narrow = b_open(job, problem, tile, share.first_step, item);
    seat.skew = a_skew(a_line(job, problem, tile, seat.row + seat.lane / 4, 0));
    uint stage = 0;
    ROLLED for (Index turn = 0; turn < steps + STAGES - 1; turn++) {
        AWAIT_COPIES(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (turn < steps) {
            const uint depth = min(problem.k - (share.first_step + turn) * DEPTH, (Index)DEPTH);
            a_request(stages + stage * STAGE_BYTES, &wide, depth, item);
            b_request(stages + stage * STAGE_BYTES + B_OFFSET, &narrow, depth, item);
        }
        close_copies();
        stage = stage + 1 == STAGES ? 0 : stage + 1;
        if (turn >= STAGES - 1) multiply_step(sums, stages + stage * STAGE_BYTES, seat);
    }
}

INLINE void hand_in(__local float *meeting, float sums[ROW_ATOMS][COLUMN_ATOMS][4], Seat seat) {
    UNROLL for (uint i = 0; i < ROW_ATOMS; i++)
        UNROLL for (uint j = 0; j < COLUMN_ATOMS; j++)
            UNROLL for (uint r = 0; r < 4; r++) {
                const uint row = seat.row + 16 * i + r / 2 * 8 + seat.lane / 4, column = 8 * j + seat.lane % 4 * 2 + r % 2;
                if (column < B_TILE) meeting[seat.share * SHARE_SUMS + column * SUM_PITCH + row] = sums[i][j][r];
            }
}

// The assembler takes a work-item's number to be free, and would work out every address from it again in each step.
INLINE uint item_in_register(void) {
    uint item = get_local_id(0);
    asm volatile("shfl.sync.idx.b32 %0, %0, %0, 31, 0xffffffff;" : "+r"(item));
    return item % GROUP;
}

KERNEL(GROUP) void multiply(ARGUMENTS) {
    LARGE_SHARED(buffer, BUFFER_BYTES);
    SHARED uint is_last;
    const Job job = JOB;
    const uint item = item_in_register(), warp = item / 32;
    const Seat seat = {warp % ROW_WARPS * ROW_ATOMS * 16, warp / ROW_WARPS, item % 32, 0};
    const Share share = share_of_group(job.sizes);
    const Tile tile = locate(job.sizes, share.tile);
    prefetch_wide(job, tile, share, item);
    follow_earlier_kernels();

    float sums[ROW_ATOMS][COLUMN_ATOMS][4] = {{{0}}};
    multiply_share(sums, buffer, job, tile, share, seat, item);

    __local float *meeting = (__local float *)buffer;
    barrier(CLK_LOCAL_MEM_FENCE);
    hand_in(meeting, sums, seat);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Output output = output_of(job, tile);
    _Pragma("unroll 4") for (uint at = item; at < TILE_ELEMENTS; at += GROUP) {
        const uint row = C_TRANSPOSED ? at / B_TILE : at % A_TILE, column = C_TRANSPOSED ? at % B_TILE : at / A_TILE;
        float sum = 0;
        UNROLL for (uint part = 0; part < DEPTH_WARPS; part++) sum += meeting[part * SHARE_SUMS + column * SUM_PITCH + row];
        deliver(job, share, output, row, column, sum);
    }
    reduce_if_last(job, share, tile, &is_last);
}
