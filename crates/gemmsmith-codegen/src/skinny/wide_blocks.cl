// ---- Loads of weights in blocks, for which a run is a quad.

#define a_Held Quad
#define WIDE_HELD (WIDE_COUNT / 4)
#define wide_value(held, i) weight_in((held)[(i) / 4], (i) % 4)

// `first` is the block that holds the work-item's first value.
INLINE void fetch_wide(Quad *held, const __global WeightBlock *first, Index leading, int rows_left, int depth_left,
                       bool whole, uint item) {
#define WIDE_QUAD(i) \
    fetch_quad(first + wide_shift(4 * (i)).x * leading, lanes_of(item).y % A_BLOCK_LENGTH + wide_shift(4 * (i)).y)
    if (whole) {
        UNROLL for (uint i = 0; i < WIDE_HELD; i++) held[i] = WIDE_QUAD(i);
    } else {
        const Quad nothing = {0};
        UNROLL for (uint i = 0; i < WIDE_HELD; i++)
            held[i] =
                (int)wide_shift(4 * i).x < rows_left && (int)wide_shift(4 * i).y < depth_left ? WIDE_QUAD(i) : nothing;
    }
}
