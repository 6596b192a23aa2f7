// ---- Loads of weights in blocks, and what a format's WEIGHTS_IN may use.

// Drivers have an instruction for a vector of f16, and may convert a single one in software. So the bytes that follow
// the scale in its block are converted too.
INLINE float scale_of(const __global WeightBlock *block) {
    typedef ushort8 __attribute__((aligned(2))) Start;
    const ushort8 bits = *(const __global Start *)block;
    return vload_half8(0, (const half *)&bits).s0;
}

// `field_of`, for each lane.
INLINE Vector fields_of(JOIN(int, LANES) words, int position, int bits, int bias) {
    const int power = (127 + 23 - position) << 23;
    return JOIN(as_float, LANES)(power | (words & ((1 << bits) - 1) << position)) - (as_float(power) + bias);
}

// A vector lies within one block, so it exists whole or not at all.
INLINE Vector a_load_along(const __global WeightBlock *line, Index p, long count) {
    if (count <= 0) return 0;
    return WEIGHTS_IN(line + p / A_BLOCK_LENGTH, p % A_BLOCK_LENGTH);
}
