// ---- The pieces of one operand's tile that a work-item moves. A piece is one chunk; or, for 16-bit values that do not
// lie along k, the chunks of two neighbouring rows.

#define SIDE_PIECE_ROWS (SIDE_ALONG_K || SIDE_IS_CONVERTED || IS_INTEGER ? 1 : 2)
#define SIDE_PIECES_ACROSS (SIDE_TILE / SIDE_PIECE_ROWS)
#define SIDE_ALL_PIECES (SIDE_PIECES_ACROSS * CHUNKS)
#define SIDE_PIECES DIVIDE_UP(SIDE_ALL_PIECES, GROUP)
#define SIDE_TILE_WORDS (4 * CHUNKS * SIDE_PITCH)

// The (row, chunk) of a work-item's piece. Consecutive work-items run along the contiguous side.
INLINE uint2 side_place(uint item, uint piece) {
    const uint number = (item + piece * GROUP) % SIDE_ALL_PIECES;
    return SIDE_ALONG_K ? pair(number / CHUNKS, number % CHUNKS)
                        : pair(number % SIDE_PIECES_ACROSS * SIDE_PIECE_ROWS, number / SIDE_PIECES_ACROSS);
}

// Where the pieces do not go evenly into the group, the last work-items load one for a second time, and drop it.
INLINE bool side_is_spare(uint item, uint piece) {
    return SIDE_ALL_PIECES % GROUP != 0 && item + piece * GROUP >= SIDE_ALL_PIECES;
}

typedef struct {
    const __global side_Stored *origin;
    Index leading;
    uint rows;
    bool whole;  // every load is aligned, and lies wholly on one side of the edge
} side_Reader;
