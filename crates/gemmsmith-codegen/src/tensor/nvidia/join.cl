// ---- The parts of a shared tile. A slot holds sums in the order in which work-items do, so that a warp moves 512
// neighbouring bytes at a time. Each warpgroup joins its own rows, with no wait for the others.

#define PART_WIDTH (16 / (uint)sizeof(Sum))
// The slots whose loads are in flight together.
#define JOINED_SLOTS GREATER(LESSER(JOIN_REGISTERS * 4 / (SUM_COUNT * (uint)sizeof(Sum)), 8), 1)

INLINE uint index_of_part(uint item, uint i) {
    return (i / PART_WIDTH * 128 * CONSUMERS + item) * PART_WIDTH + i % PART_WIDTH;
}

// The inverse of place_of.
INLINE uint index_in_slot(uint row, uint column) {
    const uint within = row % 16, real_column = column * COMPONENTS, second = PAIRED_ROWS ? within % 2 : within / 8;
    const uint lane = (PAIRED_ROWS ? within / 2 : within % 8) * 4 + real_column % 8 / 2;
    const uint held = row / 64 % ROW_BLOCKS * BLOCK_SUMS + real_column / 8 * 4 + second * 2 + real_column % 2;
    return index_of_part(row / (64 * ROW_BLOCKS) * 128 + row % 64 / 16 * 32 + lane,
                         COMPONENTS == 2 ? held / 2 : held_at(held));
}

INLINE Index slot_in_group(Index slot_of_cluster) { return slot_of_cluster * CLUSTER + rank_in_cluster(); }

INLINE void store_part(Job job, Work work, const Sum *sums, uint item) {
    __global Sum *slot = slot_of(job, slot_in_group(own_slot(job.sizes, work)));
    UNROLL for (uint i = 0; i < SUM_COUNT; i += PART_WIDTH)
        WRITE_RUN(__global, Sum, slot + index_of_part(item, i), sums + i, PART_WIDTH);
}

// If so, the counter is set to 0 again.
INLINE bool others_have_arrived(Job job, Index counter, uint parts) {
    uint before;
    asm volatile("atom.acquire.gpu.global.cas.b32 %0, [%1], %2, 0;"
                 : "=r"(before)
                 : "l"((__global uint *)job.workspace + counter), "r"(parts - 1)
                 : "memory");
    return before == parts - 1;
}

// Adds the parts in their own order, so that the result does not depend on timing. The sums hold one `already`, or
// none.
INLINE void add_parts(Job job, Work work, Sum *sums, uint already, uint parts, uint item) {
    ROLLED for (uint done = 0; done < parts; done += JOINED_SLOTS) {
        if (done == already) continue;
        const __global Sum *first = slot_of(job, slot_in_group(first_slot(job.sizes, work) + done));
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

// Hands in a warpgroup's part, and returns whether it was the last. `sums` are then whole. A part that `is_stored` is
// in its slot alone.
INLINE bool join(Job job, Work work, Sum *sums, bool is_stored, uint warpgroup, uint item) {
    const Index counter = slot_in_group(work.tile - job.sizes.whole_tiles) * CONSUMERS + warpgroup;
    const uint parts = parts_of(job.sizes, work), own = own_slot(job.sizes, work) - first_slot(job.sizes, work);
    // The first two parts can change places in the sum, so either may stay in its registers.
    const bool stays = JOINED_SLOTS == 1 && own < 2 && !is_stored, is_first_item = item % 128 == 0;
    // Helpers are done early, so a leader often need not store its part at all.
    const bool may_be_late = stays && job.sizes.helpers > 0 && is_leader(job.sizes);
    if (!(may_be_late && any_in_warpgroup(warpgroup, is_first_item && others_have_arrived(job, counter, parts)))) {
        if (!is_stored) store_part(job, work, sums, item);
        sync_warpgroup(warpgroup);
        if (!any_in_warpgroup(warpgroup, is_first_item && arrives_last(job, counter, parts))) return false;
    }
    // Only -0 leaves every sum as it is.
    if (!stays)
        UNROLL for (uint i = 0; i < SUM_COUNT; i++) sums[i] = complex_of((Real)-0.0f, (Real)-0.0f);
    add_parts(job, work, sums, stays ? own : parts, parts, item);
    return true;
}
