// ---- q5_k: the groups' scales, 32 bytes that have one fifth bit for each group, and 128 bytes of nibbles as in q4_k.

#define LOW_AT(p) (48 + (p) / 64 * 32 + (p) % 32)
#define LOW_SHIFT(p) ((p) / 32 % 2 * 4)
#define HIGH_BITS 1
#define HIGH_AT(p) (16 + (p) % 32)
#define HIGH_SHIFT(p) ((p) / 32)
