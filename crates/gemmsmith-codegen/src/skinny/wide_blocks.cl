// ---- Loads of weights in blocks, for which a run is a quad.

#define a_Held Quad
#define WIDE_HELD (WIDE_COUNT / 4)
#define wide_value(held, i) weight_in((held)[(i) / 4], (i) % 4)

// `origin` is the block that holds the work-item's first value of the first step.
INLINE void fetch_wide(Quad *held, const __global WeightBlock *origin, Index start, Index leading, int rows_left,
                       int depth_left, bool whole, uint item) {
    const __global WeightBlock *first = origin + start / A_BLOCK_LENGTH;
    const uint place = start % A_BLOCK_LENGTH + lanes_of(item).y % A_BLOCK_LENGTH;
#define WIDE_QUAD(i) fetch_quad(first + wide_shift(4 * (i)).x * leading, place + wide_shift(4 * (i)).y)
    if (whole) {
        UNROLL for (uint i = 0; i < WIDE_HELD; i++) held[i] = WIDE_QUAD(i);
    } else {
        const Quad nothing = {0};
        UNROLL for (uint i = 0; i < WIDE_HELD; i++)
            held[i] =
                (int)wide_shift(4 * i).x < rows_left && (int)wide_shift(4 * i).y < depth_left ? WIDE_QUAD(i) : nothing;
    }
}
