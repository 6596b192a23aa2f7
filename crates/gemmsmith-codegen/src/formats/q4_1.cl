// ---- q4_1: an f16 scale, an f16 offset, and 16 bytes of nibbles as in q4_0.

#define HAS_OFFSET 1
#define LOW_AT(p) (4 + (p) % 16)
#define LOW_SHIFT(p) ((p) / 16 * 4)
