// ---- Where groups that share a tile leave their partial sums, and how they find the last of them.

INLINE __global Sum *slot_of(Job job, Index slot) {
    return (__global Sum *)(job.workspace + job.sizes.partials) + slot * TILE_ELEMENTS;
}

#if FUSED_REDUCTION
// Publishes the group's writes, and returns whether it is the last of `expected` groups to arrive at the counter. The
// last one resets the counter for the next launch.
INLINE bool arrives_last(Job job, Index counter, uint expected) {
    __global uint *arrivals = job.counters + counter;
    uint before;
#if COMPUTE_CAPABILITY >= 70
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(arrivals), "r"(expected - 1)
                 : "memory");
#else
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    before = atomic_inc(arrivals);
    if (before + 1 == expected) atomic_xchg(arrivals, 0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
    return before + 1 == expected;
}
#endif
