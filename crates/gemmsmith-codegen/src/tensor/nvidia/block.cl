// ---- One operand's block in a stage. As stored ("raw"), it is lines of 128 bytes along the contiguous side, whose
// 16-byte chunks are swizzled by the line's number. Lines along the rows come in squares of DEPTH x DEPTH elements.

#define SIDE_LINES (SIDE_RAW_BYTES / 128)

// The byte at which an element lies in the raw block.
INLINE uint side_raw_at(uint row, uint p) {
    const uint line = SIDE_ALONG_K ? row : row / DEPTH * DEPTH + p;
    const uint along = SIDE_ALONG_K ? p : row % DEPTH;
    return line * 128 + (along * (uint)sizeof(side_Stored) ^ (SIDE_ALONG_K ? row : p) % 8 * 16);
}

// Whether TMA brings this operand, so that the producer's work-items need not.
INLINE bool side_by_tma(Job job) {
    if (SIDE_PACKED) return HAS_TMA;
#if SIDE_MAPPED
    const Problem problem = problem_of(job, 0);
    return IS_MAPPABLE(problem.side_matrix, job.sizes.side_leading, job.sizes.side_stride) && problem.k > 0;
#else
    return false;
#endif
}

// TMA brings a block in pieces: one for each square, or else for each group that has a use for it.
#define SIDE_PIECES (!SIDE_PACKED && !SIDE_ALONG_K ? SIDE_LINES / DEPTH : SIDE_NUMBER == 1 ? CLUSTER : 1)
#define SIDE_BOX_ROWS (SIDE_LINES / SIDE_PIECES)

// TMA takes three times as long to fill a line past the edge with zeros as to fetch one. Nothing looks at the sums of
// such lines, so a partial tile may have a map whose box ends at the edge.
#define SIDE_EDGE_MAP (2 + SIDE_NUMBER)
INLINE bool side_uses_edge_map(Source source) { return SIDE_HAS_EDGE_MAP && source.count < SIDE_TILE; }
INLINE uint side_map_for(Source source) { return side_uses_edge_map(source) ? SIDE_EDGE_MAP : SIDE_NUMBER; }

#if SIDE_MAPPED
INLINE void side_write_maps(Job job, __local uint *drafts, uint warp) {
    const Index rows = job.sizes.side_rows;
    const Index k = job.sizes.k;
    const bool is_edge = SIDE_HAS_EDGE_MAP && warp == SIDE_EDGE_MAP && rows % SIDE_TILE > 0;
    if (warp != SIDE_NUMBER && !is_edge) return;
    const uint box_rows = is_edge ? rows % SIDE_TILE : SIDE_BOX_ROWS;
    const Mapped batch = mapped(job, problem_of(job, 0).side_matrix, sizeof(side_Stored), SIDE_ALONG_K ? k : rows,
                                SIDE_ALONG_K ? rows : k, job.sizes.side_leading, job.sizes.side_stride);
    WRITE_MAP(map_of(job, warp), drafts + 32 * warp, batch, sizeof(side_Stored), SIDE_NUMBER == 1 && ROUNDS_BY_TMA, 128,
              box_rows);
}
#endif

INLINE Source side_open(Job job, Problem problem, Tile tile) {
    Source source = {0, (uint)tile.side_first, tile.side_count, job.sizes.side_stride == 0 ? 0 : (uint)tile.batch,
                     true};
#if SIDE_PACKED
    const Index matrix = min(tile.batch, job.sizes.side_matrices - 1);
    const Index blocks = (matrix * SIDE_PACKED_TILES(job.sizes) + tile.side_first / SIDE_TILE) * job.sizes.steps;
    source.origin = job.workspace + job.sizes.side_copy + blocks * SIDE_PLANE_BYTES;
#else
    const __global side_Stored *origin =
        problem.side_matrix + offset_of(SIDE_ALONG_K, job.sizes.side_leading, tile.side_first, 0);
    source.origin = (const __global uchar *)origin;
    source.aligned = IS_ALIGNED(origin, job.sizes.side_leading, 16 / sizeof(side_Stored));
#endif
    return source;
}

#if !SIDE_PACKED
// The (line, along) of a work-item's first chunk in the operand's tile. Eight neighbouring work-items copy one line of
// the block, so the warpgroup covers 16 lines at a time.
INLINE uint2 side_first_chunk(uint item) {
    // If a square has fewer than 16 lines, the later work-items are in the next one.
    const uint square = SIDE_ALONG_K || DEPTH >= 16 ? 0 : item / 8 / DEPTH;
    const uint line = item / 8 - square * DEPTH;
    const uint along = item % 8 * (16 / sizeof(side_Stored)) + square * DEPTH;
    return pair(line, along);
}

