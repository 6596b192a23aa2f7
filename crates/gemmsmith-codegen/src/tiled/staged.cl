// ---- One operand's way to its local tile through registers: fetched during one step, and stashed for the next.

#define side_Held side_Stored
#define SIDE_HELD (SIDE_VECTORS * SIDE_WIDTH)

// Where a work-item finds its piece. Rows past the edge repeat the last ones, and their sums are never stored.
typedef struct {
    const __global side_Stored *lines[SIDE_PIECE_ACROSS];
    Index leading;
    int rows_left;
    bool whole;  // every vector is aligned, and lies wholly on one side of the edge
} side_Reader;

INLINE side_Reader side_open(Job job, Problem problem, Tile tile, uint item) {
    const Index leading = side_leading_of(job);
    const __global side_Stored *matrix = side_origin(job, problem, tile);
    const uint2 piece = side_piece(item);
    const uint rows = SIDE_NORMAL_FORM ? SIDE_TILE : tile.side_count;
    const uint height = SIDE_ALONG_K ? 1 : SIDE_WIDTH;
    side_Reader reader = {
        {0}, leading, (int)rows - (int)piece.x, rows % height == 0 && IS_ALIGNED(matrix, leading, SIDE_WIDTH)};
    UNROLL for (uint i = 0; i < SIDE_PIECE_ACROSS; i++) {
        const uint row = min(piece.x + side_shift(i * SIDE_WIDTH).x, (rows - 1) / height * height);
        reader.lines[i] = matrix + offset_of(SIDE_ALONG_K, leading, row, piece.y);
    }
    return reader;
}

// Loads the piece for the step that starts at `start`. Past k it reads zeros. `plain` promises whole vectors.
INLINE void side_fetch(side_Stored *held, const side_Reader *reader, Index start, Index k, uint item, bool plain) {
#define SIDE_VECTOR(i) \
    (reader->lines[(i) / SIDE_WIDTH % SIDE_PIECE_ACROSS] + \
     offset_of(SIDE_ALONG_K, reader->leading, 0, start + side_shift(i).y))
    if (plain || (reader->whole && start + DEPTH <= k)) {
        UNROLL for (uint i = 0; i < SIDE_VECTORS * SIDE_WIDTH; i += SIDE_WIDTH)
            READ_RUN(__global, side_Stored, held + i, SIDE_VECTOR(i), SIDE_WIDTH);
    } else {
        const int depth_left = (int)min(k - start, (Index)DEPTH) - (int)side_piece(item).y;
        UNROLL for (uint i = 0; i < SIDE_VECTORS * SIDE_WIDTH; i++) {
            const bool inside =
                (SIDE_ALONG_K || (int)side_shift(i).x < reader->rows_left) && (int)side_shift(i).y < depth_left;
            held[i] = inside ? SIDE_VECTOR(i - i % SIDE_WIDTH)[i % SIDE_WIDTH] : (side_Stored)0;
        }
    }
}

INLINE void side_stash(__local Accumulator *tile, const side_Stored *held, bool conjugated, uint item) {
    const uint width = SIDE_ALONG_K ? 1 : SIDE_WIDTH;
    tile += side_piece(item).y * SIDE_PITCH + side_piece(item).x;
    UNROLL for (uint i = 0; i < SIDE_VECTORS * SIDE_WIDTH; i += width) {
        Accumulator run[4];
        UNROLL for (uint j = 0; j < width; j++) run[j] = conjugate_if(conjugated, side_widen(held[i + j]));
        WRITE_RUN(__local, Accumulator, tile + side_shift(i).y * SIDE_PITCH + side_shift(i).x, run, width);
    }
}
