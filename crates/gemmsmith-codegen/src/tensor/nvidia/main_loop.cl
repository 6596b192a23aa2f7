// ---- The consumers' main loop: wait for a stage, multiply it, release it. A kernel has one of its four forms, which
// differ in what overlaps the products. Each leaves the last stage for its caller to release, since a repair borrows it.
//
// Each form advances a copy of the pipeline's state, so that the `wgmma` descriptors stay in uniform registers. The
// caller's state lives through the repair and the join, where those are scarce, and may be kept in ordinary registers.

// With these tiles, one warpgroup's products are over before the other has read and split its next values. Wider tiles
// hide that work, and narrower ones are bound by memory, so they must release each stage as early as they can.
#define HAS_EXPOSED_SPLIT (MIRRORED && CONSUMERS == 2 && ROW_BLOCKS == 1 && COLUMNS >= 96 && COLUMNS <= 144)
// The three products of f16 parts are always over that soon.
#define READS_AHEAD (PAIRED_ROWS && (HALVES || HAS_EXPOSED_SPLIT))
// A warpgroup that is alone on its compute unit has no other to hide that work, and has registers to spare.
#define SPLITS_AHEAD (WGMMA && SPLIT && PAIRED_ROWS && CONSUMERS * RESIDENT_GROUPS * ROW_BLOCKS == 1 && COLUMNS <= 64)
// Whether a step's products go to a second set of accumulators, the partials, which the loop adds to the sums. On
// mma.sync, `start_products` does that itself for all but f16 parts.
#define HAS_PARTIALS (HALVES || (WGMMA && PROMOTES))

#if READS_AHEAD
#if !HALVES
// Only f16 parts have a gauge. The loop is given a null pointer otherwise.
typedef struct Gauge Gauge;
#endif

// Reads a lane's values of the wide operand for one step. `scales` gets the factors for that step's partials.
INLINE void read_step(Real values[2][8], Real scales[2], Gauge *gauge, Pipeline pipeline, PipelineState state,
                      ThreadCoords coords) {
    await_full(pipeline, state);
    read_wide(values, stage_at(pipeline, state), coords, 0);
#if HALVES
    scale_step(values, scales, gauge);
#else
    UNROLL for (uint row = 0; row < 2; row++) scales[row] = LOWERING;
#endif
}