// From that chunk to the one that lies `block_line` lines further down the block. It is a constant.
INLINE uint2 side_chunk_shift(uint block_line) {
    return SIDE_ALONG_K ? pair(block_line, 0) : pair(block_line % DEPTH, block_line / DEPTH * DEPTH);
}

// Whether a chunk lies within the tile, which may end part of the way through the warpgroup's last turn. In the other
// turns the first test is true, and no code is left.
INLINE bool side_is_in_tile(uint2 own, uint2 shift) {
    if (SIDE_ALONG_K) return shift.x + 16 <= SIDE_TILE || shift.x + own.x < SIDE_TILE;
    return shift.y + GREATER(DEPTH, 16) <= SIDE_TILE || shift.y + own.y < SIDE_TILE;
}

// The bytes of the chunk at a (line, along) that lie within `rows` by `depth` elements.
INLINE uint side_existing_bytes(uint2 place, uint rows, uint depth) {
    const uint lines = SIDE_ALONG_K ? rows : depth;
    const uint length = SIDE_ALONG_K ? depth : rows;
    const int elements_left = (int)length - (int)place.y;
    return place.x < lines ? clamp(elements_left * (int)sizeof(side_Stored), 0, 16) : 0;
}

// The warpgroup copies a block in 16-byte chunks. Unless the block is `whole`, it gets zeros past `rows` and `depth`.
INLINE void side_copy_chunks(uint to, const __global side_Stored *from, Index leading, uint rows, uint depth, uint item,
                             bool whole) {
    const uint2 own = side_first_chunk(item);
    const uint swizzled_chunk = item % 8 ^ own.x % 8;
    to += item / 8 * 128 + swizzled_chunk * 16;
    from += own.x * leading + own.y;
    UNROLL for (uint block_line = 0; block_line < SIDE_LINES; block_line += 16) {
        const uint2 shift = side_chunk_shift(block_line);
        const __global side_Stored *chunk = from + (shift.x * leading + shift.y);
        if (!side_is_in_tile(own, shift)) continue;
        if (whole) copy_chunk(to + block_line * 128, chunk);
        else copy_part_of_chunk(to + block_line * 128, chunk, side_existing_bytes(shift + own, rows, depth));
    }
}

// Copies a block element by element, for lines that do not start on a chunk. A work-item keeps its place in the line.
INLINE void side_copy_elements(__local uchar *block, const __global side_Stored *from, Index leading, uint rows,
                               uint depth, uint item) {
    const uint along = item % DEPTH;
    const uint line = item / DEPTH;
    const uint lines_at_once = 128 / DEPTH;
    UNROLL for (uint square = 0; square < (SIDE_ALONG_K ? 1 : SIDE_LINES / DEPTH); square++) {
        const bool inside = SIDE_ALONG_K ? along < depth : square * DEPTH + along < rows;
        const int lines_left = inside ? (int)(SIDE_ALONG_K ? rows : depth) - (int)line : 0;
        const __global side_Stored *element = from + (line * leading + square * DEPTH + along);
        UNROLL_BY_8 for (uint first = 0; first < (SIDE_ALONG_K ? SIDE_TILE : DEPTH); first += lines_at_once) {
            __local uchar *to = block + (square * DEPTH + first + line) * 128 +
                                (along * (uint)sizeof(side_Stored) ^ (first + line) % 8 * 16);
#if IS_SHORT
            *(__local side_Stored *)to = (int)first < lines_left ? *element : 0;
#else
            copy_element(address_of(to), element, (int)first < lines_left ? sizeof(side_Stored) : 0);
#endif
            element += lines_at_once * leading;
        }
    }
}
#endif

#if SIDE_MAPPED || (SIDE_PACKED && HAS_TMA)
// With multicast, the groups of a cluster each ask for some of the pieces of a block.
INLINE void side_request_of_tma(Job job, Source source, Index step, uint to, uint mbarrier, bool multicast) {
    if (side_uses_edge_map(source) && source.count == 0) return;
    expect_bytes(mbarrier, side_uses_edge_map(source) ? source.count * 128 : SIDE_RAW_BYTES + SIDE_PLANE_BYTES);
    UNROLL for (uint piece = 0; piece < SIDE_PIECES; piece++) {
        if (multicast && piece % CLUSTER != rank_in_cluster()) continue;
#if SIDE_PACKED
        const uint bytes = SIDE_PLANE_BYTES / SIDE_PIECES;
        copy_bulk(to + piece * bytes, source.origin + step * SIDE_PLANE_BYTES + piece * bytes, bytes, mbarrier,
                  multicast);
#else
        const uint row = source.first + piece * SIDE_BOX_ROWS;
        const uint p = step * DEPTH;
        const Corner corner = {SIDE_ALONG_K ? p : row, SIDE_ALONG_K ? row : p, source.matrix};
        load_box(to + piece * SIDE_BOX_ROWS * 128, map_of(job, side_map_for(source)), corner, mbarrier, multicast);
#endif
    }
}
#endif

