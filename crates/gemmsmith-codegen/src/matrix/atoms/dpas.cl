// ---- Intel's DPAS. The layout is that of cl_intel_subgroup_matrix_multiply_accumulate: a lane holds its share of k
// for each of A's eight rows, all of k for one column of B, and that column of D.

#define ROW_CHUNKS 2
#define LANE_DEPTH (16 / SUB_GROUP)

#if EMULATED
#define INSTRUCTION_DEPTH 16
#define INSTRUCTION_A_WORDS A_ATOM_WORDS
#define INSTRUCTION_B_WORDS 8
#define INSTRUCTION_SUMS 8
INLINE uint2 home_in_a(uint i, uint k) { return pair(k / LANE_DEPTH, i * LANE_DEPTH + k % LANE_DEPTH); }
INLINE uint2 home_in_b(uint j, uint k) { return pair(j, k); }
INLINE uint2 element_of_d(uint lane, uint r) { return pair(r, lane); }

INLINE void a_fragment(uint *words, const __local uint *corner, uint lane) {
    for (uint word = 0; word < A_ATOM_WORDS; word++) {
        if (SUB_GROUP == 8) words[word] = corner[8 * word + lane];
        else
            words[word] = (corner[16 * word + lane / 2] >> lane % 2 * 16 & 0xffff) |
                          corner[16 * word + 8 + lane / 2] >> lane % 2 * 16 << 16;
    }
}
#else
#if IS_INTEGER
#define MATRIX_MAD(a, b, d) as_uint8(intel_sub_group_i8_i8_matrix_mad_k32(a, b, as_int8(d)))
#elif IS_BF16
#define MATRIX_MAD intel_sub_group_bf16_bf16_matrix_mad_k16
#else
#define MATRIX_MAD intel_sub_group_f16_f16_matrix_mad_k16
#endif

INLINE void instruction(Real *d, const uint *a, const uint *b, __local uint *exchange) {
#if SUB_GROUP == 8
    vstore8(MATRIX_MAD(as_int8(vload8(0, a)), as_int8(vload8(0, b)), vload8(0, d)), 0, d);
#else
    vstore8(MATRIX_MAD(as_short8(vload4(0, a)), as_int8(vload8(0, b)), vload8(0, d)), 0, d);
#endif
}

// A block read deals neighbouring values out to the lanes in turn, which is that layout.
INLINE void a_fragment(uint *words, const __local uint *corner, uint lane) {
#if SUB_GROUP == 8
    vstore8(intel_sub_group_block_read8(corner), 0, words);
#else
    vstore4(as_uint4(intel_sub_group_block_read_us8((const __local ushort *)corner)), 0, words);
#endif
}
#endif

INLINE void b_fragment(uint *words, const __local uint *corner, uint lane) {
    UNROLL for (uint chunk = 0; chunk < 2; chunk++) READ_CHUNK(words + 4 * chunk, corner, B_PITCH, lane, chunk);
}

#define multiply_atom instruction

INLINE uint2 place_of_sum(uint lane, uint i) { return pair(i, lane); }
