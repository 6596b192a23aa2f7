// ---- The scales of a packed operand's rows. A scale is the power of two that undoes the scaling. It is 0 for a row
// of zeros, and negative for a row that has a deep value.

typedef struct {
    uint largest, least_key;
} Extremes;  // the bits of a magnitude, so that NaN is the largest

INLINE Extremes merged(Extremes one, Extremes other) {
    const Extremes both = {max(one.largest, other.largest), min(one.least_key, other.least_key)};
    return both;
}

INLINE Extremes with_value(Extremes extremes, float value) {
    const Extremes own = {as_uint(value) & 0x7fffffff, key_of(value)};
    return merged(extremes, own);
}

INLINE float scale_of(Extremes extremes) {
    const float largest = as_float(extremes.largest);
    if (largest == 0) return 0;
    const float scale = ldexp(1.0f, clamp(ilogb(largest), TOP_EXPONENT - 149, 127) - TOP_EXPONENT);
    return has_deep_value(largest, extremes.least_key) ? -scale : scale;
}

// Takes a value to the range of f16. The reciprocal of the least scales is no f32, so that needs two factors.
INLINE Accumulator scaled(Accumulator value, float scale) {
    const float lift = fabs(scale) < 0x1p-100f ? 0x1p30f : 1;
    return value * lift * reciprocal_of_power(fabs(scale) * lift);
}

// Of the elements of a row from `start` on, which are `apart` along k, and `step` in memory.
INLINE Extremes scan(const __global Accumulator *row, Index step, Index start, Index end, uint apart) {
    Extremes extremes = {0, ~0u};
    Accumulator values[16];
    ROLLED for (Index first = start; first < end; first += 16 * apart) {
        UNROLL for (uint i = 0; i < 16; i++)
            values[i] = first + i * apart < end ? row[(first + i * apart) * step] : ZERO;
        UNROLL for (uint i = 0; i < 16; i++) {
#if COMPONENTS == 2
            extremes = with_value(with_value(extremes, values[i].x), values[i].y);
#else
            extremes = with_value(extremes, values[i]);
#endif
        }
    }
    return extremes;
}

#if HALVES
INLINE uint bundle_rows(bool along_k) { return along_k ? BUNDLE_ROWS_ALONG_K : BUNDLE_ROWS_ACROSS_K; }

// All of the group calls this. A row's first lane gets what all of its lanes have found.
INLINE Extremes across_lanes(Extremes own, __local Extremes *found, uint rows, uint row, uint lane) {
    found[lane * rows + row] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        UNROLL for (uint other = rows; other < HELPER_GROUP; other += rows) own = merged(own, found[other + row]);
    return own;
}
#endif
