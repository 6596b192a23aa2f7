// ---- Adding up the partial sums of a tile whose k is cut into slices. A slot of workspace holds sums in the order in
// which work-items do, so that a warp moves 512 neighbouring bytes at a time. Each warpgroup joins its own rows, with no
// wait for the others.

#define PART_WIDTH (16 / (uint)sizeof(Accumulator))
// The slots whose loads are in flight together.
#define JOINED_SLOTS GREATER(LESSER(SPARE_REGISTERS * 4 / (SUM_COUNT * (uint)sizeof(Accumulator)), 8), 1)

INLINE uint index_of_part(uint item, uint i) {
    return (i / PART_WIDTH * 128 * CONSUMERS + item) * PART_WIDTH + i % PART_WIDTH;
}

INLINE Index slot_in_group(Index slot_of_cluster) { return slot_of_cluster * CLUSTER + rank_in_cluster(); }
INLINE Index counter_of(Index number, uint warpgroup) { return slot_in_group(number) * CONSUMERS + warpgroup; }

INLINE __global Accumulator *slot_of_slice(Job job, Work work, Index slice) {
    return slot_of(job, slot_in_group(work.tile * job.sizes.slices + slice));
}

INLINE void store_part(Job job, Work work, const Accumulator *sums, uint item) {
    __global Accumulator *slot = slot_of_slice(job, work, work.slice);
    UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH)
        WRITE_RUN(__global, Accumulator, slot + index_of_part(item, i), sums + i, PART_WIDTH);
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

// Adds a tile's parts to `sums` in the order of their slices, so that the result does not depend on timing. It skips
// part number `already`, which `sums` holds.
INLINE void add_parts(Job job, Work work, Accumulator *sums, uint already, uint parts, uint item) {
    ROLLED for (uint done = 0; done < parts; done += JOINED_SLOTS) {
        if (done == already) continue;
        const __global Accumulator *first = slot_of_slice(job, work, done);
        UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH) {
            Accumulator runs[JOINED_SLOTS][PART_WIDTH] = {{ZERO}};
            UNROLL for (uint slot = 0; slot < JOINED_SLOTS; slot++)
                if (slot == 0 || done + slot < parts)
                    READ_RUN(__global, Accumulator, runs[slot],
                             first + slot * CLUSTER * TILE_ELEMENTS + index_of_part(item, i), PART_WIDTH);
            ADD_IN_ORDER(sums + i, runs, JOINED_SLOTS, PART_WIDTH);
        }
    }
}

// Whether every other group has stored its part of the tile already. If they have, resets the tile's counter for the next
// launch. The whole warpgroup gets the same answer.
INLINE bool others_are_done(Job job, Index counter, uint warpgroup, uint item) {
    const bool is_first_item = item % 128 == 0;
    const uint others = job.sizes.slices - 1;
    return any_in_warpgroup(warpgroup, is_first_item && resets_counter_at(job.counters + counter, others));
}

// Stores the warpgroup's part and counts it. Returns whether it was the last part of the tile.
INLINE bool stores_last_part(Job job, Work work, const Accumulator *sums, Index counter, uint warpgroup, uint item) {
    const bool is_first_item = item % 128 == 0;
    store_part(job, work, sums, item);
    sync_warpgroup(warpgroup);
    return any_in_warpgroup(warpgroup, is_first_item && arrives_last(job, counter, job.sizes.slices));
}

// Contributes a warpgroup's part of a tile, which is in `sums`. The warpgroup that contributes last adds all the parts
// up in `sums`, and returns true.
INLINE bool join(Job job, Work work, Accumulator *sums, uint warpgroup, uint item) {
    const Index counter = counter_of(work.tile, warpgroup);
    const uint parts = job.sizes.slices;
    // Addition commutes, so either of the first two parts can start the sum without being loaded again.
    const bool stays_in_registers = JOINED_SLOTS == 1 && work.slice < 2;
    // With more than one wave, the other parts may be done already. Such a part then need not be stored at all.
    const bool may_skip_store = stays_in_registers && unit_count(job.sizes) > cluster_count();
    const bool skips_store = may_skip_store && others_are_done(job, counter, warpgroup, item);
    if (!skips_store && !stores_last_part(job, work, sums, counter, warpgroup, item)) return false;

    if (!stays_in_registers) {
        // The sum starts from -0, because adding to +0 would turn a part of -0 into +0.
        UNROLL for (uint i = 0; i < SUM_COUNT; i++) sums[i] = complex_of((Real)-0.0f, (Real)-0.0f);
    }
    const uint part_in_registers = stays_in_registers ? work.slice : parts;
    add_parts(job, work, sums, part_in_registers, parts, item);
    return true;
}
