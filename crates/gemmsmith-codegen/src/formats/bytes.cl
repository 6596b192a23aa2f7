// ---- Types of one byte. The macros take the bits of one value, or a vector of them as ushorts.

INLINE uint widen_i8(uchar bits) { return (signed char)bits; }
INLINE uchar narrow_i8(uint value) { return value; }

// With its fields in an f16's places, an e4m3 is too small by the difference of the biases. Its one NaN needs a larger
// exponent.
#define E4M3_MAGNITUDE(bits) (((bits) & (ushort)0x7f) << 7)
#define E4M3_AS_F16(bits) \
    (((bits) & (ushort)0x80) << 8 | E4M3_MAGNITUDE(bits) | ((E4M3_MAGNITUDE(bits) + (ushort)0x80) & (ushort)0x4000))
#define E4M3_FACTOR 256.0f
#define E5M2_AS_F16(bits) ((bits) << 8)

INLINE float widen_e4m3(uchar bits) { return E4M3_FACTOR * widen_f16(E4M3_AS_F16(bits)); }
INLINE float widen_e5m2(uchar bits) { return widen_f16(E5M2_AS_F16(bits)); }
