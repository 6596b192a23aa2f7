// ---- Loads of a wide operand that is stored value by value.

#define a_Held a_Stored
#define WIDE_HELD WIDE_COUNT
#define wide_value(held, i) a_widen((held)[i])

INLINE void fetch_wide(a_Stored *held, const __global a_Stored *origin, Index start, Index leading, int rows_left,
                       int depth_left, bool whole, uint item) {
    const __global a_Stored *first = origin + offset_of(A_ALONG_K, leading, 0, start);
    if (whole) {
        UNROLL for (uint i = 0; i < WIDE_COUNT; i += WIDE_WIDTH)
            READ_RUN(__global, a_Stored, held + i,
                     first + offset_of(A_ALONG_K, leading, wide_shift(i).x, wide_shift(i).y), WIDE_WIDTH);
    } else {
        UNROLL for (uint i = 0; i < WIDE_COUNT; i += WIDE_WIDTH) {
            const __global a_Stored *from = first + offset_of(A_ALONG_K, leading, wide_shift(i).x, wide_shift(i).y);
            UNROLL for (uint j = 0; j < WIDE_WIDTH; j++) {
                const bool is_inside = (int)wide_shift(i + j).x < rows_left && (int)wide_shift(i + j).y < depth_left;
                held[i + j] = is_inside ? from[j] : (a_Stored)0;
            }
        }
    }
}
