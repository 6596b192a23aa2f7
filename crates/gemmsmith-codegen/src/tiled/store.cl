// ---- The way of a work-item's micro tile to C. In this family the lines of C are always the tile's columns.

#define MICRO_SUMS (A_MICRO * B_MICRO)

// The (line, along) in the tile of a work-item's sum.
#define PLACE(i) (pair(b_row(feed->lanes.y, (i) / A_MICRO), a_row(feed->lanes.x, (i) % A_MICRO)))
// A large micro tile is stored in pieces, or reading C would need the most registers. If any part of a kernel is short
// of them, NVIDIA's compiler stops avoiding conflicts between their banks in all of it.
#define STORED_AT_ONCE (A_MICRO * (MICRO_SUMS * COMPONENTS <= 32 ? B_MICRO : B_MICRO % 2 == 0 ? 2 : 1))

INLINE void store_from_registers(Accumulator *sums, Output output, const Feed *feed, bool whole) {
#define PLACE_PAST_FIRST(i) PLACE(first + (i))
    UNROLL for (uint first = 0; first < MICRO_SUMS; first += STORED_AT_ONCE)
        FINISH(output, sums + first, STORED_AT_ONCE, A_RUN, PLACE_PAST_FIRST, whole);
}

// A's local tiles are free by now, and have room for BUFFERS * DEPTH columns of sums.
#define CAN_PASS(columns) \
    (B_MICRO % (columns) == 0 && (columns) * B_LANES <= BUFFERS * DEPTH && (columns) * A_MICRO * COMPONENTS <= 20)
// The columns of each micro tile that go through them in one pass.
#define PASS_COLUMNS (CAN_PASS(4) ? 4 : CAN_PASS(2) ? 2 : 1)
#define PASS_SUMS (PASS_COLUMNS * A_MICRO)
#define STORES_THROUGH_LOCAL (IS_GENERAL && B_LANES <= BUFFERS * DEPTH)

#if STORES_THROUGH_LOCAL
// A work-item's runs are of no use where C's lines are not aligned: a warp would touch each sector of memory once for
// each element of a run. Here the sums change hands, so that neighbouring work-items store neighbouring elements.
INLINE void store_through_local(const Accumulator *sums, Output output, const Feed *feed) {
    __local Accumulator *scratch = feed->a_tiles[0];
    ROLLED for (uint pass = 0; pass < B_MICRO / PASS_COLUMNS; pass++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (uint i = 0; i < MICRO_SUMS; i += A_RUN) {
            const uint line = i / A_MICRO % PASS_COLUMNS * B_LANES + feed->lanes.y;
            if (i / PASS_SUMS == pass)
                WRITE_RUN(__local, Accumulator, scratch + (line * A_PITCH + PLACE(i).y), sums + i, A_RUN);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        Accumulator own[PASS_SUMS];
        uint2 places[PASS_SUMS];
        UNROLL for (uint i = 0; i < PASS_SUMS; i++) {
            const uint2 in_scratch = place_in_order(false, feed->item + i * GROUP);
            const uint column = b_row(in_scratch.x % B_LANES, pass * PASS_COLUMNS + in_scratch.x / B_LANES);
            own[i] = scratch[in_scratch.x * A_PITCH + in_scratch.y];
            places[i] = pair(column, in_scratch.y);
        }
#define PLACE_OF_OWN(i) places[i]
        FINISH(output, own, PASS_SUMS, 1, PLACE_OF_OWN, false);
    }
}
#endif

INLINE void store_whole_sums(Accumulator *sums, Output output, const Feed *feed) {
#if STORES_THROUGH_LOCAL
    // Beside the largest micro tiles, there are not the registers for every epilogue to be unrolled.
    if (MICRO_SUMS * COMPONENTS <= 64 && is_whole(output, A_RUN) && !needs_rolled_epilogue(output)) {
        store_from_registers(sums, as_whole(output), feed, true);
    } else {
        store_through_local(sums, output, feed);
    }
#else
    store_from_registers(sums, output, feed, is_whole(output, A_RUN));
#endif
}

// Sends a micro tile to C, or to its group's slot if its sums are partial. All of the group calls this.
INLINE void store_micro_tile(Accumulator *sums, Job job, const Feed *feed, Tile tile, Index steps) {
    // This parts the loop's registers from those that vector stores dictate, which would share banks with the operands.
    UNROLL for (uint i = 0; i < MICRO_SUMS; i++) sums[i] += ZERO;
    const Output output = output_of(job, tile);
#if ATOMIC_REDUCTION
    UNROLL for (uint i = 0; i < MICRO_SUMS; i++)
        if (steps > 0) add_atomically(output, PLACE(i).x, PLACE(i).y, sums[i]);
#else
    if (IS_SPLIT(job.sizes)) {
        __global Accumulator *slot = slot_of_work(job, feed->work);
        STORE_PARTIALS(slot, sums, MICRO_SUMS, A_RUN, PLACE);
    } else {
        store_whole_sums(sums, output, feed);
    }
#endif
}
