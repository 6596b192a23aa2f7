// ---- The portable way to read weights in blocks: a quad at a time, which is four neighbours from a multiple of four on.

// The widest load that a block's alignment allows.
#if BLOCK_BYTES % 4 == 0
#define QuadPiece uint
#elif BLOCK_BYTES % 2 == 0
#define QuadPiece ushort
#else
#define QuadPiece uchar
#endif
#define QUAD_PIECES (4 / (uint)sizeof(QuadPiece))

// The bits that a quad needs. They are not yet combined, so that the loads can stay in flight. {0} has weights of 0.
typedef struct {
    uint p;  // in its block
    QuadPiece low[QUAD_PIECES];
#if HIGH_BITS_ARE_PACKED
    ushort high;
#elif HIGH_BITS
    QuadPiece high[QUAD_PIECES];
#endif
    BlockScales scales;
} Quad;

// `place` counts weights from the start of a line.
INLINE Quad fetch_quad(const __global WeightBlock *line, Index place) {
    const __global WeightBlock *block = line + place / BLOCK_LENGTH;
    Quad quad;
    quad.p = place % BLOCK_LENGTH;
    quad.scales = FETCH_SCALES(__global, block, quad.p);
    UNROLL_BY_4 for (uint i = 0; i < QUAD_PIECES; i++) {
        quad.low[i] = ((const __global QuadPiece *)(block->bytes + LOW_AT(quad.p)))[i];
#if HIGH_BITS && !HIGH_BITS_ARE_PACKED
        quad.high[i] = ((const __global QuadPiece *)(block->bytes + HIGH_AT(quad.p)))[i];
#endif
    }
#if HIGH_BITS_ARE_PACKED
    quad.high = SHORT_AT(__global, block, HIGH_AT(quad.p));
#endif
    return quad;
}

INLINE uint word_of(const QuadPiece *pieces) {
    uint word = 0;
    UNROLL_BY_4 for (uint i = 0; i < QUAD_PIECES; i++) word |= (uint)pieces[i] << i * 8 * sizeof(QuadPiece);
    return word;
}

INLINE float weight_in(Quad quad, uint i) {
#if HIGH_BITS_ARE_PACKED
    // The product has a copy of the four bits every seven bits, which brings bit i to the bottom of byte i.
    const uint bits = joined_bits(word_of(quad.low), (quad.high >> HIGH_SHIFT(quad.p) & 15) * 0x00204081, quad.p);
#elif HIGH_BITS
    const uint bits = joined_bits(word_of(quad.low), word_of(quad.high) >> HIGH_SHIFT(quad.p), quad.p);
#else
    const uint bits = word_of(quad.low) >> LOW_SHIFT(quad.p);
#endif
    return WEIGHT_OF(level_at(bits >> i / 2 * 16, i % 2 * 8), quad.scales, quad.p);
}

#define weight_at(line, place) weight_in(fetch_quad(line, (place) / 4 * 4), (place) % 4)
