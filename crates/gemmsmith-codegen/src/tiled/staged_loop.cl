// ---- The main loops for operands that pass through registers on their way to local memory.

// Beside a pipelined loop the plain one runs seldom, and need not double the code.
#if PIPELINED && UNROLL_DEPTH && UNROLL_LOOPS
#define OVER_LEFT_DEPTH UNROLL_BY_4
#else
#define OVER_LEFT_DEPTH OVER_DEPTH
#endif

#if PIPELINED
// How many of a group's first steps need no test of bounds.
INLINE Index count_plain_steps(const Feed *feed, Index steps) {
    const bool may_have_end_of_k = INTERLEAVED_SLICES || feed->work.slice == feed->sizes.slices - 1;
    const bool is_ragged = feed->k % DEPTH != 0 && may_have_end_of_k;
    if (!feed->a_reader.whole || !feed->b_reader.whole || steps == 0) return 0;
    // A staggered group may meet the ragged step at any point.
    if (is_ragged && STAGGER) return 0;
    return steps - is_ragged;
}

// This loop has no registers left for bounds, so it takes only plain steps.
INLINE void multiply_plain_steps(Accumulator *sums, const Feed *feed, Pieces *pieces, Index steps) {
    if (steps > 0) {
        fetch_step(feed, pieces, 0, true);
        stash_step(feed, pieces, 0);
    }
    if (steps > 1) fetch_step(feed, pieces, 1, true);
    barrier(CLK_LOCAL_MEM_FENCE);

    Fragment even;
    Fragment odd;
    read_fragment(&even, feed, 0, 0);
    ROLLED for (Index step = 0; step < steps; step++) {
        const uint buffer = step % 2;
        multiply_all_but_last(sums, &even, &odd, feed, buffer);
        stash_step(feed, pieces, buffer ^ 1);
        if (step + 2 < steps) fetch_step(feed, pieces, step + 2, true);
        barrier(CLK_LOCAL_MEM_FENCE);
        read_fragment(&even, feed, buffer ^ 1, 0);
        multiply_fragment(sums, &odd);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
#endif

// Multiplies the steps from `step` up to `end`, and tests their bounds.
INLINE void multiply_bounded_steps(Accumulator *sums, const Feed *feed, Pieces *pieces, Index step, Index end) {
    if (BUFFERS == 2 && step < end) fetch_step(feed, pieces, step, false);
    ROLLED for (; step < end; step++) {
        const uint buffer = step % BUFFERS;
#if BUFFERS == 1
        fetch_step(feed, pieces, step, false);
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        stash_step(feed, pieces, buffer);
        // These loads are in flight during the arithmetic. The barrier keeps the compiler from putting them off.
        if (BUFFERS == 2 && step + 1 < end) fetch_step(feed, pieces, step + 1, false);
        barrier(CLK_LOCAL_MEM_FENCE);
        OVER_LEFT_DEPTH for (uint p = 0; p < DEPTH; p++) {
            Fragment fragment;
            read_fragment(&fragment, feed, buffer, p);
            multiply_fragment(sums, &fragment);
        }
    }
}

INLINE void multiply_steps(Accumulator *sums, const Feed *feed, Index steps) {
    Pieces pieces;
#if PIPELINED
    const Index plain_steps = count_plain_steps(feed, steps);
    multiply_plain_steps(sums, feed, &pieces, plain_steps);
#else
    const Index plain_steps = 0;
#endif
    multiply_bounded_steps(sums, feed, &pieces, plain_steps, steps);
}
