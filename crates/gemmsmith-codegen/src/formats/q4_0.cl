// ---- q4_0: weight i is scale * (nibble - 8). The low nibbles of the 16 bytes come first, and then the high ones.

typedef struct {
    ushort scale;
    ushort pairs[8];
} WeightBlock;
typedef struct {
    ushort scale;
    ushort pairs[2];
    ushort shift;
} Quad;

INLINE Quad fetch_quad(const __global WeightBlock *line, Index p) {
    const __global WeightBlock *block = line + p / 32;
    const Quad quad = {
        block->scale, {block->pairs[p % 16 / 2], block->pairs[p % 16 / 2 + 1]}, (ushort)(p % 32 / 16 * 4)};
    return quad;
}

INLINE float weight_in(Quad quad, uint i) {
    const uint bytes = i < 2 ? quad.pairs[0] : quad.pairs[1];
    return widen_f16(quad.scale) * field_of(bytes >> quad.shift, i % 2 * 8, 4, 8);
}

#define WEIGHTS_IN(block, first) \
    (scale_of(block) * fields_of(LOAD_AS(int, Bytes, (block)->pairs + (first) % 16 / 2), (first) / 16 * 4, 4, 8))

#define pair_in(block, p) (block)->pairs[(p) % 16 / 2]
#define FIELD_BITS 4
#define FIELD_POSITION(p) ((p) / 16 * 4)
#define FIELD_FLIP 0
#define FIELD_BIAS 8
