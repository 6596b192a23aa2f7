// ---- One operand's way to a stage, where its lines lie as they are stored. Lines past the edge keep whatever was there,
// and their sums are never stored. Past k the stage gets zeros, and a block of those has weights of 0.
//
// Copies move aligned chunks, and a block may start at any even byte. So its line starts some `skew` into the stage's.

#define SIDE_BYTES_OF(depth) ((depth) / SIDE_BLOCK_LENGTH * (uint)sizeof(side_Stored))
// The work-items that share a line. If one has several lines, they are a multiple of eight apart, and so have one skew.
#define SIDE_LANES GREATER(GROUP / SIDE_TILE, LESSER(GROUP / 8, 8))
#define SIDE_LINES_AT_ONCE (GROUP / SIDE_LANES)

// Where a line of the tile is at the start of a step.
INLINE const __global uchar *side_line(Job job, Problem problem, Tile tile, uint line, Index step) {
    const __global side_Stored *origin = problem.side_matrix + tile.side_first * job.sizes.side_leading;
    return (const __global uchar *)(origin + line * job.sizes.side_leading + step * (DEPTH / SIDE_BLOCK_LENGTH));
}

INLINE int side_skew(const __global uchar *line) { return SIDE_BLOCK_LENGTH == 1 ? 0 : (size_t)line % 16; }

INLINE Reader side_open(Job job, Problem problem, Tile tile, Index step, uint item) {
    const uint line = item / SIDE_LANES, at = item % SIDE_LANES * 16;
    const __global uchar *start = side_line(job, problem, tile, line, step);
    const int ahead = (int)at - side_skew(start);
    const bool by_chunks = SIDE_BLOCK_LENGTH > 1 || IS_ALIGNED(problem.side_matrix, job.sizes.side_leading, 8);
    const Reader reader = {start + ahead, job.sizes.side_leading, line * SIDE_PITCH + at, ahead, (int)tile.side_count - (int)line, by_chunks};
    return reader;
}

// Copies a work-item's chunks of one line, of which `bytes` exist from its first chunk on.
INLINE void side_copy_line(__local uchar *to, const __global uchar *from, int bytes, bool by_chunks, bool is_whole, uint lane) {
    if (by_chunks && is_whole) {
        UNROLL for (uint first = 0; first < SIDE_CHUNKS; first += SIDE_LANES) {
            const uint at = 16 * first;
            if (at + 16 * SIDE_LANES <= SIDE_BYTES_OF(DEPTH)) copy_chunk(address_of(to) + at, from + at);
            else if (bytes > (int)at) copy_part_of_chunk(address_of(to) + at, from + at, min(bytes - (int)at, 16));
        }
        return;
    }
    ROLLED for (uint first = 0; first + lane < SIDE_CHUNKS; first += SIDE_LANES) {
        const uint at = 16 * first, present = clamp(bytes - (int)at, 0, 16);
        if (by_chunks) copy_part_of_chunk(address_of(to) + at, from + at, present);
        else copy_misaligned_chunk(to + at, from + at, present);
    }
}

// Starts the next step, of `depth` values, on its way to `block`.
INLINE void side_request(__local uchar *block, Reader *reader, uint depth, uint item) {
    const int bytes = (int)SIDE_BYTES_OF(depth) - reader->ahead;
    UNROLL for (int line = 0; line < SIDE_TILE; line += SIDE_LINES_AT_ONCE) {
        if (line >= reader->lines) break;
        const __global uchar *from = (const __global uchar *)((const __global side_Stored *)reader->from + line * reader->leading);
        side_copy_line(block + reader->to + line * SIDE_PITCH, from, bytes, reader->by_chunks, depth == DEPTH, item % SIDE_LANES);
    }
    reader->from += SIDE_BYTES_OF(DEPTH);
}
