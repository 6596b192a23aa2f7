// ---- The sliver: the few columns of B that one register tile multiplies.

// One step of a group's block.
typedef struct {
    const __global a_Stored *a;
    const __global b_Stored *b;
    Index a_leading, b_leading;
    Index rows, columns, depth;
    Index totals_pitch;  // the vectors from one column of totals to the next
    Index depth_pitch;  // the values of k that the panels and the sliver have room for
    bool is_first, is_last;
} Block;

// The sliver keeps B's orientation, unless dot products need it along k.
#define SLIVER_ALONG_K (B_ALONG_K || (STREAMING && A_ALONG_K))
#define SLIVER_AT(column, p) (SLIVER_ALONG_K ? (column) * block.depth_pitch + (p) : (p) * STAGED_COLUMNS + (column))

// Columns past the edge repeat the last, and are never stored.
INLINE Index narrow_offset(Block block, Index column, Index p) {
    return offset_of(B_ALONG_K, block.b_leading, min(column, block.columns - 1), p);
}

INLINE void stage(__local Accumulator *sliver, Block block, Index first) {
    if (B_ALONG_K) {
        for (Index column = 0; column < COLUMNS; column++)
            for (Index p = 0; p < block.depth; p += WIDTH)
                *(__local Vector *)(sliver + SLIVER_AT(column, p)) =
                    b_load_some(block.b + narrow_offset(block, first + column, p), block.depth - p);
        return;
    }
    if (!STREAMING) {
        for (Index p = 0; p < block.depth; p++)
            ROLLED for (Index column = 0; column < STAGED_COLUMNS; column += WIDTH) {
                const __global b_Stored *from = block.b + p * block.b_leading + first + column;
                PREFETCH(from + LINES_AHEAD * block.b_leading);
                *(__local Vector *)(sliver + SLIVER_AT(column, p)) = b_load_some(from, block.columns - first - column);
            }
        return;
    }
    const bool whole = first + COLUMNS <= block.columns;
    for (Index p = 0; p < block.depth; p++) {
        const __global b_Stored *line = block.b + p * block.b_leading;
        if (whole) {
            Accumulator values[COLUMNS];
            UNROLL for (Index column = 0; column < COLUMNS; column++) values[column] = b_load(line + first + column);
            UNROLL for (Index column = 0; column < COLUMNS; column++) sliver[SLIVER_AT(column, p)] = values[column];
        } else {
            for (Index column = 0; column < COLUMNS; column++)
                sliver[SLIVER_AT(column, p)] = b_load(line + min(first + column, block.columns - 1));
        }
    }
    for (Index p = block.depth; SLIVER_ALONG_K && p % WIDTH != 0; p++)
        for (Index column = 0; column < COLUMNS; column++) sliver[SLIVER_AT(column, p)] = 0;
}
