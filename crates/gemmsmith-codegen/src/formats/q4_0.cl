// ---- q4_0: an f16 scale, and 16 bytes of nibbles. The low nibbles come first, and then the high ones.

#define LOW_AT(p) (2 + (p) % 16)
#define LOW_SHIFT(p) ((p) / 16 * 4)
#define LEVEL_BIAS 8
