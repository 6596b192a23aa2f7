// ---- One step's products on mma.sync, which each warp runs by itself.

#if IS_DOUBLE
INLINE void multiply_atom(double *sums, const double *first, const double *second, const double *right) {
#if COMPUTE_CAPABILITY >= 90
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(first[0]), "d"(second[0]), "d"(first[1]), "d"(second[1]), "d"(right[0]), "d"(right[1]));
#else
    UNROLL for (uint i = 0; i < 4; i++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
            : "d"((i % 2 ? second : first)[i / 2]), "d"(right[i / 2]));
#endif
}

#if COMPONENTS == 2
// The wide operand is the one that unfolds, since that costs f64 instructions, which hold the units up.
INLINE void multiply_part(double *sums, bool imaginary, const Accumulator *rows, Accumulator narrow) {
    const Conjugates conjugates = {A_CONJUGATED, B_CONJUGATED};
    const Accumulator upper = unfold(conjugates, rows[0], true, imaginary);
    const Accumulator lower = unfold(conjugates, rows[1], true, imaginary);
    const double first[2] = {upper.x, upper.y};
    const double second[2] = {lower.x, lower.y};
    const double right[2] = {narrow.x, narrow.y};
    // The instruction gives one part of a lane's sums in two columns, which are four columns apart.
    double part[4];
    UNROLL for (uint i = 0; i < 4; i++) part[i] = sums[i % 2 * 4 + i / 2 * 2 + imaginary];
    multiply_atom(part, first, second, right);
    UNROLL for (uint i = 0; i < 4; i++) sums[i % 2 * 4 + i / 2 * 2 + imaginary] = part[i];
}

INLINE void start_step(double sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *stage, ThreadCoords coords) {
    UNROLL for (uint octet = 0; octet < OCTETS; octet++) {
        // The order of k is free: this one reads both operands without bank conflicts.
        const uint p = (coords.lane % 2 + coords.lane / 2 % 2 * 6) ^ 2 * octet;
        const uint narrow_at = B_OFFSET + b_raw_at(coords.lane / 8 + coords.lane / 4 % 2 * 4, p);
        Accumulator wide[ROW_BLOCKS][2];
        UNROLL for (uint i = 0; i < 2 * ROW_BLOCKS; i++)
            wide[i / 2][i % 2] = *(const __local Accumulator *)(stage + a_raw_at(row_of(coords, i / 2, i % 2), p));
        UNROLL for (uint column = 0; column < B_TILE; column += 8) {
            const Accumulator narrow = *(const __local Accumulator *)(stage + narrow_at + column * 128);
            UNROLL for (uint i = 0; i < 2 * ROW_BLOCKS; i++)
                multiply_part(sums[i / 2] + column, i % 2, wide[i / 2], narrow);
        }
    }
}
#else
INLINE void start_step(double sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *stage, ThreadCoords coords) {
    UNROLL for (uint octet = 0; octet < OCTETS; octet++) {
        // The order of k is free: this one reads the narrow operand without bank conflicts.
        const uint p = B_ALONG_K ? coords.lane % 4 * 4 + 2 * octet : coords.lane % 4 * 2 + 8 * octet;
        const uint width = B_ALONG_K ? 2 : 1;
        double wide[ROW_BLOCKS][2][2];
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            read_square(wide[block][0], wide[block][1], stage, row_of(coords, block, 0), p);
        UNROLL for (uint column = 0; column < COLUMNS; column += 8) {
            double right[2];
            UNROLL for (uint i = 0; i < 2; i += width) {
                const uint at = B_OFFSET + b_raw_at(column % 16 + coords.lane / 4, p + i) + column / 16 * 16 * 128;
                READ_RUN(__local, double, right + i, (const __local double *)(stage + at), width);
            }
            UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
                multiply_atom(sums[block] + column / 2, wide[block][0], wide[block][1], right);
        }
    }
}
#endif
#else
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
#endif

// TMA's writes are not ordered after loads that are still on their way.
INLINE void await_products(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    if (A_MAPPED || B_MAPPED || A_PACKED || B_PACKED) fence_async_proxy();
}
