// ---- Where the consumers' sums belong, and their way there from registers.

#define SUM_COUNT (ROW_BLOCKS * BLOCK_SUMS / COMPONENTS)
#define STORE_WIDTH(is_transposed) (((is_transposed) ? COMPONENTS == 1 : PAIRED_ROWS) ? 2 : 1)

// The instruction gives four real sums as two rows of two, which are the parts of a complex one. Stores want
// neighbours in C to be neighbours here. This is the place in the instruction's order of the i-th sum in C's order, and
// also the other way round.
INLINE uint held_at(bool is_transposed, uint i) {
    return COMPONENTS == 2 || is_transposed ? i : i / 4 * 4 + i % 2 * 2 + i / 2 % 2;
}

// The (row, column) of a sum in the instruction's order.
INLINE uint2 row_and_column(ThreadCoords coords, uint i) {
    const uint real = i * COMPONENTS;
    const uint row = row_of(coords, real / BLOCK_SUMS, real / 2 % 2);
    const uint column = coords.lane % 4 * (2 / COMPONENTS) + (real % BLOCK_SUMS / 4 * 8 + real % 2) / COMPONENTS;
    return pair(row, column);
}

// The (line, along) of a sum in C's order.
INLINE uint2 place_of(bool is_transposed, ThreadCoords coords, uint i) {
    const uint2 in_tile = row_and_column(coords, held_at(is_transposed, i));
    return place_in_c(is_transposed, in_tile.x, in_tile.y);
}

INLINE void put_in_order_of_c(bool is_transposed, Accumulator *ordered, const Accumulator *sums) {
    UNROLL for (uint i = 0; i < SUM_COUNT; i++) ordered[i] = sums[held_at(is_transposed, i)];
}

// A strip is 32 real columns of one block.
#define STRIP_COLUMNS (32 / COMPONENTS)
#define STRIP_SUMS (LESSER(BLOCK_SUMS, 16) / COMPONENTS)

// Testing every bound in one unrolled stretch would double the time to compile. So this loop has one copy of the code,
// and each strip's sums are moved to it, which keeps them in registers.
INLINE void finish_in_strips(Output output, bool is_transposed, Tile tile, const Accumulator *sums,
                             ThreadCoords coords) {
    UNROLL for (uint first = 0; first < SUM_COUNT; first += SUM_COUNT / ROW_BLOCKS) {
        ROLLED for (uint column = 0; column < tile.b_count; column += STRIP_COLUMNS) {
            Accumulator strip[STRIP_SUMS];
            UNROLL for (uint i = 0; i < SUM_COUNT / ROW_BLOCKS; i++)
                if (i < STRIP_SUMS || i / STRIP_SUMS * STRIP_COLUMNS == column) strip[i % STRIP_SUMS] = sums[first + i];
#define IN_STRIP(i) row_and_column(coords, first + (i))
#define PLACE_IN_STRIP(i) place_in_c(is_transposed, IN_STRIP(i).x, IN_STRIP(i).y + column)
            FINISH(output, strip, STRIP_SUMS, 1, PLACE_IN_STRIP, false);
        }
    }
}

INLINE void finish_whole_tile(Output output, bool is_transposed, const Accumulator *sums, ThreadCoords coords) {
    Accumulator ordered[SUM_COUNT];
    put_in_order_of_c(is_transposed, ordered, sums);
#define PLACE_IN_WHOLE(i) place_of(is_transposed, coords, i)
    FINISH(output, ordered, SUM_COUNT, STORE_WIDTH(is_transposed), PLACE_IN_WHOLE, true);
}

// A kernel that stages its results stores from registers too seldom to be worth the code for whole tiles.
INLINE bool can_finish_whole(Output output) {
    return !STAGING_BYTES && !needs_rolled_epilogue(output) && is_whole(output, STORE_WIDTH(output.is_transposed));
}

// A Gram matrix has each sum in two places, and each place has its own old value and bias. The mirror image goes first,
// and in strips. A whole tile is then the last use of the sums, whose registers it needs for its results.
//
// Each way of storing is compiled for both orientations, which decide the addresses and which registers make a vector.
INLINE void store_from_registers(Job job, Tile tile, const Accumulator *sums, ThreadCoords coords) {
    const bool is_whole_tile = can_finish_whole(output_of(job, tile));
    ROLLED for (int image = job.sizes.is_mirrored; image >= (int)is_whole_tile; image--) {
        const Output output = image ? mirrored_output_of(job, tile) : output_of(job, tile);
        if (output.is_transposed) finish_in_strips(output, true, tile, sums, fresh(coords));
        else finish_in_strips(output, false, tile, sums, fresh(coords));
    }
    if (!is_whole_tile) return;
    const Output output = as_whole(output_of(job, tile));
    if (output.is_transposed) finish_whole_tile(output, true, sums, fresh(coords));
    else finish_whole_tile(output, false, sums, fresh(coords));
}

// Starts the old C on its way to the cache, so that the epilogue need not wait for memory.
INLINE void prefetch_old(Output output, uint item) {
    const uint in_cache_line = 128 / sizeof(c_Stored);
    const uint per_line = DIVIDE_UP(TILE_LENGTH(output.is_transposed), in_cache_line);
    ROLLED for (uint at = item; at < per_line * output.lines; at += 128 * CONSUMERS) {
        const uint line = at / per_line;
        const uint along = at % per_line * in_cache_line;
        if (exists(output, line, along)) prefetch_line(output.old + (line * output.old_leading + along));
    }
}
