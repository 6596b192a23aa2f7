// ---- Counters in the workspace, by which groups publish their writes to each other. They are 0 between launches.

// Replaces a counter's value if it is `expected`. Returns the value that it had.
INLINE uint compare_and_swap(__global uint *counter, uint expected, uint replacement) {
    uint before;
    asm volatile("atom.acquire.gpu.global.cas.b32 %0, [%1], %2, %3;"
                 : "=r"(before)
                 : "l"(counter), "r"(expected), "r"(replacement)
                 : "memory");
    return before;
}

// Whether a counter has reached `count`. If it has, resets it for the next launch.
INLINE bool resets_counter_at(__global uint *counter, uint count) {
    return compare_and_swap(counter, count, 0) == count;
}

// Publishes the writes that came before, and adds to a counter. Returns its new value.
INLINE uint add_to_counter(__global uint *counter, uint addend) {
    uint before;
    asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(addend) : "memory");
    return before + addend;
}

INLINE uint read_counter(const __global uint *counter) {
    uint value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
}

// An atomic operation continues the release sequence, where a store would end it. So a group that reads the 0 also sees
// all that was published through the counter.
INLINE void reset_counter(__global uint *counter) {
    asm volatile("red.relaxed.gpu.global.and.b32 [%0], 0;" : : "l"(counter) : "memory");
}
