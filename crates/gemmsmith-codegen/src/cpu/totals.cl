// ---- A block's sums gather in local memory, as [column][row]. C sees them only once they are complete.

typedef struct {
    Job job;
    Share share;
    Output output;
} Destination;

// Delivers `count` columns, from `first` on.
INLINE void deliver_columns(Destination to, const __local Vector *totals, Index rows, Index first, Index count) {
    const Output output = to.output;
    for (Index column = first; column < first + count; column++, totals += A_TILE / WIDTH) {
        Index row = 0;
#if STORES_VECTORS
        __global Unaligned *line = (__global Unaligned *)(output.origin + column * output.leading);
        for (; row + WIDTH <= rows && column < output.lines; row += WIDTH) {
            const Vector scaled = output.alpha * totals[row / WIDTH];
            line[row / WIDTH] = output.beta == 0 ? scaled : scaled + output.beta * line[row / WIDTH];
        }
#endif
        ROLLED for (; row < rows; row++) deliver(to.job, to.share, output, row, column, ((const __local Real *)totals)[row]);
    }
}
