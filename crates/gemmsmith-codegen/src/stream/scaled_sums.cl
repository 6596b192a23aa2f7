// ---- A warp's part of a step, where the units multiply the levels of weights in blocks. A group's scale is then applied once,
// to its sum, and its offset to the sum of its activations. That takes half of the instructions, and rounds no weight.
//
// A tile with fewer than eight columns repeats them. Each repeat is a slot, which sums another group of weights: its
// activations are zero in the rest of a round. So the lanes that share a row decode different scales.

#define SLOTS (8 / LESSER(B_TILE, 8))
#define ROUND_DEPTH (SLOTS * GROUP_LENGTH)

INLINE uint slot_of_column(uint column) { return column / LESSER(B_TILE, 8); }

// Adds a round's sums to `sums`. The round starts after the first `done` values of the warp.
INLINE void add_scaled(float sums[ROW_ATOMS][COLUMN_ATOMS][4], float of_levels[ROW_ATOMS][COLUMN_ATOMS][4],
                       float of_ones[COLUMN_ATOMS][4], const __local uchar *stage, ThreadCoords coords, uint done) {
    EACH_SUM (i, j, r) {
        const uint further = slot_of_column(coords.lane % 4 * 2 + (B_TILE == 1 ? r % 2 : 0)) * GROUP_LENGTH;
        const __local WeightBlock *block = block_at(stage, coords, i, r / 2, done) + further / A_BLOCK_LENGTH;
        const uint p = place_at(coords, done) | further % A_BLOCK_LENGTH;
        const BlockScales scales = FETCH_SCALES(__local, block, p);
#if HAS_OFFSET
        sums[i][j][r] = fma(offset_at(scales, p), of_ones[j][r % 2], sums[i][j][r]);
#endif
        sums[i][j][r] = fma(scale_at(scales, p), of_levels[i][j][r], sums[i][j][r]);
    }
}

INLINE void multiply_step(float sums[ROW_ATOMS][COLUMN_ATOMS][4], const __local uchar *stage, ThreadCoords coords) {
    const uint first_chunk = first_narrow_chunk(stage, coords);
    const uint ones[4] = {rounded_pair(1, 1), rounded_pair(1, 1), rounded_pair(1, 1), rounded_pair(1, 1)};
    // The first value of the 32 at which this lane's chunk, of its column, is not zero in a round.
    const uint own_start =
        slot_of_column(coords.lane % 8) * GROUP_LENGTH - coords.lane / 8 * 8 / GROUP_LENGTH * GROUP_LENGTH;
    float of_levels[ROW_ATOMS][COLUMN_ATOMS][4];
    float of_ones[COLUMN_ATOMS][4];
    UNROLL for (uint done = 0; done < WARP_DEPTH; done += 32) {
        uint wide[ROW_ATOMS][8];
        uint narrow[COLUMN_ATOMS][4];
        UNROLL for (uint i = 0; i < ROW_ATOMS; i++) load_wide(wide[i], stage, coords, i, done);
        UNROLL for (uint j = 0; j < COLUMN_ATOMS; j++) {
            const bool is_own = SLOTS == 1 || done % ROUND_DEPTH == own_start;
            load_narrow(narrow[j], is_own ? later_narrow_chunk(first_chunk, j, done) : coords.zeros);
        }
        UNROLL for (uint turn = 0; turn < 2; turn++) {
            const uint start = done + 16 * turn;
            if (start % ROUND_DEPTH == 0) {
                EACH_SUM (i, j, r) of_levels[i][j][r] = of_ones[j][r] = 0;
            }
            UNROLL for (uint j = 0; j < COLUMN_ATOMS; j++) {
                UNROLL for (uint i = 0; i < ROW_ATOMS; i++)
                    multiply_atom(of_levels[i][j], wide[i] + 4 * turn, narrow[j] + 2 * turn);
#if HAS_OFFSET
                multiply_atom(of_ones[j], ones, narrow[j] + 2 * turn);
#endif
            }
            if ((start + 16) % ROUND_DEPTH == 0)
                add_scaled(sums, of_levels, of_ones, stage, coords, start + 16 - ROUND_DEPTH);
        }
    }
}

// Adds the slots up, in the lanes that have the first of them.
INLINE void join_slots(float sums[ROW_ATOMS][COLUMN_ATOMS][4]) {
    EACH_SUM (i, j, r) {
        if (B_TILE == 1 && r % 2 == 1) continue;
        if (B_TILE == 1) sums[i][j][r] += sums[i][j][r + 1];
        UNROLL for (uint lanes = DIVIDE_UP(B_TILE, 2); lanes < 4; lanes *= 2)
            sums[i][j][r] += as_float(from_lane_across(as_uint(sums[i][j][r]), lanes));
    }
}

// A sum of levels can overflow where that of the weights would not, and an infinite activation makes NaN of the two terms
// of an offset. So a total that is not finite is summed again, weight by weight, from global memory.
INLINE float repaired(float total, Job job, Tile tile, Work work, uint row, uint column) {
    if (fabs(total) < INFINITY || row >= tile.a_count || column >= tile.b_count) return total;
    const Problem problem = problem_of(job, tile.batch);
    const __global WeightBlock *weights = problem.a_matrix + (tile.a_first + row) * job.sizes.a_leading;
    const __global b_Stored *activations = problem.b_matrix + (tile.b_first + column) * job.sizes.b_leading;
    const Index end = min((work.first_step + work.steps) * DEPTH, problem.k);
    float sum = 0;
    // Nothing changes a NaN.
    ROLLED for (Index p = work.first_step * DEPTH; p < end && sum == sum; p += 4) {
        const Quad quad = fetch_quad(weights, p);
        UNROLL for (uint i = 0; i < 4; i++) sum = fma(weight_in(quad, i), b_widen(activations[p + i]), sum);
    }
    return sum;
}
