// ---- mxfp4: a biased exponent, and 16 bytes of nibbles as in q4_0. A nibble has a sign, two bits of exponent and one of
// fraction.

#define LOW_AT(p) (1 + (p) % 16)
#define LOW_SHIFT(p) ((p) / 16 * 4)

// The levels are twice the nibbles' values, and the scale is half of the block's. That keeps every scale within f32.
#define LEVEL_AS_F16(fields, lanes) (((fields) & 8 * (lanes)) << 12 | ((fields) & 7 * (lanes)) << 9)
#define LEVEL_FACTOR 0x1p15f

#define HAS_OWN_SCALES 1
#define BlockScales uint
#define FETCH_SCALES(space, block, p) BYTE_AT(space, block, 0)

INLINE float scale_at(BlockScales exponent, uint p) {
    return as_float(exponent < 2 ? 0x00200000 << exponent : (exponent - 1) << 23);
}
