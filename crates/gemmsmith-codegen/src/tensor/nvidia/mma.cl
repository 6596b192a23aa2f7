// ---- One step's products on mma.sync, which each warp runs by itself.

INLINE void multiply_atom(Real *sums, const uint *left, const uint *right) {
    asm(MMA_SYNC(INSTRUCTION_DEPTH, SUM_TYPE, INPUT_TYPES, SUM_CONSTRAINT, sums, left, right));
}

INLINE void multiply_chunks(Real *sums, const uint *wide, const uint *narrow, uint instruction) {
    multiply_atom(sums, wide + 2 * chunks_of(instruction, 0).x, narrow + chunks_of(instruction, 1).x);
}

// One step of one atom, from zero. The products of parts that have the larger part on the wide side are summed apart from
// their mirror images, and an ordinary addition joins the two. A sum then has the same bits when its row and its column
// change places, however many terms a GPU's units add at once. The two chains also hide each other's latency.
INLINE void multiply_parts(Real partials[4], const uint *wide, const uint *narrow) {
    Real unequal[2][4] = {{0}};
    UNROLL for (uint instruction = 0; instruction < INSTRUCTIONS; instruction++) {
        const uint product = product_of(instruction);
        if (wide_part(product) != narrow_part(product))
            multiply_chunks(unequal[wide_part(product) < narrow_part(product)], wide, narrow, instruction);
    }
    UNROLL for (uint i = 0; i < 4; i++) partials[i] = unequal[0][i] + unequal[1][i];
    UNROLL for (uint instruction = 0; instruction < INSTRUCTIONS; instruction++) {
        const uint product = product_of(instruction);
        if (wide_part(product) == narrow_part(product)) multiply_chunks(partials, wide, narrow, instruction);
    }
}

// One step of one atom. The products of two f16 parts replace the sums, and others add to them.
INLINE void multiply_step_of_atom(Real sums[4], const uint *wide, const uint *narrow) {
#if PROMOTES
    Real partials[4];
    multiply_parts(partials, wide, narrow);
    UNROLL for (uint i = 0; i < 4; i++) sums[i] = promoted(sums[i], partials[i]);
#elif HALVES
    multiply_parts(sums, wide, narrow);
#else
    UNROLL for (uint instruction = 0; instruction < INSTRUCTIONS; instruction++)
        multiply_chunks(sums, wide, narrow, instruction);
#endif
}

INLINE void start_products(Real sums[ROW_BLOCKS][BLOCK_SUMS], uint wide[ROW_BLOCKS][2 * CHUNKS],
                           const __local uchar *stage, ThreadCoords coords) {
    // One load takes four chunks. Every later octet of columns is a constant away from these addresses.
    uint first_lines[CHUNKS / 4];
    UNROLL for (uint load = 0; load < CHUNKS / 4; load++)
        first_lines[load] =
            opaque(address_of(stage) + B_OFFSET + b_matrix_line(0, 4 * load + coords.lane / 8, coords.lane % 8));
    UNROLL for (uint column = 0; column < COLUMNS; column += 8) {
        uint narrow[CHUNKS];
        UNROLL for (uint load = 0; load < CHUNKS / 4; load++)
            load_matrices(narrow + 4 * load, b_later_matrix_line(first_lines[load], column), B_VIEW_TRANSPOSED);
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            multiply_step_of_atom(sums[block] + column / 2, wide[block], narrow);
    }
}

INLINE void start_step(Real sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *stage, ThreadCoords coords) {
    uint wide[ROW_BLOCKS][2 * CHUNKS];
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) load_wide(wide[block], stage, coords, block);
    start_products(sums, wide, stage, coords);
}
