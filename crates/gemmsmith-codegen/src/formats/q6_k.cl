// ---- q6_k: 128 bytes of nibbles, 64 bytes of pairs of high bits, a signed multiplier for every 16 weights, and an f16
// scale. Each half of the weights has its own half of the nibbles, and of the high bits.

#define LOW_AT(p) ((p) / 128 * 64 + (p) % 64)
#define LOW_SHIFT(p) ((p) / 64 % 2 * 4)
#define HIGH_BITS 2
#define HIGH_AT(p) (128 + (p) / 128 * 32 + (p) % 32)
#define HIGH_SHIFT(p) ((p) / 32 % 4 * 2)
#define LEVEL_BIAS 32

#define GROUP_LENGTH 16
#define HAS_OWN_SCALES 1
#define BlockScales uint2
#define FETCH_SCALES(space, block, p) pair(SHORT_AT(space, block, 208), BYTE_AT(space, block, 192 + (p) / 16))

INLINE float scale_at(BlockScales scales, uint p) { return widen_scale(scales.x) * (signed char)scales.y; }
