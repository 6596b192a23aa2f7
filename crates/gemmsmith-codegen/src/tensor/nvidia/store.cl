// ---- Where the consumers' sums belong, and their way there from registers.

#define SUM_COUNT (ROW_BLOCKS * BLOCK_SUMS / COMPONENTS)
#define STORE_WIDTH ((C_TRANSPOSED ? COMPONENTS == 1 : PAIRED_ROWS) ? 2 : 1)

// The instruction gives four real sums as two rows of two, which are the parts of a complex one. Stores want
// neighbours in C to be neighbours here.
INLINE uint held_at(uint i) { return COMPONENTS == 2 ? 2 * i : C_TRANSPOSED ? i : i / 4 * 4 + i % 2 * 2 + i / 2 % 2; }

INLINE uint2 place_of(ThreadCoords coords, uint i) {
    const uint held = held_at(i);
    const uint row = row_of(coords, held / BLOCK_SUMS, held / 2 % 2);
    const uint column = coords.lane % 4 * (2 / COMPONENTS) + (held % BLOCK_SUMS / 4 * 8 + held % 2) / COMPONENTS;
    return pair(LINE(row, column), ALONG(row, column));
}
#define PLACE(i) place_of(coords, i)

// A strip is 32 real columns of one block.
#define STRIP_SUMS (LESSER(BLOCK_SUMS, 16) / COMPONENTS)

// Testing every bound in one unrolled stretch would double the time to compile. So this loop has one copy of the code,
// and moves each strip's sums down to it, which keeps them in registers.
INLINE void finish_in_strips(Output output, Tile tile, Accumulator *sums, ThreadCoords coords) {
    UNROLL for (uint first = 0; first < SUM_COUNT; first += SUM_COUNT / ROW_BLOCKS) {
        ROLLED for (uint column = 0; column < tile.b_count; column += 32 / COMPONENTS) {
#define PLACE_IN_STRIP(i) (place_of(coords, first + (i)) + pair(LINE(0, column), ALONG(0, column)))
            FINISH(output, sums + first, STRIP_SUMS, STORE_WIDTH, PLACE_IN_STRIP, false);
            UNROLL for (uint i = STRIP_SUMS; i < SUM_COUNT / ROW_BLOCKS; i++)
                sums[first + i - STRIP_SUMS] = sums[first + i];
        }
    }
}

INLINE void store_from_registers(Output output, Tile tile, Accumulator *sums, ThreadCoords coords) {
    // A kernel that stages its results comes here too seldom to be worth the code for whole tiles.
    if (!STAGING_BYTES && is_whole(output, STORE_WIDTH)) {
        output.is_full = true;
        FINISH(output, sums, SUM_COUNT, STORE_WIDTH, PLACE, true);
    } else {
        finish_in_strips(output, tile, sums, coords);
    }
}

// Starts the old C on its way to the cache, so that the epilogue need not wait for memory.
INLINE void prefetch_old(Output output, uint item) {
    const uint in_cache_line = 128 / sizeof(c_Stored);
    const uint per_line = DIVIDE_UP(TILE_LENGTH, in_cache_line);
    ROLLED for (uint at = item; at < per_line * output.lines; at += 128 * CONSUMERS) {
        const uint line = at / per_line;
        const uint along = at % per_line * in_cache_line;
        if (exists(output, line, along)) prefetch_line(output.old + (line * output.old_leading + along));
    }
}
