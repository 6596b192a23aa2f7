// ---- Weights in blocks. Their pointers, leading dimension and stride count blocks, and `p` counts values along a
// line.
//
// Loaders take a quad at a time: four neighbours, from a multiple of four on. A format's part gives
//     WeightBlock                the block, as it is stored
//     Quad, fetch_quad(line, p)  the bits that a quad needs, not yet combined, so that the loads can stay in flight
//     weight_in(quad, i)         one of its four values, which are 0 if the quad is {0}
//     WEIGHTS_IN(block, first)   for the cpu family, WIDTH values of a block as a Vector
//     pair_in(block, p)          for NVIDIA's matrix units, the two bytes with the integers at an even p and the next
//     FIELD_BITS, FIELD_POSITION where such an integer lies in its byte
//     FIELD_FLIP, FIELD_BIAS     the bits to flip that make it unsigned, and what is then to be subtracted

#define weight_at(line, p) weight_in(fetch_quad(line, (p) / 4 * 4), (p) % 4)

// A field of a word, less `bias`. Set in the fraction of a power of two, it needs no shift and no slow conversion.
INLINE float field_of(uint word, uint position, uint bits, uint bias) {
    const uint power = (127 + 23 - position) << 23;
    return as_float(power | (word & ((1 << bits) - 1) << position)) - (as_float(power) + bias);
}
