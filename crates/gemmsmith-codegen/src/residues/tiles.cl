// ---- How groups go over the sums of a pair of panels, which lie as [plane][column][slot].

// A work-item takes four slots of every TURN_COLUMNS-th column of a tile.
#define SLOTS 4
#define TURN_COLUMNS (GROUP * SLOTS / A_TILE)

INLINE uint tiles_down(Panel panel) { return DIVIDE_UP((uint)panel.a_count, A_TILE); }
INLINE uint tiles_in(Panel panel) { return tiles_down(panel) * DIVIDE_UP((uint)panel.b_count, B_TILE); }

#define EACH_TILE(number) \
    ROLLED for (uint number = get_group_id(0); number < tiles_in(panel); number += get_num_groups(0))
#define EACH_COLUMN(column, tile) \
    ROLLED for (uint column = get_local_id(0) / (A_TILE / SLOTS); column < (tile).b_count; column += TURN_COLUMNS)

// Its indices count from the start of the panels.
INLINE Tile tile_of(Panel panel, uint number) {
    const uint down = number % tiles_down(panel);
    const uint across = number / tiles_down(panel);
    const Tile tile = {
        panel.matrix,
        down,
        across,
        panel.a_first + down * A_TILE,
        panel.b_first + across * B_TILE,
        min((uint)panel.a_count - down * A_TILE, (uint)A_TILE),
        min((uint)panel.b_count - across * B_TILE, (uint)B_TILE),
    };
    return tile;
}

INLINE uint first_slot(void) { return get_local_id(0) % (A_TILE / SLOTS) * SLOTS; }
// The row of the tile that lies in a work-item's i-th slot. The first is the least.
INLINE uint row_in_slot(uint i) { return slot_of(first_slot()) + 4 * i; }

// The norms of that row; or of the last row, if the tile ends before it.
INLINE __global RowNorms *norms_in_slot(Job job, Tile tile, uint i) {
    return norms_of(job, false, tile.batch) + tile.a_first + min(row_in_slot(i), tile.a_count - 1);
}

INLINE __global RowNorms *norms_in_column(Job job, Tile tile, uint column) {
    return norms_of(job, true, tile.batch) + tile.b_first + column;
}

INLINE uint sums_in_plane(Panel panel) { return padded(panel.a_count) * padded(panel.b_count); }

// The place of a work-item's first slot in a plane.
INLINE uint first_sum(Panel panel, Tile tile, uint column) {
    return ((uint)tile.b_index * B_TILE + column) * padded(panel.a_count) + (uint)tile.a_index * A_TILE + first_slot();
}
