// ---- The main loop.

#if A_FIRST
#define IN_ORDER(for_a, for_b) \
    for_a; \
    for_b
#else
#define IN_ORDER(for_a, for_b) \
    for_b; \
    for_a
#endif

#if UNROLL_DEPTH
#define OVER_DEPTH UNROLL
#else
#define OVER_DEPTH
#endif
// Beside a pipelined loop the plain one runs seldom, and need not double the code.
#if PIPELINED && UNROLL_DEPTH && UNROLL_LOOPS
#define OVER_LEFT_DEPTH UNROLL_BY_4
#else
#define OVER_LEFT_DEPTH OVER_DEPTH
#endif

#if USE_MAD && COMPONENTS == 1 && !IS_INTEGER
#define MULTIPLY_ADD mad
#else
#define MULTIPLY_ADD multiply_add
#endif

// The work-item's place along A and along B.
INLINE uint2 lanes_of(uint item) {
    const uint width = ITEMS_ALONG_B ? B_LANES : A_LANES;
#if WARP_WIDTH
    // A compact warp reads few distinct words of either local tile.
    const uint warp = item / 32, lane = item % 32, warps = width / WARP_WIDTH;
    const uint2 place =
        pair(warp % warps * WARP_WIDTH + lane % WARP_WIDTH, warp / warps * (32 / WARP_WIDTH) + lane / WARP_WIDTH);
#else
    const uint2 place = pair(item % width, item / width);
#endif
    return ITEMS_ALONG_B ? pair(place.y, place.x) : place;
}

// The first value of k in a group's step.
INLINE Index start_of(Sizes sizes, Share share, Index step) {
    if (STAGGER) step = (step + share.tile) % share.steps;
    return (INTERLEAVED_SLICES ? share.slice + step * sizes.slices : share.first_step + step) * DEPTH;
}

INLINE void accumulate(Sum *sums, const Sum *left, const Sum *right) {
    const uint inner_count = A_FIRST ? B_MICRO : A_MICRO;
    UNROLL for (uint outer = 0; outer < A_MICRO * B_MICRO / inner_count; outer++)
        UNROLL for (uint inner = 0; inner < inner_count; inner++) {
            // Going to and fro lets each multiply-add reuse an operand of the one before.
            const uint snake = outer % 2 ? inner_count - 1 - inner : inner;
            const uint i = A_FIRST ? outer : snake, j = A_FIRST ? snake : outer;
            Sum *sum = sums + j * A_MICRO + i;
            *sum = MULTIPLY_ADD(left[i], right[j], *sum);
        }
}

#define FETCH(step, plain) \
    do { \
        const Index start = start_of(job.sizes, share, step); \
        IN_ORDER(a_fetch(a_held, &a_reader, start, problem.k, item, plain), \
                 b_fetch(b_held, &b_reader, start, problem.k, item, plain)); \
    } while (0)
#define STASH(buffer) \
    do { \
        IN_ORDER(a_stash(a_tiles[buffer], a_held, item), b_stash(b_tiles[buffer], b_held, item)); \
    } while (0)
#define SEND(buffer, step, plain) \
    do { \
        const Index start = start_of(job.sizes, share, step); \
        IN_ORDER(a_send(a_tiles[buffer], &a_reader, start, problem.k, plain), \
                 b_send(b_tiles[buffer], &b_reader, start, problem.k, plain)); \
    } while (0)
#define READ(set, buffer, p) \
    do { \
        IN_ORDER(a_read(left[set], a_tiles[buffer], lanes.x, p), b_read(right[set], b_tiles[buffer], lanes.y, p)); \
    } while (0)
// Registers run one value of k ahead, so a step's barrier can come before its last multiply, and hide behind it.
#define ALL_BUT_LAST_MULTIPLY(buffer) \
    do { \
        OVER_DEPTH for (uint p = 0; p < DEPTH - 2; p += 2) { \
            READ(1, buffer, p + 1); \
            accumulate(sums, left[0], right[0]); \
            READ(0, buffer, p + 2); \
            accumulate(sums, left[1], right[1]); \
        } \
        READ(1, buffer, DEPTH - 1); \
        accumulate(sums, left[0], right[0]); \
    } while (0)
#define PLACE(i) (pair(b_row(lanes.y, (i) / A_MICRO), a_row(lanes.x, (i) % A_MICRO)))
// A large micro tile is stored in pieces, or reading C would need the most registers. If any part of a kernel is short
// of them, NVIDIA's compiler stops avoiding conflicts between their banks in all of it.
#define STORED_AT_ONCE (A_MICRO * (A_MICRO * B_MICRO * COMPONENTS <= 32 ? B_MICRO : B_MICRO % 2 == 0 ? 2 : 1))

