// ---- The kernel. Each work-item computes a micro tile of A_MICRO by B_MICRO sums.

#define MICRO_SUMS (A_MICRO * B_MICRO)

// The work-item's place along A and along B.
INLINE uint2 lanes_of(uint item) {
    const uint width = ITEMS_ALONG_B ? B_LANES : A_LANES;
#if WARP_WIDTH
    // A compact warp reads few distinct words of either local tile.
    const uint warp = item / 32;
    const uint lane = item % 32;
    const uint warps = width / WARP_WIDTH;
    const uint2 place =
        pair(warp % warps * WARP_WIDTH + lane % WARP_WIDTH, warp / warps * (32 / WARP_WIDTH) + lane / WARP_WIDTH);
#else
    const uint2 place = pair(item % width, item / width);
#endif
    return ITEMS_ALONG_B ? pair(place.y, place.x) : place;
}

// The (line, along) in the tile of a work-item's sum.
#define PLACE(i) (pair(b_row(lanes.y, (i) / A_MICRO), a_row(lanes.x, (i) % A_MICRO)))
// A large micro tile is stored in pieces, or reading C would need the most registers. If any part of a kernel is short
// of them, NVIDIA's compiler stops avoiding conflicts between their banks in all of it.
#define STORED_AT_ONCE (A_MICRO * (MICRO_SUMS * COMPONENTS <= 32 ? B_MICRO : B_MICRO % 2 == 0 ? 2 : 1))

// Sends a micro tile to C, or to its group's slot if its sums are partial.
INLINE void store_micro_tile(Accumulator *sums, Job job, Work work, Tile tile, uint2 lanes, Index steps) {
    // This parts the loop's registers from those that vector stores dictate, which would share banks with the operands.
    UNROLL for (uint i = 0; i < MICRO_SUMS; i++) sums[i] += ZERO;
    const Output output = output_of(job, tile);
#if ATOMIC_REDUCTION
    UNROLL for (uint i = 0; i < MICRO_SUMS; i++)
        if (steps > 0) add_atomically(output, PLACE(i).x, PLACE(i).y, sums[i]);
#else
    if (IS_SPLIT(job.sizes)) {
        __global Accumulator *slot = slot_of_work(job, work);
        STORE_PARTIALS(slot, sums, MICRO_SUMS, A_RUN, PLACE);
    } else {
#define PLACE_PAST_FIRST(i) PLACE(first + (i))
        UNROLL for (uint first = 0; first < MICRO_SUMS; first += STORED_AT_ONCE)
            FINISH(output, sums + first, STORED_AT_ONCE, A_RUN, PLACE_PAST_FIRST, is_whole(output, A_RUN));
    }
#endif
}

#if RESIDENT_GROUPS
CAPPED_KERNEL(GROUP, RESIDENT_GROUPS)
#else
KERNEL(GROUP)
#endif
void multiply(ARGUMENTS) {
    SHARED Accumulator a_tiles[BUFFERS][DEPTH * A_PITCH] __attribute__((aligned(4 * sizeof(Accumulator))));
    SHARED Accumulator b_tiles[BUFFERS][DEPTH * B_PITCH] __attribute__((aligned(4 * sizeof(Accumulator))));
#if ATOMIC_REDUCTION
    const Job given = JOB;
    const Job job = job_of_slice(given);
#else
    const Job job = JOB;
#endif
    const uint item = get_local_id(0) % GROUP;
    const uint2 lanes = lanes_of(item);
    const Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    const Problem problem = problem_of(job, tile.batch);
    const Feed feed = {
        job.sizes, work, problem.k, a_open(job, problem, tile, item), b_open(job, problem, tile, item), a_tiles,
        b_tiles,   item, lanes,
    };
    // `job_of_slice` may have given all of k to the first slice.
    const bool is_idle = problem.k == 0 || (ATOMIC_REDUCTION && work.slice >= job.sizes.slices);
    const Index steps = is_idle ? 0 : work.steps;

    Accumulator sums[MICRO_SUMS] = {ZERO};
    multiply_steps(sums, &feed, steps);
    store_micro_tile(sums, job, work, tile, lanes, steps);
#if FUSED_REDUCTION
    SHARED uint is_last;
    reduce_if_last(job, work, tile, &is_last);
#endif
}
