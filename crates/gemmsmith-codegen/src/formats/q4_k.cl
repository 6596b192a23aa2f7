// ---- q4_k: the groups' scales, and 128 bytes of nibbles. Every 32 bytes have one group in their low nibbles, and the next
// in their high ones.

#define LOW_AT(p) (16 + (p) / 64 * 32 + (p) % 32)
#define LOW_SHIFT(p) ((p) / 32 % 2 * 4)
