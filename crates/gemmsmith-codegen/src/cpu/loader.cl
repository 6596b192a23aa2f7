// ---- Vectors, and the sliver: the few columns of B that one register tile multiplies.

typedef JOIN(Real, WIDTH) Vector;
typedef Vector __attribute__((aligned(sizeof(Real)))) Unaligned;
typedef union { Vector whole; Real lanes[WIDTH]; } Lanes;

// A hint, which reads nothing and so may point anywhere. OpenCL's own prefetch() does nothing on most CPU drivers.
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define PREFETCH(address)
#endif
// How far to ask ahead across lines, where the processor sees no pattern.
#define LINES_AHEAD 8

// One step of a group's block.
typedef struct {
    const __global Stored *a, *b;
    Index a_leading, b_leading;
    Index rows, columns, depth;
    bool is_first, is_last;
} Block;

INLINE Vector load_vector(const __global Stored *from) {
#if IS_F16
    return JOIN(vload_half, WIDTH)(0, (const __global half *)from);
#elif IS_BF16
    return JOIN(as_float, WIDTH)(JOIN(convert_uint, WIDTH)(JOIN(vload, WIDTH)(0, from)) << 16);
#else
    return *(const __global Unaligned *)from;
#endif
}

// As many of `count` elements as fit, and then zeros.
INLINE Vector load_some(const __global Stored *from, long count) {
    if (count >= WIDTH) return load_vector(from);
    Lanes some = {0};
    for (long i = 0; i < count; i++) some.lanes[i] = widen(from[i]);
    return some.whole;
}

// The sliver keeps B's orientation, unless dot products need it along k.
#define SLIVER_ALONG_K (B_ALONG_K || (STREAMING && A_ALONG_K))
#define SLIVER_AT(column, p) (SLIVER_ALONG_K ? (column) * DEPTH + (p) : (p) * STAGED_COLUMNS + (column))

// Columns past the edge repeat the last, and are never stored.
INLINE Index narrow_offset(Block block, Index column, Index p) {
    return offset_of(B_ALONG_K, block.b_leading, min(column, block.columns - 1), p);
}

INLINE void stage(__local Real *sliver, Block block, Index first) {
    if (B_ALONG_K) {
        for (Index column = 0; column < COLUMNS; column++)
            for (Index p = 0; p < block.depth; p += WIDTH)
                *(__local Vector *)(sliver + SLIVER_AT(column, p)) = load_some(block.b + narrow_offset(block, first + column, p), block.depth - p);
        return;
    }
    if (!STREAMING) {
        for (Index p = 0; p < block.depth; p++)
            ROLLED for (Index column = 0; column < STAGED_COLUMNS; column += WIDTH) {
                const __global Stored *from = block.b + p * block.b_leading + first + column;
                PREFETCH(from + LINES_AHEAD * block.b_leading);
                *(__local Vector *)(sliver + SLIVER_AT(column, p)) = load_some(from, block.columns - first - column);
            }
        return;
    }
    const bool whole = first + COLUMNS <= block.columns;
    for (Index p = 0; p < block.depth; p++) {
        const __global Stored *line = block.b + p * block.b_leading;
        if (whole) {
            Real values[COLUMNS];
            UNROLL for (Index column = 0; column < COLUMNS; column++) values[column] = widen(line[first + column]);
            UNROLL for (Index column = 0; column < COLUMNS; column++) sliver[SLIVER_AT(column, p)] = values[column];
        } else {
            for (Index column = 0; column < COLUMNS; column++) sliver[SLIVER_AT(column, p)] = widen(line[min(first + column, block.columns - 1)]);
        }
    }
    for (Index p = block.depth; SLIVER_ALONG_K && p % WIDTH != 0; p++)
        for (Index column = 0; column < COLUMNS; column++) sliver[SLIVER_AT(column, p)] = 0;
}
