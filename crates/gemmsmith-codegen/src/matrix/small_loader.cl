// ---- The way of bytes, or of weights in blocks, to their local tile. They wait in registers as they are stored, in
// quads. All but i8 become 16-bit values as they are stashed.

#define CHUNK_QUADS (CHUNK_VALUES / 4)
#define SIDE_HELD (CHUNK_QUADS * SIDE_PIECES)

INLINE side_Reader side_open(Job job, Problem problem, Tile tile) {
    const Index leading = job.sizes.side_leading;
    const __global side_Stored *origin = problem.side_matrix + offset_of(SIDE_ALONG_K, leading, tile.side_first, 0);
    const side_Reader reader = {origin, leading, tile.side_count, SIDE_ALONG_K && IS_ALIGNED(origin, leading, 4)};
    return reader;
}

#if SIDE_BLOCK_LENGTH > 1
#define side_Held Quad
#define side_value_in weight_in

INLINE Quad side_fetch_quad(side_Reader reader, uint row, Index p, Index k) {
    const Quad nothing = {0};
    return p < k ? fetch_quad(reader.origin + row * reader.leading, p) : nothing;
}
#else
#define side_Held uint
#define side_value_in(quad, i) side_widen((uchar)((quad) >> 8 * (i)))

INLINE uint side_fetch_quad(side_Reader reader, uint row, Index p, Index k) {
    const __global uchar *from = reader.origin + offset_of(SIDE_ALONG_K, reader.leading, row, p);
    if (reader.whole && p + 4 <= k) return *(const __global uint *)from;
    uint quad = 0;
    UNROLL for (uint i = 0; i < 4; i++, from += SIDE_ALONG_K ? 1 : reader.leading)
        quad |= p + i < k ? (uint)*from << 8 * i : 0;
    return quad;
}
#endif

// Rows past the edge repeat the last one, and their sums are never stored. Past k it reads zeros.
INLINE void side_fetch(side_Held *held, side_Reader reader, Index start, Index k, uint item) {
    UNROLL for (uint i = 0; i < SIDE_HELD; i++) {
        const uint2 place = side_place(item, i / CHUNK_QUADS);
        held[i] = side_fetch_quad(reader, min(place.x, reader.rows - 1),
                                  start + CHUNK_VALUES * place.y + i % CHUNK_QUADS * 4, k);
    }
}

INLINE void side_stash(__local uint *tile, const side_Held *held, uint item) {
    UNROLL for (uint piece = 0; piece < SIDE_PIECES; piece++) {
        if (side_is_spare(item, piece)) continue;
        const uint2 place = side_place(item, piece);
#if IS_INTEGER
        const uint *chunk = held + 4 * piece;
#else
        uint chunk[4] = {0};
        UNROLL for (uint i = 0; i < 8; i++)
            chunk[i / 2] |= (uint)narrow_multiplied(side_value_in(held[2 * piece + i / 4], i % 4)) << i % 2 * 16;
#endif
        WRITE_RUN(__local, uint, tile + CHUNK_AT(SIDE_PITCH, place.x, place.y), chunk, 4);
    }
}
