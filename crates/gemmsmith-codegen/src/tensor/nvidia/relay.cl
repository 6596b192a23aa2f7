// ---- A unit that two groups share. One does its first steps and leaves the running sums in its slot. The next group goes
// on from those, so the sums have the very bits that one group would have given them.
//
// For a relay, a group waits only for the group before it, which hands its sums on before it waits itself.
// NVIDIA's GPUs start groups in order, so that group is running or done, however few of them fit at once. CUB's scans
// rest on the same order.

#define RELAY_WIDTH (16 / (uint)sizeof(Real))
#define HELD_COUNT (ROW_BLOCKS * BLOCK_SUMS)

// The slots and the counters of the relay follow those of the slices.
INLINE __global Real *relay_slot(Job job, Index giver, uint item) {
    const Index slice_slots = job.sizes.slices > 1 ? unit_count(job.sizes) : 0;
    return (__global Real *)slot_of(job, slot_in_group(slice_slots + giver)) + item * RELAY_WIDTH;
}

INLINE __global uint *relay_flag(Job job, Index giver, uint warpgroup) {
    const Index tile_counters = job.sizes.slices > 1 ? job.sizes.tile_count : 0;
    return job.counters + counter_of(tile_counters + giver, warpgroup);
}

INLINE void hand_on(Job job, Real sums[ROW_BLOCKS][BLOCK_SUMS], uint warpgroup, uint item) {
    __global Real *slot = relay_slot(job, cluster_id(), item);
    UNROLL for (uint i = 0; i < HELD_COUNT; i += RELAY_WIDTH)
        WRITE_RUN(__global, Real, slot + i * 128 * CONSUMERS, sums[i / BLOCK_SUMS] + i % BLOCK_SUMS, RELAY_WIDTH);
    sync_warpgroup(warpgroup);
    if (item % 128 == 0)
        asm volatile("st.release.gpu.global.u32 [%0], 1;" : : "l"(relay_flag(job, cluster_id(), warpgroup)) : "memory");
    sync_warp();
}

// Waits for the sums that the group before has handed on, and starts from them. Scaled parts add them in afterwards.
INLINE void take_over(Job job, Real sums[ROW_BLOCKS][BLOCK_SUMS], uint warpgroup, uint item) {
    __global uint *flag = relay_flag(job, cluster_id() - 1, warpgroup);
    while (!any_in_warpgroup(warpgroup, item % 128 == 0 && resets_counter_at(flag, 1))) {
    }
    const __global Real *slot = relay_slot(job, cluster_id() - 1, item);
    UNROLL for (uint i = 0; i < HELD_COUNT; i += RELAY_WIDTH) {
        Real run[RELAY_WIDTH];
        Real *own = sums[i / BLOCK_SUMS] + i % BLOCK_SUMS;
        READ_RUN(__global, Real, run, slot + i * 128 * CONSUMERS, RELAY_WIDTH);
        UNROLL for (uint j = 0; j < RELAY_WIDTH; j++) own[j] = HALVES ? own[j] + run[j] : run[j];
    }
}
