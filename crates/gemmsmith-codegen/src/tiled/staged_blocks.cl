// ---- The way of weights in blocks to their local tile. It is that of any staged operand, with a quad for each vector.

#define side_Held Quad
#define SIDE_HELD SIDE_VECTORS

// Rows past the edge repeat the last one, and their sums are never stored.
typedef struct {
    const __global WeightBlock *lines[SIDE_PIECE_ACROSS];
    bool whole;  // as quads always are
} side_Reader;

INLINE side_Reader side_open(Job job, Problem problem, Tile tile, uint item) {
    side_Reader reader = {{0}, true};
    UNROLL for (uint i = 0; i < SIDE_PIECE_ACROSS; i++) {
        const uint row = min(side_piece(item).x + side_shift(4 * i).x, tile.side_count - 1);
        reader.lines[i] = side_origin(job, problem, tile) + row * side_leading_of(job);
    }
    return reader;
}

// Past k it reads zeros. `plain` promises that the step ends within k.
INLINE void side_fetch(Quad *held, const side_Reader *reader, Index start, Index k, uint item, bool plain) {
    UNROLL for (uint i = 0; i < SIDE_VECTORS; i++) {
        const Index p = start + side_piece(item).y + side_shift(4 * i).y;
        const Quad nothing = {0};
        held[i] = plain || p < k ? fetch_quad(reader->lines[i % SIDE_PIECE_ACROSS], p) : nothing;
    }
}

INLINE void side_stash(__local Accumulator *tile, const Quad *held, bool conjugated, uint item) {
    tile += side_piece(item).y * SIDE_PITCH + side_piece(item).x;
    UNROLL for (uint i = 0; i < 4 * SIDE_VECTORS; i++)
        tile[side_shift(i).y * SIDE_PITCH + side_shift(i).x] = weight_in(held[i / 4], i % 4);
}
