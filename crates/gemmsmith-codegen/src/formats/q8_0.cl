// ---- q8_0: weight i is scale * byte i, which is signed.

typedef struct {
    ushort scale;
    ushort pairs[16];
} WeightBlock;
typedef struct {
    ushort scale;
    ushort pairs[2];
} Quad;

INLINE Quad fetch_quad(const __global WeightBlock *line, Index p) {
    const __global WeightBlock *block = line + p / 32;
    const Quad quad = {block->scale, {block->pairs[p % 32 / 2], block->pairs[p % 32 / 2 + 1]}};
    return quad;
}

// Flipping the sign bit adds 128.
INLINE float weight_in(Quad quad, uint i) {
    const uint bytes = i < 2 ? quad.pairs[0] : quad.pairs[1];
    return widen_f16(quad.scale) * field_of(bytes ^ 0x8080, i % 2 * 8, 8, 128);
}

#define WEIGHTS_IN(block, first) (scale_of(block) * LOAD_AS(float, SignedBytes, (block)->pairs + (first) / 2))

#define pair_in(block, p) (block)->pairs[(p) / 2]
#define FIELD_BITS 8
#define FIELD_POSITION(p) 0
#define FIELD_FLIP 0x80
#define FIELD_BIAS 128
