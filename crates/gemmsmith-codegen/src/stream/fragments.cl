// ---- A warp's fragments of a stage, for mma.sync ("Matrix Fragments for mma.m16n8k16" in NVIDIA's PTX manual).

#define COLUMN_ATOMS DIVIDE_UP(B_TILE, 8)
#define EACH_SUM(i, j, r) \
    UNROLL for (uint i = 0; i < ROW_ATOMS; i++) \
        UNROLL for (uint j = 0; j < COLUMN_ATOMS; j++) \
            UNROLL for (uint r = 0; r < 4; r++)

// The warp's first row, and its place among the warps that split each step.
typedef struct {
    uint row, depth_warp, lane;
    uint skews[2];  // those of the lane's first two rows in this step, which its later rows repeat
    uint zeros;  // the address of a chunk of zeros
} ThreadCoords;

INLINE void multiply_atom(float *sums, const uint *wide, const uint *narrow) {
    asm(MMA_SYNC("k16", "f32", INPUT_TYPE "." INPUT_TYPE, "+f", sums, wide, narrow));
}

#if A_BLOCK_LENGTH > 1
// The block with a lane's first or second row of an atom, `done` values into its warp's part of the step; and the place there.
INLINE const __local WeightBlock *block_at(const __local uchar *stage, ThreadCoords coords, uint atom, uint second,
                                           uint done) {
    const uint row = coords.row + 16 * atom + 8 * second + coords.lane / 4;
    const __local uchar *line = stage + row * A_PITCH + coords.skews[ROWS_DIFFER_IN_SKEW ? second : 0];
    return (const __local WeightBlock *)line + coords.depth_warp * WARP_DEPTH / A_BLOCK_LENGTH + done / A_BLOCK_LENGTH;
}
INLINE uint place_at(ThreadCoords coords, uint done) {
    return coords.depth_warp * WARP_DEPTH % A_BLOCK_LENGTH | done % A_BLOCK_LENGTH;
}
#endif

// A lane's words of an atom of rows, for the two instructions that take the 32 values after the first `done` of its warp.
INLINE void load_wide(uint words[8], const __local uchar *stage, ThreadCoords coords, uint atom, uint done) {
#if A_BLOCK_LENGTH > 1
    UNROLL for (uint second = 0; second < 2; second++)
        UNROLL for (uint run = 0; run < 2; run++) {
            const __local WeightBlock *block = block_at(stage, coords, atom, second, done);
            const uint p = place_at(coords, done + 16 * run);
            const uint2 pairs =
                SCALES_SUMS ? unpack_levels(block, p, coords.lane) : unpack_weights(block, p, coords.lane);
            words[4 * run + second] = pairs.x;
            words[4 * run + 2 + second] = pairs.y;
        }
#else
    const uint line = address_of(stage) + (coords.row + 16 * atom + coords.lane % 16) * A_PITCH;
    const uint p = coords.depth_warp * WARP_DEPTH + done + coords.lane / 16 * 8;
    UNROLL for (uint i = 0; i < 2; i++) load_matrices(words + 4 * i, line + A_BYTES_OF(p + 16 * i), false);
#endif
}

// The address of the chunk that a lane gives to the load of the first 32 values of its warp, in the first eight columns. Those
// repeat if the tile has fewer. No load from this address can come before the wait for the stage.
INLINE uint first_narrow_chunk(const __local uchar *stage, ThreadCoords coords) {
    const uint p = coords.depth_warp * WARP_DEPTH + coords.lane / 8 * 8;
    return opaque(address_of(stage) + B_OFFSET + coords.lane % LESSER(B_TILE, 8) * B_PITCH + B_BYTES_OF(p));
}

INLINE uint later_narrow_chunk(uint first, uint column_atom, uint done) {
    return first + 8 * column_atom * B_PITCH + B_BYTES_OF(done);
}

// `load_matrices` would tell the compiler that memory may have changed, which would then load a block's bytes and decode its
// scales again after each call. `pin` keeps these loads before the release of their stage.
INLINE void load_narrow(uint words[4], uint chunk) {
    asm("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
        : "r"(chunk));
}

// Keeps the compiler from putting off anything that the sums depend on until after this point.
INLINE void pin(float sums[ROW_ATOMS][COLUMN_ATOMS][4]) {
    EACH_SUM (i, j, r) asm volatile("" : "+f"(sums[i][j][r]));
}
