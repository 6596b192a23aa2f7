// ---- The join of a tile with many slices. One compute unit would take microseconds to load all the parts, so several of
// the tile's groups each join and store a share of it. A share is one or more portions, each of some neighbouring columns.

// A portion takes 16 or 8 of each work-item's real sums where it can, and otherwise 4. There should be at least four
// portions, each within one block of rows. A limit of 64 bytes leaves registers for the loads of four slots.
#define FITS_PORTION(reals) \
    (4 * (reals) <= ROW_BLOCKS * BLOCK_SUMS && (reals) * sizeof(Real) <= 64 && BLOCK_SUMS % (reals) == 0)
#define PORTION_REALS (FITS_PORTION(16) ? 16 : FITS_PORTION(8) ? 8 : 4)
#define PORTION_SUMS (PORTION_REALS / COMPONENTS)
#define PORTIONS (SUM_COUNT / PORTION_SUMS)

// Parts are added in fours, which keeps the chain of roundings short. With up to four slices, that is the order
// of alone.cl too.
#define SLOTS_IN_SUM 4
STATIC_ASSERT(both_joins_add_in_the_same_order, MOST_SLICES_JOINED_ALONE <= SLOTS_IN_SUM);
// The slots whose loads are in flight together fill 64 registers.
#define SLOTS_IN_FLIGHT (256 / (PORTION_REALS * (uint)sizeof(Real)))

// Adds up all the parts of the portion that starts at sum number `first`.
INLINE void add_portion(Job job, Work work, Accumulator sums[PORTION_SUMS], uint first, uint item) {
    const uint slices = job.sizes.slices;
    UNROLL for (uint i = 0; i < PORTION_SUMS; i++) sums[i] = negative_zero();
    ROLLED for (uint done = 0; done < slices; done += SLOTS_IN_FLIGHT) {
        const __global Accumulator *from = slot_of_slice(job, work, done) + index_of_part(item, first);
        Accumulator parts[SLOTS_IN_FLIGHT][PORTION_SUMS];
        UNROLL for (uint slot = 0; slot < SLOTS_IN_FLIGHT; slot++) {
            UNROLL for (uint i = 0; i < PORTION_SUMS; i++) parts[slot][i] = negative_zero();
            UNROLL for (uint i = 0; i < PORTION_SUMS; i += PART_WIDTH)
                if (done + slot < slices)
                    READ_RUN(__global, Accumulator, parts[slot] + i,
                             from + slot * CLUSTER * TILE_ELEMENTS + index_of_part(0, i), PART_WIDTH);
        }
        UNROLL for (uint slot = 0; slot < SLOTS_IN_FLIGHT; slot += SLOTS_IN_SUM)
            ADD_IN_ORDER(sums, parts + slot, SLOTS_IN_SUM, PORTION_SUMS);
    }
}

// Adds up a portion, and stores it. A Gram matrix has it in two places.
INLINE void join_portion(Job job, Work work, Tile tile, uint portion, ThreadCoords coords, uint item) {
    const ThreadCoords origin = {0, 0, 0};
    const uint2 corner = row_and_column(origin, portion * PORTION_SUMS);
    if (corner.y >= tile.b_count) return;
    Accumulator sums[PORTION_SUMS];
    add_portion(job, work, sums, portion * PORTION_SUMS, item);
    ROLLED for (int image = job.sizes.is_mirrored; image >= 0; image--) {
        const Output output = image ? mirrored_output_of(job, tile) : output_of(job, tile);
        Accumulator results[PORTION_SUMS];
        UNROLL for (uint i = 0; i < PORTION_SUMS; i++) results[i] = sums[i];
#define IN_PORTION(i) (corner + row_and_column(coords, i))
#define PLACE_IN_PORTION(i) place_in_c(output.is_transposed, IN_PORTION(i).x, IN_PORTION(i).y)
        FINISH(output, results, PORTION_SUMS, 1, PLACE_IN_PORTION, false);
    }
}

// Contributes a warpgroup's part of a tile, and then joins and stores the shares that fall to it. Its first work-item
// learns which those are, and tells the others through `mailbox`.
INLINE void join_together(Job job, Work work, Tile tile, const Accumulator *sums, bool may_wait, __local uint *mailbox,
                          ThreadCoords coords, uint warpgroup, uint item) {
    const uint slices = job.sizes.slices;
    const uint share_count = min(slices, (uint)LESSER(PORTIONS, MOST_SHARES));
    store_part(job, work, sums, warpgroup, item);
    if (item % 128 == 0) {
        const uint own = work.slice < share_count ? 1 << work.slice : 0;
        *mailbox = arrive_for_shares(job.counters + counter_of(work.tile, warpgroup), slices, own, may_wait);
    }
    sync_warp();
    sync_warpgroup(warpgroup);

    const uint shares = uniform(*mailbox);
    ROLLED for (uint share = 0; shares >> share != 0; share++) {
        if ((shares >> share & 1) == 0) continue;
        ROLLED for (uint portion = share; portion < PORTIONS; portion += share_count)
            join_portion(job, work, tile, portion, fresh(coords), item);
    }
}
