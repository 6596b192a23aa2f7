// ---- The kernel. Each work-item computes a micro tile of A_MICRO by B_MICRO sums.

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

MAIN_KERNEL void multiply(ARGUMENTS) {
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
    follow_earlier_kernels();
    if (wanted_products(job) == 0) return;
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
    store_micro_tile(sums, job, &feed, tile, steps);
#if FUSED_REDUCTION
    SHARED uint is_last;
    reduce_if_last(job, work, tile, &is_last);
#endif
}
