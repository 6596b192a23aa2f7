// ---- Arithmetic on the bytes of a word. NVIDIA's GPUs have an instruction for each of these.

INLINE uint byte_of(uint word, uint index) { return word >> 8 * index & 0xff; }

// `sum` plus the four products of one word's bytes with the other's.
INLINE uint dot_bytes(uint left, uint right, uint sum) {
#if COMPUTE_CAPABILITY >= 61
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(left), "r"(right));
#else
    UNROLL for (uint i = 0; i < 4; i++) sum += byte_of(left, i) * byte_of(right, i);
#endif
    return sum;
}

// `sum` plus the two products of a word's 16-bit halves with the lower or the upper two of `bytes`.
INLINE uint dot_halves(uint halves, uint bytes, bool is_upper, uint sum) {
#if COMPUTE_CAPABILITY >= 61
    if (is_upper) asm("dp2a.hi.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(halves), "r"(bytes));
    else asm("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(halves), "r"(bytes));
    return sum;
#else
    return sum + (halves & 0xffff) * byte_of(bytes, 2 * is_upper) + (halves >> 16) * byte_of(bytes, 2 * is_upper + 1);
#endif
}

// Four of the bytes of two words. Each hexadecimal digit of `picks` names one: 0 to 3 are those of `first`.
INLINE uint picked_bytes(uint first, uint second, uint picks) {
    uint word = 0;
#if COMPUTE_CAPABILITY
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(first), "r"(second), "r"(picks));
#else
    UNROLL for (uint i = 0; i < 4; i++) {
        const uint pick = picks >> 4 * i & 7;
        word |= byte_of(pick < 4 ? first : second, pick % 4) << 8 * i;
    }
#endif
    return word;
}

// The lowest byte of each of four values.
INLINE uint lowest_bytes(const int *values) {
    return picked_bytes(picked_bytes(values[0], values[1], 0x40), picked_bytes(values[2], values[3], 0x40), 0x5410);
}
