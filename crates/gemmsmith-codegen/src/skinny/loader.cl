// ---- Loads. A is the wide operand. In each step a work-item takes RUNS runs of four values of k, for ROWS rows.

#define WIDE_COUNT (RUNS * ROWS * 4)
#define WIDE_WIDTH (A_ALONG_K ? 4 : LESSER(ROWS, 4))
#define WIDE_INDEX(run, row, p) (((run) * 4 * ROWS) + (A_ALONG_K ? (row) * 4 + (p) : (p) * ROWS + (row)))
#define QUADS (DEPTH / 4)
#define NARROW_RUNS (STAGED ? DIVIDE_UP(B_TILE * QUADS, GROUP) : RUNS * B_TILE)

// The order of k is free. Both halves of a block share its scale, and may share its bytes, so where the loads of A are
// most of the work, a work-item takes the same quad of each half.
#if A_BLOCK_LENGTH == 32 && RUNS % 2 == 0 && DEPTH_LANES % 4 == 0 && !STAGED
#define LANE_START(lane) ((lane) / 4 * 32 + (lane) % 4 * 4)
#define LANE_AT(start) ((start) / 32 * 4 + (start) % 16 / 4)
#define RUN_START(run) ((run) / 2 * DEPTH_LANES * 8 + (run) % 2 * 16)
#else
#define LANE_START(lane) ((lane) * 4)
#define LANE_AT(start) ((start) / 4)
#define RUN_START(run) ((run) * DEPTH_LANES * 4)
#endif

// The work-item's first row, and its first value of k in a step. Neighbours run along A's contiguous side.
INLINE uint2 lanes_of(uint item) {
    const uint2 lanes =
        A_ALONG_K ? pair(item / DEPTH_LANES, item % DEPTH_LANES) : pair(item % ROW_LANES, item / ROW_LANES);
    return pair(lanes.x * ROWS, LANE_START(lanes.y));
}

// The inverse of WIDE_INDEX, as a (row, p) from the work-item's first.
INLINE uint2 wide_shift(uint i) {
    const uint start = RUN_START(i / (4 * ROWS));
    return A_ALONG_K ? pair(i / 4 % ROWS, start + i % 4) : pair(i % ROWS, start + i / ROWS % 4);
}

// The (column, p) of a run of the narrow operand: the work-item's share of the local tile, or else what it multiplies.
INLINE uint2 narrow_place(bool along_k, uint item, uint run) {
    if (!STAGED) return pair(run % B_TILE, RUN_START(run / B_TILE) + lanes_of(item).y);
    const uint unit = item + run * GROUP;
    return along_k ? pair(unit / QUADS, unit % QUADS * 4) : pair(unit % B_TILE, unit / B_TILE * 4);
}

INLINE void fetch_narrow(b_Stored *held, const __global b_Stored *first, bool along_k, Index leading, uint columns,
                         uint depth, bool whole, uint item) {
    if (along_k && whole) {
        // Columns past the edge repeat the last, and are never stored.
        UNROLL for (uint run = 0; run < NARROW_RUNS; run++) {
            const uint2 place = narrow_place(along_k, item, run);
            READ_RUN(__global, b_Stored, held + 4 * run, first + (min(place.x, columns - 1) * leading + place.y), 4);
        }
    } else {
        UNROLL for (uint i = 0; i < 4 * NARROW_RUNS; i++) {
            const uint2 place = narrow_place(along_k, item, i / 4) + pair(0, i % 4);
            held[i] = place.x < columns && place.y < depth ? first[offset_of(along_k, leading, place.x, place.y)]
                                                           : (b_Stored)0;
        }
    }
}
