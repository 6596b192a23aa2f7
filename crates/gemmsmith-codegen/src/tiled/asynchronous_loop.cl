// ---- The main loop for operands that are copied straight to local memory, BUFFERS - 1 steps ahead.

INLINE void multiply_steps(Accumulator *sums, const Feed *feed, Index steps) {
    // Only the last step can pass k. It goes first, so that the main loop needs no bounds on k.
    ROLLED for (uint turn = 0; turn < BUFFERS; turn++) {
        if (turn < steps) send_step(feed, turn, turn == 0 ? steps - 1 : turn - 1, false);
        close_copies();
    }
    AWAIT_COPIES(BUFFERS - 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    Fragment even;
    Fragment odd;
    read_fragment(&even, feed, 0, 0);
    ROLLED for (Index turn = 0; turn < steps; turn++) {
        multiply_all_but_last(sums, &even, &odd, feed, turn % BUFFERS);
        AWAIT_COPIES(BUFFERS - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (turn + BUFFERS < steps) send_step(feed, turn % BUFFERS, turn + BUFFERS - 1, true);
        close_copies();
        read_fragment(&even, feed, (turn + 1) % BUFFERS, 0);
        multiply_fragment(sums, &odd);
    }
}
