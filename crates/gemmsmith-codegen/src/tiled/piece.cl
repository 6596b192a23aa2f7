// ---- The piece of one operand's tile that a work-item loads.

#define SIDE_VECTORS (SIDE_PIECE_ACROSS * SIDE_PIECE_DEEP)

// The (row, p) of a work-item's first vector. Consecutive work-items run along the contiguous side.
INLINE uint2 side_piece(uint item) {
    const uint2 piece = SIDE_ALONG_K ? pair(item / SIDE_PIECES_DEEP, item % SIDE_PIECES_DEEP)
                                     : pair(item % SIDE_PIECES_ACROSS, item / SIDE_PIECES_ACROSS);
    const uint2 size = SIDE_INTERLEAVED_LOADS ? pair(1, 1) : pair(SIDE_PIECE_ACROSS, SIDE_PIECE_DEEP);
    return piece * size * (SIDE_ALONG_K ? pair(1, SIDE_WIDTH) : pair(SIDE_WIDTH, 1));
}

// From there to element `i` of the piece: a constant.
INLINE uint2 side_shift(uint i) {
    const uint vector = i / SIDE_WIDTH;
    const uint across = vector % SIDE_PIECE_ACROSS * (SIDE_INTERLEAVED_LOADS ? SIDE_PIECES_ACROSS : 1);
    const uint deep = vector / SIDE_PIECE_ACROSS * (SIDE_INTERLEAVED_LOADS ? SIDE_PIECES_DEEP : 1);
    return SIDE_ALONG_K ? pair(across, deep * SIDE_WIDTH + i % SIDE_WIDTH)
                        : pair(across * SIDE_WIDTH + i % SIDE_WIDTH, deep);
}
