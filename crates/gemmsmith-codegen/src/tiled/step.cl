// ---- The parts of one step of the main loop.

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

#if USE_MAD && COMPONENTS == 1 && !IS_INTEGER
#define MULTIPLY_ADD mad
#else
#define MULTIPLY_ADD multiply_add
#endif

// The first value of k in a group's step.
INLINE Index start_of(Sizes sizes, Work work, Index step) {
    if (STAGGER) step = (step + work.tile) % work.steps;
    return (INTERLEAVED_SLICES ? work.slice + step * sizes.slices : work.first_step + step) * DEPTH;
}

INLINE void accumulate(Accumulator *sums, const Accumulator *left, const Accumulator *right) {
    const uint inner_count = A_FIRST ? B_MICRO : A_MICRO;
    UNROLL for (uint outer = 0; outer < A_MICRO * B_MICRO / inner_count; outer++)
        UNROLL for (uint inner = 0; inner < inner_count; inner++) {
            // Going to and fro lets each multiply-add reuse an operand of the one before.
            const uint snake = outer % 2 ? inner_count - 1 - inner : inner;
            const uint i = A_FIRST ? outer : snake;
            const uint j = A_FIRST ? snake : outer;
            Accumulator *sum = sums + j * A_MICRO + i;
            *sum = MULTIPLY_ADD(left[i], right[j], *sum);
        }
}

// What a work-item needs in order to bring its group's operands from global memory to its registers.
typedef struct {
    Sizes sizes;
    Work work;
    Index k;
    a_Reader a_reader;
    b_Reader b_reader;
    __local Accumulator (*a_tiles)[DEPTH * A_PITCH];
    __local Accumulator (*b_tiles)[DEPTH * B_PITCH];
    uint item;
    uint2 lanes;
} Feed;

// A work-item's values of A and B for one value of k.
typedef struct {
    Accumulator left[A_MICRO];
    Accumulator right[B_MICRO];
} Fragment;

#if ASYNCHRONOUS
// Starts a step on its way from global memory to the local tiles. `plain` promises that it ends within k.
INLINE void send_step(const Feed *feed, uint buffer, Index step, bool plain) {
    const Index start = start_of(feed->sizes, feed->work, step);
    IN_ORDER(a_send(feed->a_tiles[buffer], &feed->a_reader, start, feed->k, plain),
             b_send(feed->b_tiles[buffer], &feed->b_reader, start, feed->k, plain));
}
#else
// A work-item's pieces of a step, on their way from global memory to the local tiles.
typedef struct {
    a_Held a[A_HELD];
    b_Held b[B_HELD];
} Pieces;

// `plain` promises that the step needs no test of bounds.
INLINE void fetch_step(const Feed *feed, Pieces *pieces, Index step, bool plain) {
    const Index start = start_of(feed->sizes, feed->work, step);
    IN_ORDER(a_fetch(pieces->a, &feed->a_reader, start, feed->k, feed->item, plain),
             b_fetch(pieces->b, &feed->b_reader, start, feed->k, feed->item, plain));
}

INLINE void stash_step(const Feed *feed, const Pieces *pieces, uint buffer) {
    IN_ORDER(a_stash(feed->a_tiles[buffer], pieces->a, feed->sizes.a_conjugated, feed->item),
             b_stash(feed->b_tiles[buffer], pieces->b, feed->sizes.b_conjugated, feed->item));
}
#endif

INLINE void read_fragment(Fragment *fragment, const Feed *feed, uint buffer, uint p) {
    IN_ORDER(a_read(fragment->left, feed->a_tiles[buffer], feed->lanes.x, p),
             b_read(fragment->right, feed->b_tiles[buffer], feed->lanes.y, p));
#if ASYNCHRONOUS
    // These values have passed no register on their way to the local tiles, so this is the first chance.
    UNROLL for (uint i = 0; i < A_MICRO; i++)
        fragment->left[i] = conjugate_if(feed->sizes.a_conjugated, fragment->left[i]);
    UNROLL for (uint i = 0; i < B_MICRO; i++)
        fragment->right[i] = conjugate_if(feed->sizes.b_conjugated, fragment->right[i]);
#endif
}

INLINE void multiply_fragment(Accumulator *sums, const Fragment *fragment) {
    accumulate(sums, fragment->left, fragment->right);
}

#if ASYNCHRONOUS || PIPELINED
// Multiplies a step but for its last value of k, which it leaves in `odd`. It finds the first value in `even`. Reads run
// one value of k ahead in this way so that a step's barrier can come before its last multiply, and hide behind it.
INLINE void multiply_all_but_last(Accumulator *sums, Fragment *even, Fragment *odd, const Feed *feed, uint buffer) {
    OVER_DEPTH for (uint p = 0; p < DEPTH - 2; p += 2) {
        read_fragment(odd, feed, buffer, p + 1);
        multiply_fragment(sums, even);
        read_fragment(even, feed, buffer, p + 2);
        multiply_fragment(sums, odd);
    }
    read_fragment(odd, feed, buffer, DEPTH - 1);
    multiply_fragment(sums, even);
}
#endif
