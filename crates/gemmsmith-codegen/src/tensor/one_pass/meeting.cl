// ---- The groups that share a bundle of rows meet at a counter, to learn the largest value of each row.
//
// Nothing promises that they all run at once. So a group gives up after a while, and reads the rest of its rows itself.
// It waits without a limit only for the first of them, which NVIDIA's GPUs start earlier.

// The counter has the number of arrivals, a bit for the first group's, and the number of groups that have left.
#define ARRIVAL 1u
#define FIRST_ARRIVAL 0x100u
#define DEPARTURE 0x10000u
// Each takes about half a microsecond.
#define MOST_POLLS 400

// Publishes the group's writes, and waits for the others'. Returns whether all have come.
INLINE bool meet(__global uint *counter, bool is_first, uint groups) {
    uint state = add_to_counter(counter, ARRIVAL + (is_first ? FIRST_ARRIVAL : 0));
    ROLLED for (uint polls = 0; state % FIRST_ARRIVAL < groups; polls++) {
        if (polls >= MOST_POLLS && (state & FIRST_ARRIVAL)) return false;
        state = read_counter(counter);
    }
    return true;
}

// Returns whether the group is the last to leave, which must reset the counter for the next launch.
INLINE bool leaves_last(__global uint *counter, uint groups) {
    return atomic_add(counter, DEPARTURE) / DEPARTURE == groups - 1;
}
