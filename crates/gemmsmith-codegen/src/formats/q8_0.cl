// ---- q8_0: an f16 scale, and 32 signed bytes. Flipping the sign bit of one adds 128.

#define LOW_BITS 8
#define LOW_AT(p) (2 + (p))
#define LOW_SHIFT(p) 0
#define LEVEL_FLIP 0x80
#define LEVEL_BIAS 128
