// ---- The first 16 bytes of q4_k and q5_k: an f16 scale, an f16 minimum, and a multiplier of six bits of each for every
// group of 32 weights.

#define HAS_OWN_SCALES 1
#define HAS_OFFSET 1
#define BlockScales uint4
#define FETCH_SCALES(space, block, p) (*(const space uint4 *)(block))

// The first four groups have the low six bits of the bytes of `own`. The others have their top two bits there, and the rest
// in the low nibbles of `shared`. Four are put together at once, so that the groups of a block share that work.
INLINE float multiplier_of(uint own, uint shared, uint p) {
    const uint own_bits = p < 128 ? 0x3f3f3f3f : 0x30303030;
    const uint shared_bits = p < 128 ? 0 : 0x0f0f0f0f;
    const uint four = (own >> p / 128 * 2 & own_bits) | (shared & shared_bits);
    return (uchar)(four >> p / 32 % 4 * 8);
}

INLINE float scale_at(BlockScales scales, uint p) {
    return widen_scale(scales.x) * multiplier_of(scales.y, scales.w, p);
}
INLINE float offset_at(BlockScales scales, uint p) {
    return -widen_scale(scales.x >> 16) * multiplier_of(scales.z, scales.w >> 4, p);
}
