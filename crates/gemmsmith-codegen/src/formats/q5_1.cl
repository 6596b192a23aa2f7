// ---- q5_1: an f16 scale, an f16 offset, the 32 fifth bits in order, and 16 bytes of nibbles as in q4_0.

#define HAS_OFFSET 1
#define LOW_AT(p) (8 + (p) % 16)
#define LOW_SHIFT(p) ((p) / 16 * 4)
#define HIGH_BITS 1
#define HIGH_BITS_ARE_PACKED 1
#define HIGH_AT(p) (4 + (p) / 16 * 2)
#define HIGH_SHIFT(p) ((p) % 16)
