// ---- A warp's part of a step, where the units multiply the operands' own values.

INLINE void multiply_step(float sums[ROW_ATOMS][COLUMN_ATOMS][4], const __local uchar *stage, ThreadCoords coords) {
    const uint first_chunk = first_narrow_chunk(stage, coords);
    UNROLL for (uint done = 0; done < WARP_DEPTH; done += 32) {
        uint wide[ROW_ATOMS][8];
        uint narrow[4];
        UNROLL for (uint i = 0; i < ROW_ATOMS; i++) load_wide(wide[i], stage, coords, i, done);
        UNROLL for (uint j = 0; j < COLUMN_ATOMS; j++) {
            load_narrow(narrow, later_narrow_chunk(first_chunk, j, done));
            UNROLL for (uint turn = 0; turn < 2; turn++)
                UNROLL for (uint i = 0; i < ROW_ATOMS; i++)
                    multiply_atom(sums[i][j], wide[i] + 4 * turn, narrow + 2 * turn);
        }
    }
}
