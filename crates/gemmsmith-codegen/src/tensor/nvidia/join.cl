// ---- Adding up the partial sums of a tile whose k is cut into slices. A slot of workspace holds sums in the order in
// which work-items do, so that a warp moves 512 neighbouring bytes at a time. Each warpgroup joins its own rows, with no
// wait for the others.

#define PART_WIDTH (16 / (uint)sizeof(Sum))
// The slots whose loads are in flight together.
#define JOINED_SLOTS GREATER(LESSER(SPARE_REGISTERS * 4 / (SUM_COUNT * (uint)sizeof(Sum)), 8), 1)

INLINE uint index_of_part(uint item, uint i) {
    return (i / PART_WIDTH * 128 * CONSUMERS + item) * PART_WIDTH + i % PART_WIDTH;
}

INLINE Index slot_in_group(Index slot_of_cluster) { return slot_of_cluster * CLUSTER + rank_in_cluster(); }
INLINE Index counter_of(Index number, uint warpgroup) { return slot_in_group(number) * CONSUMERS + warpgroup; }

INLINE __global Sum *slot_of_slice(Job job, Work work, Index slice) {
    return slot_of(job, slot_in_group(work.tile * job.sizes.slices + slice));
}

INLINE void store_part(Job job, Work work, const Sum *sums, uint item) {
    __global Sum *slot = slot_of_slice(job, work, work.slice);
    UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH)
        WRITE_RUN(__global, Sum, slot + index_of_part(item, i), sums + i, PART_WIDTH);
}

// Whether a counter has reached `count`. If it has, resets it for the next launch.
INLINE bool resets_counter_at(__global uint *counter, uint count) {
    uint before;
    asm volatile("atom.acquire.gpu.global.cas.b32 %0, [%1], %2, 0;"
                 : "=r"(before)
                 : "l"(counter), "r"(count)
                 : "memory");
    return before == count;
}

// Adds the parts in their own order, so that the result does not depend on timing. The sums hold one `already`, or
// none.
INLINE void add_parts(Job job, Work work, Sum *sums, uint already, uint parts, uint item) {
    ROLLED for (uint done = 0; done < parts; done += JOINED_SLOTS) {
        if (done == already) continue;
        const __global Sum *first = slot_of_slice(job, work, done);
        UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH) {
            Sum runs[JOINED_SLOTS][PART_WIDTH] = {{ZERO}};
            UNROLL for (uint slot = 0; slot < JOINED_SLOTS; slot++)
                if (slot == 0 || done + slot < parts)
                    READ_RUN(__global, Sum, runs[slot], first + slot * CLUSTER * TILE_ELEMENTS + index_of_part(item, i),
                             PART_WIDTH);
            // Adding these first keeps the chain of roundings short.
            UNROLL for (uint j = PART_WIDTH; j < JOINED_SLOTS * PART_WIDTH; j++)
                runs[0][j % PART_WIDTH] += runs[j / PART_WIDTH][j % PART_WIDTH];
            UNROLL for (uint j = 0; j < PART_WIDTH; j++) sums[i + j] += runs[0][j];
        }
    }
}

// Hands in a warpgroup's part, and returns whether it was the last. `sums` are then whole.
INLINE bool join(Job job, Work work, Sum *sums, uint warpgroup, uint item) {
    const Index counter = counter_of(work.tile, warpgroup);
    const uint parts = job.sizes.slices;
    const bool is_first_item = item % 128 == 0;
    // The first two parts can change places in the sum, so either may stay in its registers.
    const bool stays = JOINED_SLOTS == 1 && work.slice < 2;
    // With more than one wave, the other parts may be done already. This one then need not be stored at all.
    const bool may_be_late = stays && unit_count(job.sizes) > cluster_count();
    const bool is_late =
        may_be_late &&
        any_in_warpgroup(warpgroup, is_first_item && resets_counter_at(job.counters + counter, parts - 1));
    if (!is_late) {
        store_part(job, work, sums, item);
        sync_warpgroup(warpgroup);
        if (!any_in_warpgroup(warpgroup, is_first_item && arrives_last(job, counter, parts))) return false;
    }
    // Only -0 leaves every sum as it is.
    if (!stays)
        UNROLL for (uint i = 0; i < SUM_COUNT; i++) sums[i] = complex_of((Real)-0.0f, (Real)-0.0f);
    add_parts(job, work, sums, stays ? work.slice : parts, parts, item);
    return true;
}
