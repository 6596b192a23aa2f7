// ---- q5_0: an f16 scale, the 32 fifth bits in order, and 16 bytes of nibbles as in q4_0.

#define LOW_AT(p) (6 + (p) % 16)
#define LOW_SHIFT(p) ((p) / 16 * 4)
#define HIGH_BITS 1
#define HIGH_BITS_ARE_PACKED 1
#define HIGH_AT(p) (2 + (p) / 16 * 2)
#define HIGH_SHIFT(p) ((p) % 16)
#define LEVEL_BIAS 16
