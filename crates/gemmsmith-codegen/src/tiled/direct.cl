// ---- One operand's way straight to its local tile. One that lies along k is transposed by sending single elements.

// The tile as it lies in global memory: contiguous lines, and the widest run that can be sent from one.
#define SIDE_LINES (SIDE_ALONG_K ? SIDE_TILE : DEPTH)
#define SIDE_LENGTH (SIDE_ALONG_K ? DEPTH : SIDE_TILE)
#define SIDE_WIDEST (SIDE_ALONG_K ? 1 : LESSER(SIDE_WIDTH, 16 / sizeof(Accumulator)))

// The work-items that share a line. Along k they take 32 bytes, which spreads a warp over all banks of the local tile,
// and across it 128. Any more would give each of them more lines, and every line costs an address.
#define SIDE_SHARERS(width) \
    GREATER(GROUP / LESSER(GROUP, LOWEST_BIT(SIDE_LINES)), \
            LESSER(LESSER(GROUP, LOWEST_BIT(SIDE_LENGTH / (width))), \
                   (SIDE_ALONG_K ? 32 : 128) / (sizeof(Accumulator) * (width))))

typedef struct {
    const __global side_Stored *first;
    Index leading;
    uint2 place;  // the (row, p) of the work-item's first run
    int rows_left;
    bool whole;  // the widest runs are aligned, and lie wholly on one side of the edge
} side_Reader;

INLINE side_Reader side_open(Job job, Problem problem, Tile tile, uint item) {
    const Index leading = side_leading_of(job);
    const __global side_Stored *origin = side_origin(job, problem, tile);
    const uint rows = SIDE_NORMAL_FORM ? SIDE_TILE : tile.side_count;
    const bool whole = SIDE_WIDEST == 1 || (rows % SIDE_WIDEST == 0 && IS_ALIGNED(origin, leading, SIDE_WIDEST));
    const uint along = whole ? item % SIDE_SHARERS(SIDE_WIDEST) * SIDE_WIDEST : item % SIDE_SHARERS(1);
    const uint line = whole ? item / SIDE_SHARERS(SIDE_WIDEST) : item / SIDE_SHARERS(1);
    const uint2 place = SIDE_ALONG_K ? pair(line, along) : pair(along, line);
    const side_Reader reader = {origin + (line * leading + along), leading, place, (int)rows - (int)place.x, whole};
    return reader;
}

// Sends an aligned run. Unless `row < rows`, it reads nothing and writes zeros.
INLINE void side_send_run(__local Accumulator *to, const __global side_Stored *from, uint width, int row, int rows) {
#if HAS_ASYNCHRONOUS_COPIES && !SIDE_IS_SHORT
    const uint bytes = width * sizeof(Accumulator);
    if (bytes == 4) SEND_BYTES("ca", 4, to, from, row, rows);
    else if (bytes == 8) SEND_BYTES("ca", 8, to, from, row, rows);
    else SEND_BYTES("cg", 16, to, from, row, rows);
#else
    UNROLL for (uint i = 0; i < 4; i++)
        if (i < width) to[i] = row < rows ? side_widen(from[i]) : ZERO;
#endif
}

#define SIDE_SEND_RUNS(width) \
    UNROLL for (uint line = 0; line < SIDE_LINES; line += GROUP / SIDE_SHARERS(width)) { \
        UNROLL for (uint along = 0; along < SIDE_LENGTH; along += SIDE_SHARERS(width) * (width)) { \
            const uint row = SIDE_ALONG_K ? line : along; \
            const uint p = SIDE_ALONG_K ? along : line; \
            side_send_run(tile + (p * SIDE_PITCH + row), from + along, width, row, \
                          plain || (int)p < depth_left ? reader->rows_left : 0); \
        } \
        from += GROUP / SIDE_SHARERS(width) * (size_t)reader->leading; \
    }

// Sends the step that starts at `start`, with zeros past the edges. `plain` promises that it ends within k.
INLINE void side_send(__local Accumulator *tile, const side_Reader *reader, Index start, Index k, bool plain) {
    const int depth_left = (int)min(k - start, (Index)DEPTH) - (int)reader->place.y;
    const __global side_Stored *from = reader->first + offset_of(SIDE_ALONG_K, reader->leading, 0, start);
    tile += reader->place.y * SIDE_PITCH + reader->place.x;
    if (reader->whole) {
        SIDE_SEND_RUNS(SIDE_WIDEST)
    } else {
        SIDE_SEND_RUNS(1)
    }
}
