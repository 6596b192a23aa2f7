// ---- A block's sums gather in local memory, as [column][row]. C sees them only once they are complete.

typedef struct {
    Job job;
    Work work;
    Output output;
} Destination;

#if STORES_VECTORS
#if IS_INTEGER
#define fused_all(left, right, addend) ((left) * (right) + (addend))
#else
#define fused_all fma
#endif

// `times` and `times_plus` for each sum of a vector, to the same bits.
INLINE Vector times_all(Accumulator factor, Vector all) {
    const Vector real_part = component_of(factor, 0);
    if (COMPONENTS == 1 || component_of(factor, 1) == 0) return real_part * all;
    return fused_all(real_part, all, turned(all, 1) * component_of(factor, 1));
}

INLINE Vector times_plus_all(Accumulator factor, Vector all, Vector addend) {
    if (COMPONENTS == 2 && component_of(factor, 1) != 0)
        addend = fused_all((Vector)component_of(factor, 1), turned(all, 1), addend);
    return fused_all((Vector)component_of(factor, 0), all, addend);
}
#endif

// Delivers `count` columns, from `first` on. Where `finish` would only scale and add, whole vectors take a short cut.
INLINE void deliver_columns(Destination to, Block block, const __local Vector *totals, Index first, Index count) {
    const Output output = to.output;
    for (Index column = first; column < first + count; column++, totals += block.totals_pitch)
        for (Index row = 0; row < block.rows; row += WIDTH) {
#if STORES_VECTORS
            if (exists_whole(output, column, row, WIDTH)) {
                __global Unaligned *run = (__global Unaligned *)(output.origin + column * output.leading + row);
                const Vector scaled = times_all(output.alpha, totals[row / WIDTH]);
                *run = equals(output.beta, 0) ? scaled : times_plus_all(output.beta, *run, scaled);
                continue;
            }
#endif
            ROLLED for (Index i = row; i < min(row + WIDTH, block.rows); i++)
                deliver(to.job, to.work, output, i, column, ((const __local Accumulator *)totals)[i]);
        }
}
