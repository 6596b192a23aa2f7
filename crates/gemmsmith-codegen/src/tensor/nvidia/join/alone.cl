// ---- The join of a tile with few slices. The warpgroup that arrives last adds all the parts, and stores the tile.

// Beyond this many slices, the join of together.cl is quicker on Hopper.
#define IS_LARGE_TILE (TILE_ELEMENTS * sizeof(Accumulator) > 32 * 1024)
#define MOST_SLICES_JOINED_ALONE (IS_LARGE_TILE ? 3 : 4)

// Adds a tile's parts to `sums` in the order of their slices. It skips part number `already`, which `sums` holds.
// If `sums` holds none, `already` is the number of slices.
INLINE void add_parts(Job job, Work work, Accumulator *sums, uint already, uint item) {
    ROLLED for (uint slice = 0; slice < job.sizes.slices; slice++) {
        if (slice == already) continue;
        const __global Accumulator *slot = slot_of_slice(job, work, slice);
        UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH) {
            Accumulator run[PART_WIDTH];
            READ_RUN(__global, Accumulator, run, slot + index_of_part(item, i), PART_WIDTH);
            UNROLL for (uint j = 0; j < PART_WIDTH; j++) sums[i + j] += run[j];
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
    store_part(job, work, sums, warpgroup, item);
    return any_in_warpgroup(warpgroup, is_first_item && arrives_last(job, counter, job.sizes.slices));
}

// Contributes a warpgroup's part of a tile, which is in `sums`. The warpgroup that contributes last adds all the parts
// up in `sums`, and returns true.
INLINE bool join_alone(Job job, Work work, Accumulator *sums, uint warpgroup, uint item) {
    const Index counter = counter_of(work.tile, warpgroup);
    // Addition commutes, so either of the first two parts can start the sum without being loaded again.
    const bool stays_in_registers = work.slice < 2;
    // With more than one wave, the other parts may be done already. Such a part then need not be stored at all.
    const bool may_skip_store = stays_in_registers && unit_count(job.sizes) > cluster_count();
    const bool skips_store = may_skip_store && others_are_done(job, counter, warpgroup, item);
    if (!skips_store && !stores_last_part(job, work, sums, counter, warpgroup, item)) return false;

    if (!stays_in_registers) {
        UNROLL for (uint i = 0; i < SUM_COUNT; i++) sums[i] = negative_zero();
    }
    add_parts(job, work, sums, stays_in_registers ? work.slice : job.sizes.slices, item);
    return true;
}
