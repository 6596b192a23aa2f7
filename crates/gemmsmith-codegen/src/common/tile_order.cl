// ---- The order of the tiles of C.

#ifndef A_BLOCK
#define A_BLOCK(sizes) A_TILE
#define B_BLOCK(sizes) B_TILE
#endif

typedef struct {
    Index batch;
    Index a_index, b_index;  // counted in tiles
    Index a_first, b_first;  // the first row and column
    uint a_count, b_count;  // the rows and columns that exist
} Tile;

// Whether a column of a triangle's tiles ends at the bottom of the kernels' C, or else starts at its top.
INLINE bool hangs_low(Sizes sizes) { return sizes.triangle == (sizes.c_transposed ? UPPER : LOWER); }

// The tiles of a column that meet the triangle. The others are never counted, and so cost nothing.
INLINE Index tiles_in_column(Sizes sizes, Index column) {
    if (hangs_low(sizes)) return sizes.a_tiles - column * B_BLOCK(sizes) / A_BLOCK(sizes);
    return DIVIDE_UP(min((column + 1) * B_BLOCK(sizes), sizes.b_rows), A_BLOCK(sizes));
}

// A band of a triangle is a rectangle, which is covered row by row, and then a staircase, column by column.
INLINE void place_in_triangle(Tile *tile, Sizes sizes, Index number) {
    Index first = 0;
    Index width;
    ROLLED for (;; first += width) {
        width = min(sizes.band, sizes.b_tiles - first);
        Index in_band = 0;
        ROLLED for (Index column = first; column < first + width; column++) in_band += tiles_in_column(sizes, column);
        if (number < in_band) break;
        number -= in_band;
    }
    const Index rectangle = tiles_in_column(sizes, hangs_low(sizes) ? first + width - 1 : first);
    Index row = number / width;
    Index column = first + number % width;
    if (row >= rectangle) {
        row = rectangle + number - rectangle * width;
        ROLLED for (column = first; row >= tiles_in_column(sizes, column); column++)
            row -= tiles_in_column(sizes, column) - rectangle;
    }
    tile->a_index = hangs_low(sizes) ? sizes.a_tiles - 1 - row : row;
    tile->b_index = column;
}

// Tiles go down bands of C, so that those in flight share operands in the cache.
INLINE void place_in_rectangle(Tile *tile, Sizes sizes, Index number) {
    const Index per_band = sizes.a_tiles * sizes.band;
    const Index within_band = number % per_band;
    const Index band_start = number / per_band * sizes.band;
    const Index width = min(sizes.band, sizes.b_tiles - band_start);
    tile->a_index = within_band / width;
    tile->b_index = band_start + within_band % width;
}

INLINE Tile locate(Sizes sizes, Index number) {
    Tile tile;
    tile.batch = number / sizes.matrix_tiles;
    if (sizes.triangle) place_in_triangle(&tile, sizes, number % sizes.matrix_tiles);
    else place_in_rectangle(&tile, sizes, number % sizes.matrix_tiles);
    tile.a_first = tile.a_index * A_BLOCK(sizes);
    tile.b_first = tile.b_index * B_BLOCK(sizes);
    tile.a_count = min(sizes.a_rows - tile.a_first, (Index)A_BLOCK(sizes));
    tile.b_count = min(sizes.b_rows - tile.b_first, (Index)B_BLOCK(sizes));
    return tile;
}
