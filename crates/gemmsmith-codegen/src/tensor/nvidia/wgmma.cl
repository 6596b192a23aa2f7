// ---- The main loop on wgmma, which a whole warpgroup runs asynchronously.

#define WGMMA_NAME "wgmma.mma_async.sync.aligned.m64n" TEXT(COLUMNS) INSTRUCTION_DEPTH ".f32." INPUT_TYPES " {" SUM_NAMES "}, "

#if WIDE_IN_REGISTERS
#define MULTIPLY(sums, keep) asm volatile(SM_90A(WGMMA_NAME INPUT_NAMES ", " #keep ", 1, 1" TRANSPOSES ";") : SUMS(sums) \
    : "r"(wide[block][2 * wide_chunk]), "r"(wide[block][2 * wide_chunk + 1]), "r"(wide[block][2 * wide_chunk + 2]), \
      "r"(wide[block][2 * wide_chunk + 3]), "l"(b_describe(stage + B_OFFSET, 0, narrow_chunk)))
#else
#define MULTIPLY(sums, keep) asm volatile(SM_90A(WGMMA_NAME INPUT_NAMES ", " #keep ", 1, 1" TRANSPOSES ";") : SUMS(sums) \
    : "l"(a_describe(stage, seat.group_row + 64 * block, wide_chunk)), "l"(b_describe(stage + B_OFFSET, 0, narrow_chunk)))
#endif

// Keeps the compiler from moving a use of the sums across this point.
INLINE void pin(float sums[ROW_BLOCKS][BLOCK_SUMS]) {
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) asm volatile("" : SUMS(sums[block]) :: "memory");
}

INLINE void start_step(float sums[ROW_BLOCKS][BLOCK_SUMS], const __local uchar *memory, Seat seat) {
    const uint stage = address_of(memory);
#if WIDE_IN_REGISTERS
    uint wide[ROW_BLOCKS][2 * CHUNKS];
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) {
        load_wide(wide[block], memory, seat, block);
        UNROLL for (uint i = 0; i < 2 * CHUNKS; i++) asm volatile("" : "+r"(wide[block][i]));
    }
#endif
    pin(sums);
    asm volatile(SM_90A("wgmma.fence.sync.aligned;") ::: "memory");
    UNROLL for (uint product = 0; product < PRODUCTS; product++)
        UNROLL for (uint chunk = 0; chunk < PART_CHUNKS; chunk += 2)
            UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) {
                const uint wide_chunk = wide_part(product) * PART_CHUNKS + chunk, narrow_chunk = narrow_part(product) * PART_CHUNKS + chunk;
                if (SPLIT && product == 0 && chunk == 0) MULTIPLY(sums[block], 0);
                else MULTIPLY(sums[block], 1);
            }
    asm volatile(SM_90A("wgmma.commit_group.sync.aligned;") ::: "memory");
}

#define AWAIT_STEPS(still_running) asm volatile(SM_90A("wgmma.wait_group.sync.aligned " #still_running ";") ::: "memory")

// Leaves the last stage for the caller to release.
INLINE void multiply_steps(float sums[ROW_BLOCKS][BLOCK_SUMS], Ring ring, Cursor *cursor, Index steps, Seat seat) {
#if SPLIT || WIDE_IN_REGISTERS
    // While this warpgroup loads and adds, another keeps the units busy.
    float partials[ROW_BLOCKS][BLOCK_SUMS] = {{0}};
    ROLLED for (Index step = 0; step < steps; step++, advance(cursor)) {
        wait_at(full_mbarrier(ring, *cursor), cursor->phase);
        start_step(SPLIT ? partials : sums, stage_at(ring, *cursor), seat);
        AWAIT_STEPS(0);
        pin(SPLIT ? partials : sums);
        if (step + 1 < steps) release(ring, *cursor, seat);
#if SPLIT
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[block][i] = add_lowered(sums[block][i], partials[block][i]);
#endif
    }
#else
    // Each step starts before the one before has ended.
    if (steps == 0) return;
    Cursor previous = *cursor;
    Index step = 0;
    ROLLED do {
        wait_at(full_mbarrier(ring, *cursor), cursor->phase);
        start_step(sums, stage_at(ring, *cursor), seat);
        AWAIT_STEPS(1);
        if (step > 0) release(ring, previous, seat);
        previous = *cursor;
        advance(cursor);
    } while (++step < steps);
    AWAIT_STEPS(0);
    pin(sums);
#endif
}
