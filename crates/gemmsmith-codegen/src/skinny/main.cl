// ---- The main loop, and the meeting of the depth lanes' sums.

#define NARROW_PITCH (DEPTH + 4)
#define PASS_ELEMENTS (PASS_COLUMNS * A_TILE)

#define FETCH(step) \
    do { \
        const Index start = (work.first_step + (step)) * DEPTH; \
        const uint depth = min(problem.k - start, (Index)DEPTH); \
        fetch_wide(next_wide, wide, start, job.sizes.a_leading, rows_left, (int)depth - (int)lanes.y, \
                   wide_whole && depth == DEPTH, item); \
        fetch_narrow(next_narrow, thin + offset_of(thin_along_k, job.sizes.b_leading, 0, start), thin_along_k, \
                     job.sizes.b_leading, tile.b_count, depth, thin_aligned && depth == DEPTH, item); \
    } while (0)

// Adds one element's sums from `count` lanes that lie `apart` lanes from each other.
INLINE Accumulator join(const __local Accumulator *first, uint count, uint apart) {
    Accumulator sum = ZERO;
    UNROLL_BY_16 for (uint lane = 0; lane < count; lane++) sum += first[lane * apart * (PASS_ELEMENTS + 1)];
    return sum;
}

INLINE void multiply_steps(Accumulator sums[B_TILE][ROWS], Job job, bool thin_along_k, Work work, Tile tile,
                           __local Accumulator *scratch, uint item) {
    const uint2 lanes = lanes_of(item);
    const Problem problem = problem_of(job, tile.batch);
    const Index steps = problem.k == 0 ? 0 : work.steps;
    const __global a_Stored *wide =
        problem.a_matrix + offset_of(A_ALONG_K, job.sizes.a_leading, tile.a_first + lanes.x, lanes.y / A_BLOCK_LENGTH);
    const __global b_Stored *thin = problem.b_matrix + offset_of(thin_along_k, job.sizes.b_leading, tile.b_first, 0);
    const int rows_left = (int)tile.a_count - (int)lanes.x;
    const bool wide_whole =
        rows_left >= ROWS && (A_BLOCK_LENGTH > 1 || IS_ALIGNED(wide, job.sizes.a_leading, WIDE_WIDTH));
    const bool thin_aligned = IS_ALIGNED(thin, tile.b_count == 1 ? 0 : job.sizes.b_leading, 4);

    a_Held next_wide[WIDE_HELD];
    b_Stored next_narrow[4 * NARROW_RUNS];
    if (steps > 0) FETCH(0);
    ROLLED for (Index step = 0; step < steps; step++) {
        Accumulator left[WIDE_COUNT];
        Accumulator right[4 * NARROW_RUNS];
        UNROLL for (uint i = 0; i < WIDE_COUNT; i++)
            left[i] = conjugate_if(job.sizes.a_conjugated, wide_value(next_wide, i));
        UNROLL for (uint i = 0; i < 4 * NARROW_RUNS; i++)
            right[i] = conjugate_if(job.sizes.b_conjugated, b_widen(next_narrow[i]));
#if STAGED
        __local Accumulator *staged = scratch + step % 2 * (B_TILE * NARROW_PITCH);
        UNROLL for (uint run = 0; run < NARROW_RUNS; run++) {
            const uint2 place = narrow_place(thin_along_k, item, run);
            if (item + run * GROUP < B_TILE * QUADS)
                WRITE_RUN(__local, Accumulator, staged + place.x * NARROW_PITCH + place.y, right + 4 * run, 4);
        }
#endif
        if (step + 1 < steps) FETCH(step + 1);  // in flight during the arithmetic
#if STAGED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        UNROLL for (uint run = 0; run < RUNS; run++)
            UNROLL for (uint column = 0; column < B_TILE; column++) {
#if STAGED
                Accumulator factors[4];
                READ_RUN(__local, Accumulator, factors, staged + lanes.y + (column * NARROW_PITCH + RUN_START(run)), 4);
#else
                const Accumulator *factors = right + 4 * (run * B_TILE + column);
#endif
                UNROLL for (uint p = 0; p < 4; p++)
                    UNROLL for (uint row = 0; row < ROWS; row++)
                        sums[column][row] = multiply_add(left[WIDE_INDEX(run, row, p)], factors[p], sums[column][row]);
            }
    }
}

MAIN_KERNEL void multiply(ARGUMENTS) {
    SHARED Accumulator scratch[LOCAL_ELEMENTS] __attribute__((aligned(4 * sizeof(Accumulator))));
    const Job job = JOB;
    const uint item = get_local_id(0);
    const uint2 lanes = lanes_of(item);
    const Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    follow_earlier_kernels();
    if (wanted_products(job) == 0) return;

    // B's layout may be an argument. Each has its own copy of the loop, which keeps the addresses of only its own loads.
    Accumulator sums[B_TILE][ROWS] = {{ZERO}};
    if (job.sizes.b_along_k) multiply_steps(sums, job, true, work, tile, scratch, item);
    else multiply_steps(sums, job, false, work, tile, scratch, item);

    const Output output = output_of(job, tile);
    UNROLL for (uint first = 0; first < B_TILE; first += PASS_COLUMNS) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (uint i = 0; i < PASS_COLUMNS * ROWS; i++)
            scratch[LANE_AT(lanes.y) * (PASS_ELEMENTS + 1) + lanes.x + (i / ROWS * A_TILE + i % ROWS)] =
                sums[first + i / ROWS][i % ROWS];
        barrier(CLK_LOCAL_MEM_FENCE);
#if LAST_LANES < DEPTH_LANES
        if (item < LAST_LANES * PASS_ELEMENTS) {
            __local Accumulator *own = scratch + item / PASS_ELEMENTS + item;
            *own = join(own, DEPTH_LANES / LAST_LANES, LAST_LANES);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        ROLLED for (uint at = item; at < PASS_ELEMENTS; at += GROUP) {
            const uint row = output.is_transposed ? at / PASS_COLUMNS : at % A_TILE;
            const uint column = output.is_transposed ? at % PASS_COLUMNS : at / A_TILE;
            deliver(job, work, output, row, first + column, join(scratch + column * A_TILE + row, LAST_LANES, 1));
        }
    }
#if FUSED_REDUCTION
    SHARED uint is_last;
    reduce_if_last(job, work, tile, &is_last);
#endif
}
