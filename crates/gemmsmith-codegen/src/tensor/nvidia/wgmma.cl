// ---- The main loop on wgmma, which a whole warpgroup runs asynchronously.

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
                 : "l"(a_describe(stage, seat.group_row + 64 * block, wide_chunks)), \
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

INLINE uint turn_barrier(Seat seat, uint later) {
    return 2 + CONSUMERS + (seat.group_row / (64 * ROW_BLOCKS) + later) % CONSUMERS;
}

INLINE void await_turn(Seat seat) {
    if (TAKES_TURNS) asm volatile("bar.sync %0, 256;" : : "r"(turn_barrier(seat, 0)) : "memory");
}

INLINE void pass_turn(Seat seat) {
    if (TAKES_TURNS) asm volatile("bar.arrive %0, 256;" : : "r"(turn_barrier(seat, 1)) : "memory");
}

// Starts the products of one step. Those of parts, and of fp8, replace the sums, and others add to them.
INLINE void start_products(Real sums[ROW_BLOCKS][BLOCK_SUMS], uint wide[ROW_BLOCKS][2 * CHUNKS],
                           const __local uchar *memory, Seat seat) {
    const uint stage = address_of(memory);
#if WIDE_IN_REGISTERS
    UNROLL for (uint i = 0; i < ROW_BLOCKS * 2 * CHUNKS; i++)
        asm volatile("" : "+r"(wide[i / (2 * CHUNKS)][i % (2 * CHUNKS)]));
#endif
    await_turn(seat);
    pin(sums);
    asm volatile(SM_90A("wgmma.fence.sync.aligned;") : : : "memory");
    UNROLL for (uint instruction = 0; instruction < INSTRUCTIONS; instruction++)
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) {
            const uint2 wide_chunks = chunks_of(instruction, 0);
            const uint2 narrow_chunks = chunks_of(instruction, 1);
            if ((PARTS > 1 || IS_FP8) && instruction == 0) MULTIPLY(sums[block], 0);
            else MULTIPLY(sums[block], 1);
            if (HEAD_START > 0 && instruction + 1 + HEAD_START == INSTRUCTIONS && block == ROW_BLOCKS - 1)
                pass_turn(seat);
        }
    asm volatile(SM_90A("wgmma.commit_group.sync.aligned;") : : : "memory");
    if (HEAD_START == 0) pass_turn(seat);
}

#define AWAIT_STEPS(still_running) \
    asm volatile(SM_90A("wgmma.wait_group.sync.aligned " #still_running ";") : : : "memory")

INLINE void await_products(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    AWAIT_STEPS(0);
    pin(sums);
}

INLINE void start_step(Real sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *stage, Seat seat) {
    uint wide[ROW_BLOCKS][2 * CHUNKS];
#if WIDE_IN_REGISTERS
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) load_wide(wide[block], stage, seat, block);
#endif
    start_products(sums, wide, stage, seat);
}

// With these tiles, one warpgroup's products are over before the other has read and split its next values. Wider tiles
// hide that work, and narrower ones are bound by memory, so they must release each stage as early as they can.
#define READS_AHEAD (MIRRORED && PAIRED_ROWS && CONSUMERS == 2 && ROW_BLOCKS == 1 && COLUMNS >= 96 && COLUMNS <= 144)

// Leaves the last stage for the caller to release.
INLINE void multiply_steps(Real sums[ROW_BLOCKS][BLOCK_SUMS], Ring ring, Cursor *cursor, Index steps, Seat seat) {
#if READS_AHEAD
    if (steps == 0) return;
    Real partials[1][BLOCK_SUMS] = {{0}};
    Real values[2][8];
    wait_at(full_mbarrier(ring, *cursor), cursor->phase);
    read_wide(values, stage_at(ring, *cursor), seat, 0);
    ROLLED
    do {
        uint wide[1][2 * CHUNKS];
        UNROLL for (uint row = 0; row < 2; row++) convert_wide(wide[0], values[row], row);
        const Cursor current = *cursor;
        start_products(partials, wide, stage_at(ring, current), seat);
        advance(cursor);
        if (--steps > 0) {
            wait_at(full_mbarrier(ring, *cursor), cursor->phase);
            read_wide(values, stage_at(ring, *cursor), seat, 0);
        }
        await_products(partials);
        if (steps > 0) release(ring, current, seat);
        UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[0][i] = promoted(sums[0][i], partials[0][i]);
    } while (steps > 0);
#elif PROMOTES || WIDE_IN_REGISTERS
    // While this warpgroup loads and adds, another keeps the units busy.
    Real partials[ROW_BLOCKS][BLOCK_SUMS] = {{0}};
    ROLLED for (Index step = 0; step < steps; step++, advance(cursor)) {
        wait_at(full_mbarrier(ring, *cursor), cursor->phase);
        start_step(PROMOTES ? partials : sums, stage_at(ring, *cursor), seat);
        await_products(PROMOTES ? partials : sums);
        if (step + 1 < steps) release(ring, *cursor, seat);
#if PROMOTES
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[block][i] = promoted(sums[block][i], partials[block][i]);
#endif
    }
#else
    // Each step starts before the one before has ended.
    if (steps == 0) return;
    Cursor previous = *cursor;
    Index step = 0;
    ROLLED
    do {
        wait_at(full_mbarrier(ring, *cursor), cursor->phase);
        start_step(sums, stage_at(ring, *cursor), seat);
        AWAIT_STEPS(1);
        if (step > 0) release(ring, previous, seat);
        previous = *cursor;
        advance(cursor);
    } while (++step < steps);
    await_products(sums);
#endif
}
