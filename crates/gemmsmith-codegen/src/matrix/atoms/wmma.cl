// ---- AMD's WMMA, in waves of 32. The layouts are those of v_wmma_f32_16x16x16_f16 in the RDNA 3 and 4 ISA guides.

#define ROW_CHUNKS 1

#if EMULATED
#define INSTRUCTION_DEPTH 16
#define INSTRUCTION_A_WORDS A_ATOM_WORDS
#define INSTRUCTION_B_WORDS B_ATOM_WORDS
#define INSTRUCTION_SUMS 8
#if IS_GFX12
INLINE uint2 home_in_a(uint i, uint k) { return pair(16 * (k / 4 % 2) + i, 4 * (k / 8) + k % 4); }
INLINE uint2 element_of_d(uint lane, uint r) { return pair(8 * (lane / 16) + r, lane % 16); }
#else
// Both halves of the wave must hold every value, so this reads from each in turn.
INLINE uint2 home_in_a(uint i, uint k) { return pair(16 * (k % 2) + i, k); }
INLINE uint2 element_of_d(uint lane, uint r) { return pair(2 * r + lane / 16, lane % 16); }
#endif
#define home_in_b home_in_a
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
INLINE void instruction(Real *d, const uint *a, const uint *b, __local uint *exchange) {
#if IS_INTEGER
    // The flags say that both operands are signed, and that sums wrap.
    int8 sums = as_int8(vload8(0, d));
    UNROLL for (uint part = 0; part < 2; part++) {
#if IS_GFX12
        sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, as_int2(vload2(part, a)), true,
                                                                as_int2(vload2(part, b)), sums, false);
#else
        sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, as_int4(vload4(part, a)), true,
                                                          as_int4(vload4(part, b)), sums, false);
#endif
    }
    vstore8(as_uint8(sums), 0, d);
#else
    float8 sums = vload8(0, d);
#if IS_GFX12 && IS_BF16
    sums = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(as_short8(vload4(0, a)), as_short8(vload4(0, b)), sums);
#elif IS_GFX12
    sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(vload4(0, a)), as_half8(vload4(0, b)), sums);
#elif IS_BF16
    sums = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(as_short16(vload8(0, a)), as_short16(vload8(0, b)), sums);
#else
    sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(vload8(0, a)), as_half16(vload8(0, b)), sums);
#endif
    vstore8(sums, 0, d);
#endif
}
#endif

#if IS_GFX12
INLINE void a_fragment(uint *words, const __local uint *corner, uint lane) {
    READ_CHUNK(words, corner, A_PITCH, lane % 16, lane / 16);
}
INLINE void b_fragment(uint *words, const __local uint *corner, uint lane) {
    READ_CHUNK(words, corner, B_PITCH, lane % 16, lane / 16);
}
#else
// A lane gets every other row of D. Dealing A's rows out in this order makes those neighbours in C.
INLINE void a_fragment(uint *words, const __local uint *corner, uint lane) {
    UNROLL for (uint chunk = 0; chunk < 2; chunk++)
        READ_CHUNK(words + 4 * chunk, corner, A_PITCH, lane % 2 * 8 + lane % 16 / 2, chunk);
}

INLINE void b_fragment(uint *words, const __local uint *corner, uint lane) {
    UNROLL for (uint chunk = 0; chunk < 2; chunk++) READ_CHUNK(words + 4 * chunk, corner, B_PITCH, lane % 16, chunk);
}
#endif

#define multiply_atom instruction

INLINE uint2 place_of_sum(uint lane, uint i) { return pair(lane / 16 * 8 + i, lane % 16); }
