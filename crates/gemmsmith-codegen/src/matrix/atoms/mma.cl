// ---- NVIDIA's mma.sync. The layouts are in the PTX manual, under "Matrix Fragments for mma.m16n8k16" and "m16n8k8".
// A lane's sums are neighbours along the instruction's n, so our A is its B, and an atom is two of those side by side.

#define ROW_CHUNKS 1
#define INSTRUCTION_B_WORDS (INSTRUCTION_DEPTH / 8)
#define INSTRUCTION_A_WORDS (2 * INSTRUCTION_B_WORDS)

#if EMULATED
#define INSTRUCTION_SUMS 4
INLINE uint2 home_in_a(uint i, uint k) { return pair(4 * (i % 8) + k % 8 / 2, 4 * (k / 8) + 2 * (i / 8) + k % 2); }
INLINE uint2 home_in_b(uint j, uint k) { return pair(4 * j + k % 8 / 2, 2 * (k / 8) + k % 2); }
INLINE uint2 element_of_d(uint lane, uint r) { return pair(lane / 4 + 8 * (r / 2), 2 * (lane % 4) + r % 2); }
#else
#if IS_BF16
#define INPUT_TYPES "bf16.bf16"
#else
#define INPUT_TYPES "f16.f16"
#endif

INLINE void instruction(Real *d, const uint *a, const uint *b, __local uint *exchange) {
#if IS_INTEGER && INSTRUCTION_DEPTH == 16
    asm volatile(MMA_SYNC("k32", "s32", "s8.s8", "+r", d, a, b));
#elif IS_INTEGER
    UNROLL for (uint i = 0; i < 2; i++)
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+r"(d[2 * i]), "+r"(d[2 * i + 1])
                     : "r"(a[i]), "r"(b[0]));
#elif INSTRUCTION_DEPTH == 16
    asm volatile(MMA_SYNC("k16", "f32", INPUT_TYPES, "+f", d, a, b));
#else
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." INPUT_TYPES
                 ".f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(b[0]));
#endif
}
#endif

// The two instructions take turns at pairs of rows, which gives each lane runs of four.
INLINE void a_fragment(uint *words, const __local uint *corner, uint lane) {
    UNROLL for (uint turn = 0; turn < 2; turn++)
        READ_CHUNK(words + 4 * turn, corner, A_PITCH, lane / 8 * 4 + 2 * turn + lane / 4 % 2, lane % 4);
}

INLINE void b_fragment(uint *words, const __local uint *corner, uint lane) {
    UNROLL for (uint part = 0; part < 2; part++)
        READ_CHUNK(words + 4 * part, corner, B_PITCH, 8 * part + lane / 4, lane % 4);
}

INLINE void multiply_atom(Real *sums, const uint *a, const uint *b, __local uint *exchange) {
    UNROLL for (uint word = 0; word < 4; word += INSTRUCTION_B_WORDS) {
        uint columns[INSTRUCTION_A_WORDS];
        UNROLL for (uint i = 0; i < INSTRUCTION_A_WORDS; i++) columns[i] = b[i % 2 * 4 + word + i / 2];
        UNROLL for (uint turn = 0; turn < 2; turn++) {
            Real *own = sums + 2 * turn;
            Real d[4] = {own[0], own[1], own[4], own[5]};
            instruction(d, columns, a + 4 * turn + word, exchange);
            own[0] = d[0];
            own[1] = d[1];
            own[4] = d[2];
            own[5] = d[3];
        }
    }
}

INLINE uint2 place_of_sum(uint lane, uint i) { return pair(lane % 4 * 4 + i % 4, lane / 4 + i / 4 * 8); }