// Starts one step of the operand on its way to `block`.
INLINE void side_request(Job job, Source source, Index step, __local uchar *block, uint mbarrier, bool by_tma,
                         bool multicast, uint item) {
    const uint to = address_of(block);
#if SIDE_MAPPED || (SIDE_PACKED && HAS_TMA)
    if (by_tma) {
        if (item == 32 * side_map_for(source)) side_request_of_tma(job, source, step, to, mbarrier, multicast);
        return;
    }
#endif
#if SIDE_PACKED
    UNROLL for (uint first = 0; first < SIDE_PLANE_BYTES; first += 128 * 16)
        if (first + item * 16 < SIDE_PLANE_BYTES)
            copy_chunk(to + first + item * 16, source.origin + step * SIDE_PLANE_BYTES + first + item * 16);
#else
    const Index start = step * DEPTH;
    const Index leading = job.sizes.side_leading;
    const __global side_Stored *from =
        (const __global side_Stored *)source.origin + offset_of(SIDE_ALONG_K, leading, 0, start);
    const uint depth = min(job.sizes.k - start, (Index)DEPTH);
    if (sizeof(side_Stored) < 16 && !source.aligned)
        side_copy_elements(block, from, leading, source.count, depth, item);
    else if (source.count == SIDE_TILE && depth == DEPTH)
        side_copy_chunks(to, from, leading, SIDE_TILE, DEPTH, item, true);
    else side_copy_chunks(to, from, leading, source.count, depth, item, false);
#endif
}

// The instruction's view: planes if there are any, and else the raw block.
#define SIDE_VIEW (SIDE_PLANE_BYTES ? SIDE_RAW_BYTES : 0)
#define SIDE_VIEW_TRANSPOSED (!SIDE_PLANE_BYTES && !SIDE_ALONG_K)

// The byte at which line `i` starts, of the 8 x 8 matrix that holds a chunk of the rows from `row` on.
INLINE uint side_matrix_line(uint row, uint chunk, uint i) {
    if (SIDE_PLANE_BYTES) return SIDE_VIEW + (chunk * SIDE_PLANE_ROWS + row + i) * 16;
    return SIDE_ALONG_K ? side_raw_at(row + i, chunk * OCTET_ELEMENTS) : side_raw_at(row, chunk * 8 + i);
}

// From the address of such a line for the first rows, to that for the rows from `row` on.
INLINE uint side_later_matrix_line(uint address, uint row) {
    if (SIDE_PLANE_BYTES) return address + row * 16;
    if (SIDE_ALONG_K) return address + row * 128;
    return (address ^ row % DEPTH * (uint)sizeof(side_Stored)) + row / DEPTH * DEPTH * 128;
}

// A wgmma descriptor of two chunks of the rows from `row` on ("Matrix Descriptor Format"). Distances count 16 bytes.
//
//   bits     field                      planes                 raw, along k   raw, along the rows
//   0 - 13   start address
//   16 - 29  leading dimension offset   to the second chunk    not used       to the next square
//   32 - 45  stride dimension offset    to the next 8 rows     to the next 8 lines
//   62 - 63  swizzle                    0: none                1: 128 bytes
INLINE ulong side_describe(uint block, uint row, uint2 chunks) {
    const uint start = (block + SIDE_VIEW + row * (SIDE_PLANE_BYTES ? 16 : 128)) >> 4;
    const uint shift = chunks.x * (SIDE_PLANE_BYTES ? SIDE_PLANE_ROWS : SIDE_ALONG_K ? 1 : 64);
    const uint leading = SIDE_PLANE_BYTES ? (chunks.y - chunks.x) * SIDE_PLANE_ROWS : SIDE_ALONG_K ? 1 : DEPTH * 8;
    const uint stride = SIDE_PLANE_BYTES ? 8 : 64;
    const uint swizzle = SIDE_PLANE_BYTES ? 0 : 1;
    return joined_words((start & 0x3fff) + (shift + (leading << 16)), stride | swizzle << 30);
}
