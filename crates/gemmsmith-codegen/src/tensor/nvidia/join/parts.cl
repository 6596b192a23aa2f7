// ---- Where a tile's k is cut into slices, each slice gives partial sums: its part of the tile. A part has a slot of
// workspace, which holds sums in the order in which work-items do, so that a warp moves 512 neighbouring bytes at a time.
// Each warpgroup joins its own rows, with no wait for the other warpgroups.
//
// Parts are added in an order that depends only on the number of slices. So neither timing nor the tile's shape changes a bit.

#define PART_WIDTH (16 / (uint)sizeof(Accumulator))

// A sum of parts starts from -0, because adding to +0 would turn a part of -0 into +0.
INLINE Accumulator negative_zero(void) { return complex_of((Real)-0.0f, (Real)-0.0f); }

INLINE uint index_of_part(uint item, uint i) {
    return (i / PART_WIDTH * 128 * CONSUMERS + item) * PART_WIDTH + i % PART_WIDTH;
}

INLINE Index slot_in_group(Index slot_of_cluster) { return slot_of_cluster * CLUSTER + rank_in_cluster(); }
INLINE Index counter_of(Index number, uint warpgroup) { return slot_in_group(number) * CONSUMERS + warpgroup; }

INLINE __global Accumulator *slot_of_slice(Job job, Work work, Index slice) {
    return slot_of(job, slot_in_group(work.tile * job.sizes.slices + slice));
}

// Returns once the whole warpgroup has stored its part.
INLINE void store_part(Job job, Work work, const Accumulator *sums, uint warpgroup, uint item) {
    __global Accumulator *slot = slot_of_slice(job, work, work.slice);
    UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH)
        WRITE_RUN(__global, Accumulator, slot + index_of_part(item, i), sums + i, PART_WIDTH);
    sync_warpgroup(warpgroup);
}
