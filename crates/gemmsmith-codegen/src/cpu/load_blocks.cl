// ---- Loads of weights in blocks, a vector at a time.

#define Integers JOIN(int, LANES)

#if HIGH_BITS_ARE_PACKED
__constant int LANE_NUMBERS[16] __attribute__((aligned(64))) = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#endif

// The bits of a vector's levels, from place `p` of a block on.
INLINE Integers bits_at(const __global WeightBlock *block, uint p) {
    const Integers low = LOAD_AS(int, Bytes, block->bytes + LOW_AT(p)) >> (int)LOW_SHIFT(p) & MASK_OF(LOW_BITS);
#if HIGH_BITS_ARE_PACKED
    const Integers places = *(__constant Integers *)LANE_NUMBERS + (int)HIGH_SHIFT(p);
    return low | ((Integers)(SHORT_AT(__global, block, HIGH_AT(p)) << LOW_BITS) >> places & 1 << LOW_BITS);
#elif HIGH_BITS
    const Integers high = LOAD_AS(int, Bytes, block->bytes + HIGH_AT(p));
    return low | (high << LOW_BITS >> (int)HIGH_SHIFT(p) & MASK_OF(HIGH_BITS) << LOW_BITS);
#else
    return low;
#endif
}

// A scale in every lane. To widen copies of a plain one takes fewer instructions than to copy it once it is wide.
#if HAS_OWN_SCALES
#define scale_in_all_lanes(scales, p) ((Vector)scale_at(scales, p))
#else
#define scale_in_all_lanes(scales, p) widen_all_f16((JOIN(ushort, LANES))(ushort)(scales))
#endif

// A vector lies within a run of 16 weights, so it has one scale, and exists whole or not at all.
INLINE Vector a_load_along(const __global WeightBlock *line, Index place, long count) {
    if (count <= 0) return 0;
    const __global WeightBlock *block = line + place / BLOCK_LENGTH;
    const uint p = place % BLOCK_LENGTH;
    const BlockScales scales = FETCH_SCALES(__global, block, p);
#ifdef LEVEL_AS_F16
    const Vector levels = LEVEL_FACTOR * widen_all_f16(JOIN(convert_ushort, LANES)(LEVEL_AS_F16(bits_at(block, p), 1)));
    return WEIGHT_OF(levels, scales, p);
#elif LEVEL_FLIP
    return LOAD_AS(float, SignedBytes, block->bytes + LOW_AT(p)) * scale_in_all_lanes(scales, p);
#elif LEVEL_BIAS
    // One FMA could take the bias off too, but would make NaN of an infinite scale.
    return JOIN(convert_float, LANES)(bits_at(block, p) - LEVEL_BIAS) * scale_in_all_lanes(scales, p);
#else
    return WEIGHT_OF(JOIN(convert_float, LANES)(bits_at(block, p)), scales, p);
#endif
}
