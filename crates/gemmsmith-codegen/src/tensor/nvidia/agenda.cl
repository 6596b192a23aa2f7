// ---- The work that the producer and the consumers go through in step. Here the groups of a cluster count as one.

INLINE Index cluster_id(void) { return get_group_id(0) / CLUSTER; }
INLINE uint rank_in_cluster(void) { return get_group_id(0) % CLUSTER; }

// Groups take whole tiles in turn, and share those of the last, partial wave (stream-k). Each of these has some
// leaders, which split its first `led_steps`. The other groups are helpers, and share the remaining steps of all the
// tiles evenly. A unit is one step of one tile, counted among the leaders' steps or among the helpers'.
typedef struct {
    Index next_tile, next_unit, end_unit;
} Agenda;
typedef struct {
    Index tile, first_step, steps;
} Work;

INLINE Index shared_tiles(Sizes sizes) { return sizes.tile_count - sizes.whole_tiles; }
INLINE Index all_leaders(Sizes sizes) { return shared_tiles(sizes) * sizes.leaders; }
INLINE bool is_leader(Sizes sizes) { return cluster_id() < all_leaders(sizes); }
INLINE Index helped_steps(Sizes sizes) { return sizes.steps - sizes.led_steps; }

INLINE Agenda agenda_of_group(Sizes sizes) {
    const Index group = cluster_id(), rank = is_leader(sizes) ? group : group - all_leaders(sizes);
    const Index units = is_leader(sizes) ? sizes.led_steps : shared_tiles(sizes) * helped_steps(sizes);
    const Index takers = is_leader(sizes) ? sizes.leaders : sizes.helpers;
    Agenda agenda = {group, 0, 0};
    if (group < all_leaders(sizes) + sizes.helpers)
        agenda.next_unit = rank * units / takers, agenda.end_unit = (rank + 1) * units / takers;
    return agenda;
}

INLINE bool take(Agenda *agenda, Sizes sizes, Work *work) {
    if (agenda->next_tile < sizes.whole_tiles) {
        work->tile = agenda->next_tile, work->first_step = 0, work->steps = sizes.steps;
        agenda->next_tile += get_num_groups(0) / CLUSTER;
        return true;
    }
    if (agenda->next_unit == agenda->end_unit) return false;
    const Index span = is_leader(sizes) ? sizes.led_steps : helped_steps(sizes), within = agenda->next_unit % span;
    work->tile = sizes.whole_tiles + agenda->next_unit / span;
    work->first_step = is_leader(sizes) ? within : sizes.led_steps + within;
    work->steps = min(span - within, agenda->end_unit - agenda->next_unit);
    agenda->next_unit += work->steps;
    return true;
}

INLINE bool is_shared(Sizes sizes, Work work) { return work.steps < sizes.steps; }

// A shared tile has a slot for each leader, and then for its helpers. There are fewer helpers than tiles, so it has at
// most two.
INLINE Index first_slot(Sizes sizes, Work work) {
    return (work.tile - sizes.whole_tiles) * (sizes.leaders + (sizes.helpers > 0 ? 2 : 0));
}

INLINE Index own_slot(Sizes sizes, Work work) {
    const Index part =
        is_leader(sizes) ? cluster_id() % sizes.leaders : sizes.leaders + (work.first_step > sizes.led_steps);
    return first_slot(sizes, work) + part;
}

INLINE uint parts_of(Sizes sizes, Work work) {
    if (sizes.helpers == 0) return sizes.leaders;
    const Index first = (work.tile - sizes.whole_tiles) * helped_steps(sizes);
    const Index units = shared_tiles(sizes) * helped_steps(sizes);
    const Index first_helper = ((first + 1) * sizes.helpers - 1) / units;
    const Index last_helper = ((first + helped_steps(sizes)) * sizes.helpers - 1) / units;
    return sizes.leaders + 1 + (last_helper - first_helper);
}

// The groups of a cluster take its rows in turn. At the edge of C, one may get none.
INLINE Tile own_tile(Sizes sizes, Work work) {
    Tile tile = locate(sizes, work.tile);
    const uint skipped = rank_in_cluster() * A_TILE;
    tile.a_first += skipped;
    tile.a_count = min(tile.a_count - min(skipped, tile.a_count), (uint)A_TILE);
    return tile;
}
