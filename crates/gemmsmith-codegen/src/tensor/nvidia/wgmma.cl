// ---- One step's products on wgmma, which a whole warpgroup runs asynchronously.

#define WGMMA_SHAPE "m64n" TEXT(COLUMNS) INSTRUCTION_DEPTH
#define WGMMA_NAME "wgmma.mma_async.sync.aligned." WGMMA_SHAPE "." SUM_TYPE "." INPUT_TYPES " {" SUM_NAMES "}, "

#if WIDE_IN_REGISTERS
#define MULTIPLY(sums, keep) \
    asm volatile(SM_90A(WGMMA_NAME INPUT_NAMES ", " #keep MODIFIERS ";") \
                 : SUMS(sums) \
                 : "r"(wide[block][2 * wide_chunks.x]), "r"(wide[block][2 * wide_chunks.x + 1]), \
                   "r"(wide[block][2 * wide_chunks.y]), "r"(wide[block][2 * wide_chunks.y + 1]), \
                   "l"(b_describe(stage + B_OFFSET, 0, narrow_chunks)))
#else
#define MULTIPLY(sums, keep) \
    asm volatile(SM_90A(WGMMA_NAME INPUT_NAMES ", " #keep MODIFIERS ";") \
                 : SUMS(sums) \
                 : "l"(a_describe(stage, coords.group_row + 64 * block, wide_chunks)), \
                   "l"(b_describe(stage + B_OFFSET, 0, narrow_chunks)))
#endif

// Keeps the compiler from moving a use of the sums across this point.
INLINE void pin(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) asm volatile("" : SUMS(sums[block]) : : "memory");
}

// Left to themselves, warpgroups that add up every step fall into step with each other, and the units idle while all of
// them add. So they start their products in turn. Long products that are not mirrored keep them apart anyway.
#define TAKES_TURNS (CONSUMERS > 1 && COLUMNS >= 64 && (HALVES || IS_FP8 || MIRRORED || (SPLIT && COLUMNS < 128)))
// The next warpgroup gets its turn while this many instructions are still to start, so that the units never wait for it.
#define HEAD_START (MIRRORED ? 4 : 0)

INLINE uint turn_barrier(ThreadCoords coords, uint later) {
    return 2 + CONSUMERS + (coords.group_row / (64 * ROW_BLOCKS) + later) % CONSUMERS;
}

INLINE void await_turn(ThreadCoords coords) {
    if (TAKES_TURNS) asm volatile("bar.sync %0, 256;" : : "r"(turn_barrier(coords, 0)) : "memory");
}

INLINE void pass_turn(ThreadCoords coords) {
    if (TAKES_TURNS) asm volatile("bar.arrive %0, 256;" : : "r"(turn_barrier(coords, 1)) : "memory");
}

// Starts the products of one step. Those of parts, and of fp8, replace the sums, and others add to them.
INLINE void start_products(Real sums[ROW_BLOCKS][BLOCK_SUMS], uint wide[ROW_BLOCKS][2 * CHUNKS],
                           const __local uchar *memory, ThreadCoords coords) {
    const uint stage = address_of(memory);
#if WIDE_IN_REGISTERS
    UNROLL for (uint i = 0; i < ROW_BLOCKS * 2 * CHUNKS; i++)
        asm volatile("" : "+r"(wide[i / (2 * CHUNKS)][i % (2 * CHUNKS)]));
#endif
    await_turn(coords);
    pin(sums);
    asm volatile(SM_90A("wgmma.fence.sync.aligned;") : : : "memory");
    UNROLL for (uint instruction = 0; instruction < INSTRUCTIONS; instruction++)
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) {
            const uint2 wide_chunks = chunks_of(instruction, 0);
            const uint2 narrow_chunks = chunks_of(instruction, 1);
            if ((PARTS > 1 || IS_FP8) && instruction == 0) MULTIPLY(sums[block], 0);
            else MULTIPLY(sums[block], 1);
            if (HEAD_START > 0 && instruction + 1 + HEAD_START == INSTRUCTIONS && block == ROW_BLOCKS - 1)
                pass_turn(coords);
        }
    asm volatile(SM_90A("wgmma.commit_group.sync.aligned;") : : : "memory");
    if (HEAD_START == 0) pass_turn(coords);
}

#define AWAIT_STEPS(still_running) \
    asm volatile(SM_90A("wgmma.wait_group.sync.aligned " #still_running ";") : : : "memory")

INLINE void await_products(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    AWAIT_STEPS(0);
    pin(sums);
}

INLINE void start_step(Real sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *stage, ThreadCoords coords) {
    uint wide[ROW_BLOCKS][2 * CHUNKS];
#if WIDE_IN_REGISTERS
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) load_wide(wide[block], stage, coords, block);
#endif
    start_products(sums, wide, stage, coords);
}
