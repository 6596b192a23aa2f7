// ---- A 16-bit operand's way to its local tile, through registers: fetched during one step, and stashed for the next.

#define SIDE_PIECE_WORDS (4 * SIDE_PIECE_ROWS)
#define SIDE_LOAD_WORDS (SIDE_ALONG_K ? 4 : 1)
#define side_Held uint
#define SIDE_HELD (SIDE_PIECES * SIDE_PIECE_WORDS)

INLINE side_Reader side_open(Job job, Problem problem, Tile tile) {
    const Index leading = job.sizes.side_leading;
    const __global ushort *origin = problem.side_matrix + offset_of(SIDE_ALONG_K, leading, tile.side_first, 0);
    const bool whole = tile.side_count % SIDE_PIECE_ROWS == 0 && IS_ALIGNED(origin, leading, 2 * SIDE_LOAD_WORDS);
    const side_Reader reader = {origin, leading, tile.side_count, whole};
    return reader;
}

// One pointer walks the piece. Given an offset for each value, Intel's compiler keeps them all in registers.
INLINE void side_fetch_singly(uint *words, const __global ushort *from, Index leading, bool has_second_row, int depth) {
    UNROLL for (int word = 0; word < SIDE_PIECE_WORDS; word++, from += SIDE_ALONG_K ? 2 : leading) {
        const int p = SIDE_ALONG_K ? 2 * word : word;
        const bool has_second = SIDE_ALONG_K ? p + 1 < depth : p < depth && has_second_row;
        words[word] = (p < depth ? from[0] : 0) | (has_second ? (uint)from[1] << 16 : 0);
    }
}

// Loads the pieces of the step that starts at `start`, as they lie in memory. Rows past the edge are any that exist,
// and their sums are never stored. Past k it reads zeros.
INLINE void side_fetch(uint *held, side_Reader reader, Index start, Index k, uint item) {
    const __global ushort *step = reader.origin + offset_of(SIDE_ALONG_K, reader.leading, 0, start);
    if (reader.whole && start + DEPTH <= k) {
        UNROLL for (uint i = 0; i < SIDE_HELD; i += SIDE_LOAD_WORDS) {
            const uint2 place = side_place(item, i / SIDE_PIECE_WORDS);
            const uint row = min(place.x, reader.rows - SIDE_PIECE_ROWS);
            const uint p = 8 * place.y + i % SIDE_PIECE_WORDS;
            READ_RUN(__global, uint, held + i,
                     (const __global uint *)(step + offset_of(SIDE_ALONG_K, reader.leading, row, p)), SIDE_LOAD_WORDS);
        }
    } else {
        const int depth = min(k - start, (Index)DEPTH);
        UNROLL for (uint piece = 0; piece < SIDE_PIECES; piece++) {
            const uint2 place = side_place(item, piece);
            const uint row = min(place.x, reader.rows - 1);
            const __global ushort *first = step + offset_of(SIDE_ALONG_K, reader.leading, row, 8 * place.y);
            side_fetch_singly(held + piece * SIDE_PIECE_WORDS, first, reader.leading, row + 1 < reader.rows,
                              depth - 8 * (int)place.y);
        }
    }
}

INLINE void side_stash(__local uint *tile, const uint *held, uint item) {
    UNROLL for (uint piece = 0; piece < SIDE_PIECES; piece++) {
        if (side_is_spare(item, piece)) continue;
        const uint2 place = side_place(item, piece);
        const uint *words = held + piece * SIDE_PIECE_WORDS;
        UNROLL for (uint row = 0; row < SIDE_PIECE_ROWS; row++) {
            uint chunk[4];
            UNROLL for (uint i = 0; i < 4; i++)
                chunk[i] = SIDE_ALONG_K ? words[i]
                           : row == 0   ? (words[2 * i] & 0xffff) | words[2 * i + 1] << 16
                                        : words[2 * i] >> 16 | (words[2 * i + 1] & 0xffff0000);
            WRITE_RUN(__local, uint, tile + CHUNK_AT(SIDE_PITCH, place.x + row, place.y), chunk, 4);
        }
    }
}
