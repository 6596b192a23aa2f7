// ---- Loads. A is the wide operand. In each step a work-item takes RUNS runs of four values of k, for ROWS rows.

#define WIDE_COUNT (RUNS * ROWS * 4)
#define WIDE_WIDTH (A_ALONG_K ? 4 : LESSER(ROWS, 4))
#define WIDE_INDEX(run, row, p) (((run) * 4 * ROWS) + (A_ALONG_K ? (row) * 4 + (p) : (p) * ROWS + (row)))
#define QUADS (DEPTH / 4)
#define NARROW_RUNS (STAGED ? DIVIDE_UP(B_TILE * QUADS, GROUP) : RUNS * B_TILE)

// The work-item's first row, and its first value of k in a step. Neighbours run along A's contiguous side.
INLINE uint2 lanes_of(uint item) {
    return (A_ALONG_K ? pair(item / DEPTH_LANES, item % DEPTH_LANES) : pair(item % ROW_LANES, item / ROW_LANES)) * pair(ROWS, 4);
}

// The inverse of WIDE_INDEX, as a (row, p) from the work-item's first.
INLINE uint2 wide_shift(uint i) {
    const uint start = i / (4 * ROWS) * DEPTH_LANES * 4;
    return A_ALONG_K ? pair(i / 4 % ROWS, start + i % 4) : pair(i % ROWS, start + i / ROWS % 4);
}

INLINE void fetch_wide(a_Stored *held, const __global a_Stored *first, Index leading, int rows_left, int depth_left, bool whole) {
    if (whole) {
        UNROLL for (uint i = 0; i < WIDE_COUNT; i += WIDE_WIDTH)
            READ_RUN(__global, a_Stored, held + i, first + offset_of(A_ALONG_K, leading, wide_shift(i).x, wide_shift(i).y), WIDE_WIDTH);
    } else {
        UNROLL for (uint i = 0; i < WIDE_COUNT; i += WIDE_WIDTH) {
            const __global a_Stored *from = first + offset_of(A_ALONG_K, leading, wide_shift(i).x, wide_shift(i).y);
            UNROLL for (uint j = 0; j < WIDE_WIDTH; j++)
                held[i + j] = (int)wide_shift(i + j).x < rows_left && (int)wide_shift(i + j).y < depth_left ? from[j] : (a_Stored)0;
        }
    }
}

// The (column, p) of a run of the narrow operand: the work-item's share of the local tile, or else what it multiplies.
INLINE uint2 narrow_place(uint item, uint run) {
    if (!STAGED) return pair(run % B_TILE, run / B_TILE * DEPTH_LANES * 4 + lanes_of(item).y);
    const uint unit = item + run * GROUP;
    return B_ALONG_K ? pair(unit / QUADS, unit % QUADS * 4) : pair(unit % B_TILE, unit / B_TILE * 4);
}

INLINE void fetch_narrow(b_Stored *held, const __global b_Stored *first, Index leading, uint columns, uint depth, bool whole, uint item) {
    if (B_ALONG_K && whole) {
        // Columns past the edge repeat the last, and are never stored.
        UNROLL for (uint run = 0; run < NARROW_RUNS; run++) {
            const uint2 place = narrow_place(item, run);
            READ_RUN(__global, b_Stored, held + 4 * run, first + (min(place.x, columns - 1) * leading + place.y), 4);
        }
    } else {
        UNROLL for (uint i = 0; i < 4 * NARROW_RUNS; i++) {
            const uint2 place = narrow_place(item, i / 4) + pair(0, i % 4);
            held[i] = place.x < columns && place.y < depth ? first[offset_of(B_ALONG_K, leading, place.x, place.y)] : (b_Stored)0;
        }
    }
}
