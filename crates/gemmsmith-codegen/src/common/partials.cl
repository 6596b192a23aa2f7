// ---- Where groups that share a tile leave their partial sums, and how they find the last of them.

INLINE __global Accumulator *slot_of(Job job, Index slot) {
    return (__global Accumulator *)(job.workspace + job.sizes.partials) + slot * TILE_ELEMENTS;
}

// Adds `parts[slots][count]`, from neighbouring slots, to `count` sums. The order is that of the slots, so that the result
// does not depend on timing. Adding the parts to each other first keeps the chain of roundings short.
#define ADD_IN_ORDER(sums, parts, slots, count) \
    do { \
        UNROLL for (uint slot_ = 1; slot_ < (slots); slot_++) \
            UNROLL for (uint i_ = 0; i_ < (count); i_++) (parts)[0][i_] += (parts)[slot_][i_]; \
        UNROLL for (uint i_ = 0; i_ < (count); i_++) (sums)[i_] += (parts)[0][i_]; \
    } while (0)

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
