// ---- AMD's MFMA, twice for each atom. The layout is that of v_mfma_f32_16x16x16_f16 in the CDNA ISA guides.

#define ROW_CHUNKS 1

#if EMULATED
#define INSTRUCTION_DEPTH 16
#define INSTRUCTION_A_WORDS 2
#define INSTRUCTION_B_WORDS 2
#define INSTRUCTION_SUMS 4
INLINE uint2 home_in_a(uint i, uint k) { return pair(16 * (k / 4) + i, k % 4); }
INLINE uint2 home_in_b(uint j, uint k) { return pair(16 * (k / 4) + j, k % 4); }
INLINE uint2 element_of_d(uint lane, uint r) { return pair(4 * (lane / 16) + r, lane % 16); }
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
INLINE void instruction(Real *d, const uint *a, const uint *b, __local uint *exchange) {
#if IS_INTEGER
    int4 sums = as_int4(vload4(0, d));
#if defined __gfx908__ || defined __gfx90a__
    UNROLL for (uint word = 0; word < 2; word++)
        sums = __builtin_amdgcn_mfma_i32_16x16x16i8(a[word], b[word], sums, 0, 0, 0);
#else
    sums = __builtin_amdgcn_mfma_i32_16x16x32_i8(as_long(vload2(0, a)), as_long(vload2(0, b)), sums, 0, 0, 0);
#endif
    vstore4(as_uint4(sums), 0, d);
#else
    float4 sums = vload4(0, d);
#if IS_BF16
    sums = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as_short4(vload2(0, a)), as_short4(vload2(0, b)), sums, 0, 0, 0);
#else
    sums = __builtin_amdgcn_mfma_f32_16x16x16f16(as_half4(vload2(0, a)), as_half4(vload2(0, b)), sums, 0, 0, 0);
#endif
    vstore4(sums, 0, d);
#endif
}
#endif

INLINE void a_fragment(uint *words, const __local uint *corner, uint lane) {
    READ_CHUNK(words, corner, A_PITCH, lane % 16, lane / 16);
}
INLINE void b_fragment(uint *words, const __local uint *corner, uint lane) {
    READ_CHUNK(words, corner, B_PITCH, lane % 16, lane / 16);
}

INLINE void multiply_atom(Real *sums, const uint *a, const uint *b, __local uint *exchange) {
    UNROLL for (uint word = 0; word < 4; word += 2) instruction(sums, a + word, b + word, exchange);
}

INLINE uint2 place_of_sum(uint lane, uint i) { return pair(lane / 16 * 4 + i, lane % 16); }
