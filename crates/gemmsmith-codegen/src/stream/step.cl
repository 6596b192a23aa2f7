// ---- A warp's part of a step, on mma.sync ("Matrix Fragments for mma.m16n8k16" in NVIDIA's PTX manual).

#define COLUMN_ATOMS DIVIDE_UP(B_TILE, 8)
#define WARP_DEPTH (DEPTH / DEPTH_WARPS)

// The warp's first row, and its place among the warps that split each step. A lane's rows are eight apart, and so have one skew.
typedef struct {
    uint row, depth_warp, lane, skew;
} ThreadCoords;

INLINE void multiply_atom(float *sums, const uint *wide, const uint *narrow) {
    asm(MMA_SYNC("k16", "f32", INPUT_TYPE "." INPUT_TYPE, "+f", sums, wide, narrow));
}

// A lane's words of 16 rows, for the two instructions that take the 32 values from `p` on.
INLINE void load_wide(uint words[8], const __local uchar *stage, ThreadCoords coords, uint row, uint p) {
#if A_BLOCK_LENGTH > 1
    UNROLL for (uint i = 0; i < 8; i++) {
        const __local uchar *line = stage + (row + coords.lane / 4 + i % 2 * 8) * A_PITCH + coords.skew;
        words[i] = unpack_pair((const __local WeightBlock *)line + p / A_BLOCK_LENGTH, i / 2 * 8 + coords.lane % 4 * 2);
    }
#else
    const uint line = address_of(stage) + (row + coords.lane % 16) * A_PITCH;
    UNROLL for (uint i = 0; i < 2; i++)
        load_matrices(words + 4 * i, line + A_BYTES_OF(p + 16 * i + coords.lane / 16 * 8), false);
#endif
}

// The same for eight columns, which repeat if the tile has fewer.
INLINE void load_narrow(uint words[4], const __local uchar *stage, ThreadCoords coords, uint column, uint p) {
    const uint line = address_of(stage) + B_OFFSET + (column + coords.lane % LESSER(B_TILE, 8)) * B_PITCH;
    load_matrices(words, line + B_BYTES_OF(p + coords.lane / 8 * 8), false);
}

INLINE void multiply_step(float sums[ROW_ATOMS][COLUMN_ATOMS][4], const __local uchar *stage, ThreadCoords coords) {
    UNROLL for (uint done = 0; done < WARP_DEPTH; done += 32) {
        const uint p = coords.depth_warp * WARP_DEPTH + done;
        uint wide[ROW_ATOMS][8];
        uint narrow[4];
        UNROLL for (uint i = 0; i < ROW_ATOMS; i++) load_wide(wide[i], stage, coords, coords.row + 16 * i, p);
        UNROLL for (uint j = 0; j < COLUMN_ATOMS; j++) {
            load_narrow(narrow, stage, coords, 8 * j, p);
            UNROLL for (uint turn = 0; turn < 2; turn++)
                UNROLL for (uint i = 0; i < ROW_ATOMS; i++)
                    multiply_atom(sums[i][j], wide[i] + 4 * turn, narrow + 2 * turn);
        }
    }
}
