// ---- The main loop for operands that are copied straight to local memory, BUFFERS - 1 steps ahead.

// Waits for the next turn's operands, and then refills this turn's buffer.
INLINE void end_turn(const Feed *feed, Index turn, Index steps) {
    AWAIT_COPIES(BUFFERS - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (turn + BUFFERS < steps) send_step(feed, turn % BUFFERS, turn + BUFFERS - 1, true);
    close_copies();
}

// Takes the first turn if its step has runs that lie wholly past k, and says whether it did.
INLINE bool multiply_tail(Accumulator *sums, const Feed *feed, Index steps) {
    const Index rest_of_k = feed->k - start_of(feed->sizes, feed->work, steps - 1);
    if (steps == 0 || rest_of_k > DEPTH - TAIL_RUN) return false;
    ROLLED for (uint first = 0; first < rest_of_k; first += TAIL_RUN)
        UNROLL for (uint p = 0; p < TAIL_RUN; p++) {
            Fragment fragment;
            read_fragment(&fragment, feed, 0, first + p);
            multiply_fragment(sums, &fragment);
        }
    end_turn(feed, 0, steps);
    return true;
}

INLINE void multiply_steps(Accumulator *sums, const Feed *feed, Index steps) {
    // Only the last step can pass k. It goes first, so that the main loop needs no bounds on k.
    ROLLED for (uint turn = 0; turn < BUFFERS; turn++) {
        if (turn < steps) send_step(feed, turn, turn == 0 ? steps - 1 : turn - 1, false);
        close_copies();
    }
    AWAIT_COPIES(BUFFERS - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint first_turn = TAIL_RUN < DEPTH && multiply_tail(sums, feed, steps);

    Fragment even;
    Fragment odd;
    read_fragment(&even, feed, first_turn, 0);
    ROLLED for (Index turn = first_turn; turn < steps; turn++) {
        multiply_all_but_last(sums, &even, &odd, feed, turn % BUFFERS);
        end_turn(feed, turn, steps);
        read_fragment(&even, feed, (turn + 1) % BUFFERS, 0);
        multiply_fragment(sums, &odd);
    }
}