#if RESIDENT_GROUPS
CAPPED_KERNEL(GROUP, RESIDENT_GROUPS)
#else
KERNEL(GROUP)
#endif
void multiply(ARGUMENTS) {
    SHARED Sum a_tiles[BUFFERS][DEPTH * A_PITCH] __attribute__((aligned(4 * sizeof(Sum))));
    SHARED Sum b_tiles[BUFFERS][DEPTH * B_PITCH] __attribute__((aligned(4 * sizeof(Sum))));
#if ATOMIC_REDUCTION
    const Job given = JOB, job = job_of_slice(given);
#else
    const Job job = JOB;
#endif
    const uint item = get_local_id(0) % GROUP;
    const uint2 lanes = lanes_of(item);
    const Share share = share_of_group(job.sizes);
    const Tile tile = locate(job.sizes, share.tile);
    const Problem problem = problem_of(job, tile.batch);
    const a_Reader a_reader = a_open(job, problem, tile, item);
    const b_Reader b_reader = b_open(job, problem, tile, item);
    const Index steps = problem.k == 0 || (ATOMIC_REDUCTION && share.slice >= job.sizes.slices) ? 0 : share.steps;

    Sum left[2][A_MICRO], right[2][B_MICRO], sums[B_MICRO * A_MICRO] = {ZERO};
#if ASYNCHRONOUS
    // Only the last step can pass k. It goes first, so that the main loop needs no bounds on k.
    ROLLED for (uint turn = 0; turn < BUFFERS; turn++) {
        if (turn < steps) SEND(turn, turn == 0 ? steps - 1 : turn - 1, false);
        close_copies();
    }
    AWAIT_COPIES(BUFFERS - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    READ(0, 0, 0);
    ROLLED for (Index turn = 0; turn < steps; turn++) {
        ALL_BUT_LAST_MULTIPLY(turn % BUFFERS);
        AWAIT_COPIES(BUFFERS - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (turn + BUFFERS < steps) SEND(turn % BUFFERS, turn + BUFFERS - 1, true);
        close_copies();
        READ(0, (turn + 1) % BUFFERS, 0);
        accumulate(sums, left[1], right[1]);
    }
#else
    a_Held a_held[A_HELD];
    b_Held b_held[B_HELD];
    Index step = 0;
#if PIPELINED
    // No registers are left for bounds: steps that need them are left to the loop below.
    const bool ragged = problem.k % DEPTH != 0 && (INTERLEAVED_SLICES || share.slice == job.sizes.slices - 1);
    const Index plain_steps =
        !a_reader.whole || !b_reader.whole || steps == 0 || (ragged && STAGGER) ? 0 : steps - ragged;
    if (plain_steps > 0) {
        FETCH(0, true);
        STASH(0);
    }
    if (plain_steps > 1) FETCH(1, true);
    barrier(CLK_LOCAL_MEM_FENCE);
    READ(0, 0, 0);
    ROLLED for (; step < plain_steps; step++) {
        const uint buffer = step % 2;
        ALL_BUT_LAST_MULTIPLY(buffer);
        STASH(buffer ^ 1);
        if (step + 2 < plain_steps) FETCH(step + 2, true);
        barrier(CLK_LOCAL_MEM_FENCE);
        READ(0, buffer ^ 1, 0);
        accumulate(sums, left[1], right[1]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (BUFFERS == 2 && step < steps) FETCH(step, false);
    ROLLED for (; step < steps; step++) {
        const uint buffer = step % BUFFERS;
#if BUFFERS == 1
        FETCH(step, false);
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        STASH(buffer);
        // These loads are in flight during the arithmetic. The barrier keeps the compiler from putting them off.
        if (BUFFERS == 2 && step + 1 < steps) FETCH(step + 1, false);
        barrier(CLK_LOCAL_MEM_FENCE);
        OVER_LEFT_DEPTH for (uint p = 0; p < DEPTH; p++) {
            READ(0, buffer, p);
            accumulate(sums, left[0], right[0]);
        }
    }
#endif

    // This parts the loop's registers from those that vector stores dictate, which would share banks with the operands.
    UNROLL for (uint i = 0; i < A_MICRO * B_MICRO; i++) sums[i] += ZERO;
    const Output output = output_of(job, tile);
#if ATOMIC_REDUCTION
    UNROLL for (uint i = 0; i < A_MICRO * B_MICRO; i++)
        if (steps > 0) add_atomically(output, PLACE(i).x, PLACE(i).y, sums[i]);
#else
    if (IS_SPLIT(job.sizes)) {
        __global Sum *slot = slot_of_share(job, share);
        STORE_PARTIALS(slot, sums, A_MICRO * B_MICRO, A_RUN, PLACE);
    } else {
#define PLACE_PAST_FIRST(i) PLACE(first + (i))
        UNROLL for (uint first = 0; first < A_MICRO * B_MICRO; first += STORED_AT_ONCE)
            FINISH(output, sums + first, STORED_AT_ONCE, A_RUN, PLACE_PAST_FIRST, is_whole(output, A_RUN));
    }
#endif
#if FUSED_REDUCTION
    SHARED uint is_last;
    reduce_if_last(job, share, tile, &is_last);
#endif
}
