// ---- Blocks of A are packed into panels that stay in the L2 cache, and each sliver of B passes over them all.

#define PANEL_ROWS (VECTORS * WIDTH)

// Lays the block out as [panel][p][vector]. What lies past its last row is never stored.
INLINE void pack(__local Vector *panels, Block block) {
    const Index padded_rows = DIVIDE_UP(block.rows, PANEL_ROWS) * PANEL_ROWS;
#if A_ALONG_K && COMPONENTS == 2
    for (Index row = 0; row < padded_rows; row += WIDTH) {
        __local Vector *to = panels + row / PANEL_ROWS * block.depth_pitch * VECTORS + row % PANEL_ROWS / WIDTH;
        for (Index p = 0; p < block.depth; p++) {
            Lanes column;
            UNROLL for (Index i = 0; i < WIDTH; i++)
                column.lanes[i] = a_load(block.a + min(row + i, block.rows - 1) * block.a_leading + p);
            to[p * VECTORS] = column.whole;
        }
    }
#elif A_ALONG_K
    for (Index row = 0; row < padded_rows; row += WIDTH) {
        __local Vector *to = panels + row / PANEL_ROWS * block.depth_pitch * VECTORS + row % PANEL_ROWS / WIDTH;
        for (Index p = 0; p < block.depth; p += WIDTH) {
            Vector square[WIDTH];
            UNROLL for (Index i = 0; i < WIDTH; i++)
                square[i] =
                    a_load_along(block.a + (row + i) * block.a_leading, p, row + i < block.rows ? block.depth - p : 0);
            // Dealing out the even and odd lanes log2(WIDTH) times transposes the square.
            UNROLL for (Index round = 1; round < WIDTH; round *= 2) {
                Vector dealt[WIDTH];
                UNROLL for (Index i = 0; i < WIDTH / 2; i++) {
                    dealt[i] = (Vector)(square[2 * i].even, square[2 * i + 1].even);
                    dealt[i + WIDTH / 2] = (Vector)(square[2 * i].odd, square[2 * i + 1].odd);
                }
                UNROLL for (Index i = 0; i < WIDTH; i++) square[i] = dealt[i];
            }
            UNROLL for (Index i = 0; i < WIDTH; i++) to[(p + i) * VECTORS] = square[i];
        }
    }
#else
    for (Index p = 0; p < block.depth; p++)
        for (Index row = 0; row < padded_rows; row += PANEL_ROWS)
            UNROLL for (Index i = 0; i < VECTORS; i++) {
                const __global a_Stored *from = block.a + p * block.a_leading + row + i * WIDTH;
                PREFETCH(from + LINES_AHEAD * block.a_leading);
                panels[(row / PANEL_ROWS * block.depth_pitch + p) * VECTORS + i] =
                    a_load_some(from, block.rows - row - i * WIDTH);
            }
#endif
}

// It is not conjugated, so that it can be broadcast straight from memory.
INLINE Real stored_component(const __global b_Stored *from, uint component) {
#if COMPONENTS == 2
    return ((const __global Real *)from)[component];
#else
    return b_widen(*from);
#endif
}

// Adds the block's product to the totals. In its last step, each strip of them goes on to C while it is in the cache.
INLINE void multiply_block(Block block, Destination to, __local Vector *totals, __local Accumulator *sliver,
                           __local Vector *panels) {
    pack(panels, block);
    for (Index column = 0; column < block.columns; column += COLUMNS) {
        const __global b_Stored *factors[COLUMNS];
        UNROLL for (Index j = 0; j < COLUMNS; j++) factors[j] = block.b + narrow_offset(block, column + j, 0);
        if (STAGED && column % STAGED_COLUMNS == 0) stage(sliver, block, column);
        __local Vector *strip = totals + (block.is_first && block.is_last ? 0 : column * block.totals_pitch);

        for (Index row = 0; row < block.rows; row += PANEL_ROWS) {
            const __local Vector *panel = panels + row / PANEL_ROWS * block.depth_pitch * VECTORS;
            // The products with each component of B are summed apart, so that the loop is that of a real product.
            Vector sums[COMPONENTS][COLUMNS][VECTORS];
            UNROLL for (Index j = 0; j < COLUMNS; j++)
                UNROLL for (Index i = 0; i < VECTORS; i++) {
                    EACH_COMPONENT (component) sums[component][j][i] = 0;
                    PREFETCH(strip + j * block.totals_pitch + row / WIDTH + i);
                    if (!C_TRANSPOSED && block.is_last)
                        PREFETCH(to.output.origin + (column + j) * to.output.leading + row + i * WIDTH);
                }
            UNROLL_BY_2 for (Index p = 0; p < block.depth; p++)
                UNROLL for (Index j = 0; j < COLUMNS; j++)
                    EACH_COMPONENT (component) {
                        const Real factor =
                            STAGED
                                ? ((const
                                    __local Real *)(sliver + SLIVER_AT(column % STAGED_COLUMNS + j, p)))[component]
                                : stored_component(factors[j] + offset_of(B_ALONG_K, block.b_leading, 0, p), component);
                        UNROLL for (Index i = 0; i < VECTORS; i++)
                            sums[component][j][i] += panel[p * VECTORS + i] * factor;
                    }
            UNROLL for (Index j = 0; j < COLUMNS; j++)
                UNROLL for (Index i = 0; i < VECTORS; i++) {
                    Vector sum = sums[0][j][i];
#if COMPONENTS == 2
                    sum += turned(sums[1][j][i], 1) * (Real)(B_CONJUGATED && !STAGED ? -1 : 1);
#endif
                    __local Vector *total = strip + j * block.totals_pitch + row / WIDTH + i;
                    *total = block.is_first ? sum : *total + sum;
                }
        }
        if (block.is_last) deliver_columns(to, block, strip, column, min(block.columns - column, (Index)COLUMNS));
    }
}