// The next step's values are read while the units multiply. `steps` is not 0. Leaves the last step's share of the sums
// in `partials`.
INLINE void multiply_reading_ahead(Real sums[1][BLOCK_SUMS], Real partials[1][BLOCK_SUMS], Gauge *gauge,
                                   Pipeline pipeline, PipelineState state, Index steps, ThreadCoords coords) {
    Real values[2][8];
    Real next_scales[2];
    Real scales[2];
    read_step(values, next_scales, gauge, pipeline, state, coords);
    ROLLED
    do {
        uint words[1][2 * CHUNKS];
        UNROLL for (uint row = 0; row < 2; row++) {
            convert_wide(words[0], values[row], row);
            scales[row] = next_scales[row];
        }
        const PipelineState current = state;
        start_products(partials, words, stage_at(pipeline, current), coords);
        advance(&state);
        steps--;
        // Converting these values must wait for the next turn, since the units are still reading `words`.
        if (steps > 0) read_step(values, next_scales, gauge, pipeline, state, coords);
        await_products(partials);
        if (steps > 0) release(pipeline, current, coords);
        UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[0][i] = fma(partials[0][i], scales[i / 2 % 2], sums[0][i]);
    } while (steps > 0);
    UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) partials[0][i] *= scales[i / 2 % 2];
}
#elif SPLITS_AHEAD
// The next step's values are read and split while the units multiply. The two sets of registers take turns, because the
// assembler makes every product wait if one is copied to the other. `steps` is not 0.
INLINE void multiply_splitting_ahead(Real sums[1][BLOCK_SUMS], Pipeline pipeline, PipelineState state, Index steps,
                                     ThreadCoords coords) {
    Real partials[1][BLOCK_SUMS] = {{0}};
    uint words[2][1][2 * CHUNKS];
    await_full(pipeline, state);
    load_wide(words[0][0], stage_at(pipeline, state), coords, 0);
    ROLLED for (;;) {
        UNROLL for (uint set = 0; set < 2; set++) {
            const PipelineState current = state;
            start_products(partials, words[set], stage_at(pipeline, current), coords);
            advance(&state);
            steps--;
            // After the last step, this reads the same stage again.
            const PipelineState next = steps > 0 ? state : current;
            await_full(pipeline, next);
            load_wide(words[set ^ 1][0], stage_at(pipeline, next), coords, 0);
            UNROLL for (uint i = 0; i < 2 * CHUNKS; i++) asm volatile("" : "+r"(words[set ^ 1][0][i]));
            await_products(partials);
            UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[0][i] = promoted(sums[0][i], partials[0][i]);
            if (steps == 0) return;
            release(pipeline, current, coords);
        }
    }
}
#elif HAS_PARTIALS || WIDE_IN_REGISTERS
// Each step ends before the next starts. While this warpgroup loads and adds, another keeps the units busy.
INLINE void multiply_one_by_one(Real sums[ROW_BLOCKS][BLOCK_SUMS], Real partials[ROW_BLOCKS][BLOCK_SUMS],
                                Pipeline pipeline, PipelineState state, Index steps, ThreadCoords coords) {
    ROLLED for (Index step = 0; step < steps; step++) {
        await_full(pipeline, state);
        start_step(HAS_PARTIALS ? partials : sums, stage_at(pipeline, state), coords);
        await_products(HAS_PARTIALS ? partials : sums);
        if (step + 1 < steps) release(pipeline, state, coords);
#if HAS_PARTIALS
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[block][i] = promoted(sums[block][i], partials[block][i]);
#endif
        advance(&state);
    }
}
#else
// Each step starts before the one before it has ended, which wgmma allows if it reads both operands from the stage.
// `steps` is not 0.
INLINE void multiply_overlapping(Real sums[ROW_BLOCKS][BLOCK_SUMS], Pipeline pipeline, PipelineState state, Index steps,
                                 ThreadCoords coords) {
    PipelineState previous = state;
    Index step = 0;
    ROLLED
    do {
        await_full(pipeline, state);
        start_step(sums, stage_at(pipeline, state), coords);
        AWAIT_STEPS(1);
        if (step > 0) release(pipeline, previous, coords);
        previous = state;
        advance(&state);
        step++;
    } while (step < steps);
    await_products(sums);
}
#endif

#if HALVES
// Multiplies `steps` steps into `sums`, which are 0 at first, and undoes the scales. Returns whether the sums are in doubt.
INLINE bool multiply_halves(float sums[1][BLOCK_SUMS], Job job, Tile tile, Pipeline pipeline, PipelineState state,
                            Index steps, ThreadCoords coords) {
    if (steps == 0) return false;
    float partials[1][BLOCK_SUMS] = {{0}};
    Gauge gauge = {{0, 0}, {0, 0}, false};
#if A_PACKED
    const __global float *a_scales = a_scales_of(job, min(tile.batch, job.sizes.a_matrices - 1)) + tile.a_first;
    const float row_scales[2] = {a_scales[row_of(coords, 0, 0)], a_scales[row_of(coords, 0, 1)]};
    multiply_one_by_one(sums, partials, pipeline, state, steps, coords);
    unscale_rows(sums[0], partials[0], &gauge, row_scales, steps);
#else
    multiply_reading_ahead(sums, partials, &gauge, pipeline, state, steps, coords);
#endif
    const __global float *b_scales = b_scales_of(job, min(tile.batch, job.sizes.b_matrices - 1)) + tile.b_first;
    return unscale(sums[0], partials[0], gauge, b_scales, coords);
}
#else
// Adds the products of `steps` steps to `sums`.
INLINE void multiply_steps(Real sums[ROW_BLOCKS][BLOCK_SUMS], Pipeline pipeline, PipelineState state, Index steps,
                           ThreadCoords coords) {
#if READS_AHEAD
    if (steps == 0) return;
    Real partials[1][BLOCK_SUMS] = {{0}};
    multiply_reading_ahead(sums, partials, 0, pipeline, state, steps, coords);
#elif SPLITS_AHEAD
    if (steps > 0) multiply_splitting_ahead(sums, pipeline, state, steps, coords);
#elif HAS_PARTIALS || WIDE_IN_REGISTERS
    Real partials[ROW_BLOCKS][BLOCK_SUMS] = {{0}};
    multiply_one_by_one(sums, partials, pipeline, state, steps, coords);
#else
    if (steps > 0) multiply_overlapping(sums, pipeline, state, steps, coords);
#endif
}
#endif
