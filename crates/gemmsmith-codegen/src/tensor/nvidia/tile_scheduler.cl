// ---- The tile scheduler. The producer and the consumers each run one, and so go through the same work in step.
// Here the groups of a cluster count as one.

INLINE Index cluster_id(void) { return get_group_id(0) / CLUSTER; }
INLINE uint rank_in_cluster(void) { return get_group_id(0) % CLUSTER; }

// Every tile is cut into the same slices along k, so that a sum's bits do not depend on its tile. A unit is one slice of
// one tile. Groups take the first `uncut_units` in turn. The steps of the other units, which are the last full wave and
// the partial one after it, are divided evenly (stream-k). A unit that two groups then share is relayed: see relay.cl.
typedef struct {
    Index next_unit;
    Index start, end;  // what is left of the group's share of the relayed steps, counted over all of their units
} TileScheduler;

INLINE Index cluster_count(void) { return get_num_groups(0) / CLUSTER; }
INLINE Index unit_count(Sizes sizes) { return sizes.tile_count * sizes.slices; }

// The host has done these divisions, which a group would repeat for each of its units.
INLINE Slicing slicing_of(Sizes sizes) {
    const Slicing slicing = {sizes.slice_steps, sizes.longer_slices};
    return slicing;
}

// Whether an earlier group has done the first steps of the unit, and whether a later one will do the last.
INLINE bool takes_over(Sizes sizes, Work work) { return work.first_step > slice_start(slicing_of(sizes), work.slice); }
INLINE bool hands_on(Sizes sizes, Work work) {
    return work.first_step + work.steps < slice_start(slicing_of(sizes), work.slice + 1);
}

INLINE TileScheduler scheduler_of_group(Sizes sizes) {
    const Index relayed_steps = (unit_count(sizes) - sizes.uncut_units) * sizes.slice_steps;
    TileScheduler scheduler = {cluster_id(), 0, 0};
    if (relayed_steps > 0) {
        scheduler.start = cluster_id() * relayed_steps / cluster_count();
        scheduler.end = (cluster_id() + 1) * relayed_steps / cluster_count();
    }
    return scheduler;
}

// Neighbouring units have the same slice, so the groups of a wave read the same part of k at the same time. The first two
// slices come last, because those can stay in their registers when one group joins the parts.
INLINE Work whole_unit(Sizes sizes, Index unit) {
    const Index slice = sizes.slices - 1 - unit / sizes.tile_count;
    return whole_slice(slicing_of(sizes), unit % sizes.tile_count, slice);
}

INLINE bool has_more_work(TileScheduler scheduler, Sizes sizes) {
    return scheduler.next_unit < sizes.uncut_units || scheduler.start < scheduler.end;
}

// A group goes through its relayed share backwards. So the first thing that it does is what the next group needs last.
INLINE bool next_work(TileScheduler *scheduler, Sizes sizes, Work *work) {
    Index unit = scheduler->next_unit;
    Index skipped_at_start = 0;
    Index skipped_at_end = 0;
    if (unit < sizes.uncut_units) {
        scheduler->next_unit += cluster_count();
    } else if (scheduler->start < scheduler->end) {
        const Index relayed_unit = (scheduler->end - 1) / sizes.slice_steps;
        const Index unit_start = relayed_unit * sizes.slice_steps;
        const Index piece_start = max(scheduler->start, unit_start);
        unit = sizes.uncut_units + relayed_unit;
        skipped_at_start = piece_start - unit_start;
        skipped_at_end = unit_start + sizes.slice_steps - scheduler->end;
        scheduler->end = piece_start;
    } else {
        return false;
    }
    *work = whole_unit(sizes, unit);
    // The last step of a longer slice goes to the group that finishes it.
    work->steps = skipped_at_end > 0 ? sizes.slice_steps - skipped_at_end : work->steps - skipped_at_start;
    work->first_step += skipped_at_start;
    return true;
}

// The groups of a cluster take its rows in turn. At the edge of C, one may get none.
INLINE Tile own_tile(Sizes sizes, Work work) {
    Tile tile = locate(sizes, work.tile);
    const uint skipped = rank_in_cluster() * A_TILE;
    tile.a_first += skipped;
    tile.a_count = min(tile.a_count - min(skipped, tile.a_count), (uint)A_TILE);
    return tile;
}
