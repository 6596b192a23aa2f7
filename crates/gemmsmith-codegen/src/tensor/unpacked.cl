// ---- Reads an operand that is to be packed, an octet at a time.

// One step of one tile, as it is stored.
typedef struct {
    const __global side_Stored *origin;
    Index leading;
    bool along_k;
    uint rows, depth;  // those that exist
    uint skipped;  // the values of the first block of weights that belong to earlier steps
    bool has_vectors;  // whether every octet is whole, and aligned for vector loads
} side_Unpacked;

INLINE void side_load_octet(side_Loaded values[OCTET_ELEMENTS], side_Unpacked source, uint row, uint octet) {
    const uint first = OCTET_ELEMENTS * octet;
    const __global side_Stored *from =
        source.origin + offset_of(source.along_k, source.leading, row, (source.skipped + first) / SIDE_BLOCK_LENGTH);
#if SIDE_BLOCK_LENGTH > 1
    UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) values[i] = 0;
    if (row < source.rows && first < source.depth) {
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) values[i] = side_value_at(from, source.skipped + first, i);
    }
#else
    if (source.has_vectors && row < source.rows) {
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i += SIDE_OCTET_RUN)
            READ_RUN(__global, side_Stored, values + i, from + i, SIDE_OCTET_RUN);
    } else {
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) {
            const bool is_inside = row < source.rows && first + i < source.depth;
            values[i] = is_inside ? from[offset_of(source.along_k, source.leading, 0, i)] : (side_Stored)0;
        }
    }
#endif
}

INLINE side_Unpacked side_unpacked(Sizes sizes, Problem problem, bool along_k, Index tile, Index step) {
    const Index first_row = tile * SIDE_TILE;
    const Index start = step * DEPTH;
    side_Unpacked source;
    source.leading = sizes.side_leading;
    source.along_k = along_k;
    source.origin =
        problem.side_matrix + offset_of(source.along_k, source.leading, first_row, start / SIDE_BLOCK_LENGTH);
    source.skipped = start % SIDE_BLOCK_LENGTH;
    source.rows = min(sizes.side_rows - min(first_row, sizes.side_rows), (Index)SIDE_TILE);
    source.depth = min(problem.k - start, (Index)DEPTH);
    source.has_vectors = along_k && source.depth == DEPTH && IS_ALIGNED(source.origin, source.leading, SIDE_OCTET_RUN);
    return source;
}
