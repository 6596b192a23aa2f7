// ---- One step's products of f64 on mma.sync, which each warp runs by itself.
//
// Only two warps share a matrix unit, so each must keep it busy alone while the other waits for a stage. Left to itself,
// the assembler loads each fragment just before its use, into the registers that the last product is still reading. So
// the loads are volatile, and stand here several products ahead.

// The narrow operand's fragments in one step: eight real columns by one octet each. And how many are loaded ahead.
#define OCTET_FRAGMENTS (COLUMNS / 8)
#define FRAGMENTS (OCTETS * OCTET_FRAGMENTS)
#define FRAGMENTS_AHEAD LESSER(4 / ROW_BLOCKS, OCTET_FRAGMENTS)

// `wide` has the values of two rows at one place along k, and then at another. `narrow` has one column's at both.
INLINE void multiply_atom(double *sums, const double wide[4], const double narrow[2]) {
#if COMPUTE_CAPABILITY >= 90
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                 : "d"(wide[0]), "d"(wide[1]), "d"(wide[2]), "d"(wide[3]), "d"(narrow[0]), "d"(narrow[1]));
#else
    UNROLL for (uint i = 0; i < 4; i++)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
                     : "d"(wide[i]), "d"(narrow[i / 2]));
#endif
}

INLINE double load_double(uint address) {
    double value;
    asm volatile("ld.volatile.shared.f64 %0, [%1];" : "=d"(value) : "r"(address) : "memory");
    return value;
}

INLINE void load_two_doubles(double *values, uint address) {
    asm volatile("ld.volatile.shared.v2.f64 {%0, %1}, [%2];"
                 : "=d"(values[0]), "=d"(values[1])
                 : "r"(address)
                 : "memory");
}

// From the address of a lane's first value to that of another, which `shift` locates as if the first were at 0. The swizzle
// stays within a kibibyte, and the rest becomes a constant in the load, so that few addresses take registers.
INLINE uint shifted(uint first, uint shift) { return (first ^ shift % 1024) + shift / 1024 * 1024; }

// A lane takes two real values of k in each octet: two neighbours, or the parts of a complex value. The order of k is free,
// and this one reads the narrow operand without bank conflicts, however it lies.
INLINE uint first_p(uint lane) { return (lane % 4 * 2 + lane % 4 / 2) * 2 / COMPONENTS; }

// Where the first or the second of those lies in an octet of a row, for a lane whose first value is at 0.
#define REAL_AT(side, row, octet, second) \
    (COMPONENTS == 2 ? side##_raw_at(row, octet) + 8 * (second) : side##_raw_at(row, 2 * (octet) + (second)))

INLINE void load_wide_fragment(double wide[4], uint first, uint block, uint octet) {
    const bool has_rows_in_pairs = COMPONENTS == 1 && !A_ALONG_K;
    UNROLL for (uint i = 0; i < 4; i += has_rows_in_pairs ? 2 : 1) {
        const uint address = shifted(first, REAL_AT(a, 64 * block + i % 2, octet, i / 2));
        if (has_rows_in_pairs) load_two_doubles(wide + i, address);
        else wide[i] = load_double(address);
    }
}

// A complex column unfolds into two real ones, as `unfold` says. `sum_part` says which of them a lane has.
INLINE void load_narrow_fragment(double narrow[2], uint first, uint real_column, uint octet, uint sum_part) {
    const bool has_values_in_pairs = COMPONENTS == 1 && B_ALONG_K;
    UNROLL for (uint i = 0; i < 2; i += has_values_in_pairs ? 2 : 1) {
        const uint address = shifted(first, REAL_AT(b, real_column / COMPONENTS, octet, i));
        if (has_values_in_pairs) load_two_doubles(narrow, address);
        else narrow[i] = load_double(address);
    }
    // The sign changes as a bit, because an f64 instruction would hold the matrix units up.
    UNROLL for (uint wide_part = 0; COMPONENTS == 2 && wide_part < 2; wide_part++) {
        const uint narrow_part = sum_part ^ wide_part;
        const uint is_negated = (wide_part & narrow_part) ^ (wide_part & A_CONJUGATED) ^ (narrow_part & B_CONJUGATED);
        narrow[wide_part] = as_double(as_ulong(narrow[wide_part]) ^ (ulong)is_negated << 63);
    }
}

INLINE void start_step(double sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *stage, ThreadCoords coords) {
    const uint p = first_p(coords.lane);
    const uint column = coords.lane / 4 / COMPONENTS;
    const uint sum_part = coords.lane / 4 % COMPONENTS;
    const uint first_wide = opaque(address_of(stage) + a_raw_at(row_of(coords, 0, 0), p));
    const uint first_narrow = opaque(address_of(stage) + B_OFFSET + b_raw_at(column, p) + 8 * sum_part);
    double wide[OCTETS][ROW_BLOCKS][4];
    double narrow[FRAGMENTS][2];
    UNROLL for (uint next = 0; next < FRAGMENTS + FRAGMENTS_AHEAD; next++) {
        if (next < FRAGMENTS) {
            const uint octet = next / OCTET_FRAGMENTS;
            const uint real_column = next % OCTET_FRAGMENTS * 8;
            UNROLL for (uint block = 0; real_column == 0 && block < ROW_BLOCKS; block++)
                load_wide_fragment(wide[octet][block], first_wide, block, octet);
            load_narrow_fragment(narrow[next], first_narrow, real_column, octet, sum_part);
        }
        if (next < FRAGMENTS_AHEAD) continue;
        const uint fragment = next - FRAGMENTS_AHEAD;
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            multiply_atom(sums[block] + fragment % OCTET_FRAGMENTS * 4, wide[fragment / OCTET_FRAGMENTS][block],
                          narrow[fragment]);
    }
}
