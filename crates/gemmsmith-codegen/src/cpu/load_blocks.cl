// Loads of weights in blocks. A vector lies within one block, so it exists whole or not at all.
INLINE Vector a_load_along(const __global WeightBlock *line, Index p, long count) {
    if (count <= 0) return 0;
    return WEIGHTS_IN(line + p / A_BLOCK_LENGTH, p % A_BLOCK_LENGTH);
}
