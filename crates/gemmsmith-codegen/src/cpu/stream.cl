// ---- With very few columns, packing A would cost as much as using it, so it is read where it lies.

#if A_ALONG_K
INLINE Accumulator add_lanes(Vector vector) {
    Lanes all = {vector};
    UNROLL for (uint width = WIDTH / 2; width > 0; width /= 2)
        UNROLL for (uint i = 0; i < width; i++) all.lanes[i] += all.lanes[i + width];
    return all.lanes[0];
}

// Adds a vector of one row, by that of each column.
INLINE void add_dots(Block block, Vector sums[COLUMNS], const __global a_Stored *line,
                     const __local Accumulator *sliver, Index p, long count) {
    const Vector left = a_load_along(line, p, count);
    EACH_COMPONENT (component)
        UNROLL for (Index j = 0; j < COLUMNS; j++)
            sums[j] +=
                turned(left, component) * components_of(*(const __local Vector *)(sliver + SLIVER_AT(j, p)), component);
}

// The vectors of one block share its loads.
#define TURN_DEPTH GREATER(WIDTH, A_BLOCK_LENGTH)
// A row takes all the vectors that share a scale before the next row takes any, so that few scales are in registers.
#define RUN_DEPTH (A_BLOCK_LENGTH > 1 ? 32 : WIDTH)

// Dot products, VECTORS rows at a time.
INLINE void stream(Block block, __local Vector *totals, const __local Accumulator *sliver) {
    for (Index row = 0; row < block.rows; row += VECTORS) {
        const __global a_Stored *lines[VECTORS];
        Vector sums[VECTORS][COLUMNS];
        UNROLL for (Index i = 0; i < VECTORS; i++) {
            lines[i] = block.a + min(row + i, block.rows - 1) * block.a_leading;
            UNROLL for (Index j = 0; j < COLUMNS; j++) sums[i][j] = 0;
        }
        Index p = 0;
        for (; p + TURN_DEPTH <= block.depth; p += TURN_DEPTH) {
            // A step's part of a line is too short for the processor to see where the next one starts.
            UNROLL for (Index i = 0; i < VECTORS; i++)
                PREFETCH(lines[i] + VECTORS * block.a_leading + p / A_BLOCK_LENGTH);
            UNROLL for (Index run = 0; run < TURN_DEPTH; run += RUN_DEPTH)
                UNROLL for (Index i = 0; i < VECTORS; i++)
                    UNROLL for (Index place = run; place < run + RUN_DEPTH; place += WIDTH)
                        add_dots(block, sums[i], lines[i], sliver, p + place, WIDTH);
        }
        if (p < block.depth)
            UNROLL for (Index i = 0; i < VECTORS; i++) add_dots(block, sums[i], lines[i], sliver, p, block.depth - p);
        UNROLL for (Index i = 0; i < VECTORS; i++)
            UNROLL for (Index j = 0; j < COLUMNS; j++)
                if (row + i < block.rows)
                    ((__local Accumulator *)(totals + j * block.totals_pitch))[row + i] += add_lanes(sums[i][j]);
    }
}
#else
INLINE void add_lines(Block block, __local Vector *totals, const __local Accumulator *sliver, Index p, Index lines) {
    Accumulator factors[VECTORS][COLUMNS];
    UNROLL for (Index i = 0; i < lines; i++)
        UNROLL for (Index j = 0; j < COLUMNS; j++) factors[i][j] = sliver[SLIVER_AT(j, p + i)];
    for (Index row = 0; row < block.rows; row += WIDTH) {
        Vector sums[COLUMNS];
        UNROLL for (Index j = 0; j < COLUMNS; j++) sums[j] = totals[j * block.totals_pitch + row / WIDTH];
        UNROLL for (Index i = 0; i < lines; i++) {
            const Vector left = a_load_some(block.a + (p + i) * block.a_leading + row, block.rows - row);
            EACH_COMPONENT (component)
                UNROLL for (Index j = 0; j < COLUMNS; j++)
                    sums[j] += turned(left, component) * component_of(factors[i][j], component);
        }
        UNROLL for (Index j = 0; j < COLUMNS; j++) totals[j * block.totals_pitch + row / WIDTH] = sums[j];
    }
}

// Multiples of A's lines, VECTORS at a time, are added to totals that stay in the L1 cache.
INLINE void stream(Block block, __local Vector *totals, const __local Accumulator *sliver) {
    Index p = 0;
    for (; p + VECTORS <= block.depth; p += VECTORS) add_lines(block, totals, sliver, p, VECTORS);
    for (; p < block.depth; p++) add_lines(block, totals, sliver, p, 1);
}
#endif

INLINE void stream_block(Block block, Destination to, __local Vector *totals, __local Accumulator *sliver) {
    for (Index column = 0; block.is_first && column < COLUMNS; column++)
        for (Index row = 0; row < block.rows; row += WIDTH) totals[column * block.totals_pitch + row / WIDTH] = 0;
    stage(sliver, block, 0);
    stream(block, totals, sliver);
    if (block.is_last) deliver_columns(to, block, totals, 0, block.columns);
}
