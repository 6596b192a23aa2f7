// ---- Split k. Each group leaves a tile of partial sums in a slot of the workspace, laid out as C is.

#define IS_SPLIT(sizes) (SEPARATE_REDUCTION || (FUSED_REDUCTION && (sizes).slices > 1))

// The counterpart of FINISH, for a program whose C is always the same way round.
#define STORE_PARTIALS(slot, sums, count, width, place) \
    do { \
        UNROLL for (uint i = 0; i < (count); i += (width)) \
            WRITE_RUN(__global, Accumulator, (slot) + (place(i).x * TILE_LENGTH(C_TRANSPOSED) + place(i).y), \
                      (sums) + i, width); \
    } while (0)

INLINE __global Accumulator *slot_of_work(Job job, Work work) {
    return slot_of(job, work.tile * job.sizes.slices + work.slice);
}

// Sends one sum to its group's slot if it is partial, and else to C.
INLINE void deliver(Job job, Work work, Output output, uint row, uint column, Accumulator sum) {
    const uint2 place = place_in_c(output.is_transposed, row, column);
    if (IS_SPLIT(job.sizes)) slot_of_work(job, work)[place.x * TILE_LENGTH(output.is_transposed) + place.y] = sum;
    else finish(output, place.x, place.y, sum);
}

#if SEPARATE_REDUCTION || FUSED_REDUCTION
#define REDUCERS (SEPARATE_REDUCTION ? DIVIDE_UP(TILE_ELEMENTS, 4 * HELPER_GROUP) * HELPER_GROUP : GROUP)
#ifdef C_TRANSPOSED
#define HAS_LINES_OF_FOURS (TILE_LENGTH(C_TRANSPOSED) % 4 == 0)
#else
#define HAS_LINES_OF_FOURS (A_TILE % 4 == 0 && B_TILE % 4 == 0)
#endif
#define REDUCE_WIDTH (HAS_LINES_OF_FOURS && TILE_ELEMENTS >= 4 * REDUCERS ? 4 : 1)
// Runs and slots in flight for each work-item: the loop is bound by latency.
#define REDUCE_RUNS LESSER(DIVIDE_UP(TILE_ELEMENTS, REDUCE_WIDTH *REDUCERS), 4 / COMPONENTS)
#define REDUCE_COUNT (REDUCE_RUNS * REDUCE_WIDTH)
#define REDUCE_ROOM 32  // real values
#define REDUCE_SLOTS \
    (REDUCE_COUNT * COMPONENTS * 4 > REDUCE_ROOM ? 2 : REDUCE_COUNT * COMPONENTS * 8 > REDUCE_ROOM ? 4 : 8)

// Adds up a reducer's elements of `slots` neighbouring slots, and sends them through the epilogue to C.
INLINE void reduce_tile(Job job, Tile tile, Index first_slot, uint slots, uint reducer) {
    const Output output = output_of(job, tile);
    const uint end = output.lines * TILE_LENGTH(output.is_transposed);
    ROLLED for (uint first = reducer * REDUCE_WIDTH; first < end; first += REDUCE_COUNT * REDUCERS) {
#define REDUCE_AT(i) (first + (i) / REDUCE_WIDTH * REDUCE_WIDTH * REDUCERS + (i) % REDUCE_WIDTH)
#define REDUCE_PLACE(i) place_in_order(output.is_transposed, REDUCE_AT(i))
        Accumulator sums[REDUCE_COUNT] = {ZERO};
        ROLLED for (uint done = 0; done < slots; done += REDUCE_SLOTS) {
            Accumulator parts[REDUCE_SLOTS][REDUCE_COUNT] = {{ZERO}};
            UNROLL for (uint slot = 0; slot < REDUCE_SLOTS; slot++)
                UNROLL for (uint i = 0; i < REDUCE_COUNT; i += REDUCE_WIDTH)
                    if (done + slot < slots && REDUCE_AT(i) < end)
                        READ_RUN(__global, Accumulator, parts[slot] + i,
                                 slot_of(job, first_slot + done + slot) + REDUCE_AT(i), REDUCE_WIDTH);
            ADD_IN_ORDER(sums, parts, REDUCE_SLOTS, REDUCE_COUNT);
        }
        bool whole = IS_ALIGNED(output.origin, output.leading, REDUCE_WIDTH);
        UNROLL for (uint i = 0; i < REDUCE_COUNT; i += REDUCE_WIDTH)
            whole &= exists_whole(output, REDUCE_PLACE(i).x, REDUCE_PLACE(i).y, REDUCE_WIDTH);
        FINISH(output, sums, REDUCE_COUNT, REDUCE_WIDTH, REDUCE_PLACE, whole);
    }
}
#endif

#if SEPARATE_REDUCTION
KERNEL(HELPER_GROUP) void reduce(ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    const Index number = get_global_id(0) / REDUCERS;
    reduce_tile(job, locate(job.sizes, number), number * job.sizes.slices, job.sizes.slices,
                get_global_id(0) % REDUCERS);
}
#endif

#if FUSED_REDUCTION
// All of the group calls this once it has delivered its sums.
INLINE void reduce_if_last(Job job, Work work, Tile tile, __local uint *is_last) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) *is_last = job.sizes.slices > 1 && arrives_last(job, work.tile, job.sizes.slices);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (*is_last) reduce_tile(job, tile, work.tile * job.sizes.slices, job.sizes.slices, get_local_id(0));
}
#endif
