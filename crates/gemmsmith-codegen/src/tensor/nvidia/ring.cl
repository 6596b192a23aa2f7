// ---- The ring of stages between the producer and the consumers, and the work that both go through in step.

#define B_OFFSET A_BYTES
#define STAGE_BYTES (A_BYTES + B_BYTES)

// A stage has an mbarrier whose phase ends when it is full, and one whose phase ends when it is empty.
typedef struct { __local uchar *stages; uint mbarriers; } Ring;
typedef struct { uint stage, phase; } Cursor;

INLINE __local uchar *stage_at(Ring ring, Cursor cursor) { return ring.stages + cursor.stage * STAGE_BYTES; }
INLINE uint full_mbarrier(Ring ring, Cursor cursor) { return ring.mbarriers + 8 * cursor.stage; }
INLINE uint empty_mbarrier(Ring ring, Cursor cursor) { return ring.mbarriers + 8 * (STAGES + cursor.stage); }

INLINE void advance(Cursor *cursor) {
    if (++cursor->stage == STAGES) cursor->stage = 0, cursor->phase ^= 1;
}

INLINE Cursor before(Cursor cursor) {
    const Cursor earlier = {(cursor.stage == 0 ? STAGES : cursor.stage) - 1, cursor.phase ^ (cursor.stage == 0)};
    return earlier;
}

// Groups take whole tiles in turn, and share those of the last, partial wave (stream-k). Each of these has some leaders,
// which split its first `led_steps`. The other groups are helpers, and share the remaining steps of all the tiles evenly.
// A unit is one step of one tile, counted among the leaders' steps or among the helpers'.
typedef struct { Index next_tile, next_unit, end_unit; } Agenda;
typedef struct { Index tile, first_step, steps; } Work;

INLINE Index shared_tiles(Sizes sizes) { return sizes.tile_count - sizes.whole_tiles; }
INLINE Index all_leaders(Sizes sizes) { return shared_tiles(sizes) * sizes.leaders; }
INLINE bool is_leader(Sizes sizes) { return get_group_id(0) < all_leaders(sizes); }
INLINE Index helped_steps(Sizes sizes) { return sizes.steps - sizes.led_steps; }

INLINE Agenda agenda_of_group(Sizes sizes) {
    const Index group = get_group_id(0), rank = is_leader(sizes) ? group : group - all_leaders(sizes);
    const Index units = is_leader(sizes) ? sizes.led_steps : shared_tiles(sizes) * helped_steps(sizes);
    const Index takers = is_leader(sizes) ? sizes.leaders : sizes.helpers;
    Agenda agenda = {group, 0, 0};
    if (group < all_leaders(sizes) + sizes.helpers) agenda.next_unit = rank * units / takers, agenda.end_unit = (rank + 1) * units / takers;
    return agenda;
}

INLINE bool take(Agenda *agenda, Sizes sizes, Work *work) {
    if (agenda->next_tile < sizes.whole_tiles) {
        work->tile = agenda->next_tile, work->first_step = 0, work->steps = sizes.steps;
        agenda->next_tile += get_num_groups(0);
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

// A shared tile has a slot for each leader, and then for its helpers. There are fewer helpers than tiles, so it has at most two.
INLINE Index first_slot(Sizes sizes, Work work) { return (work.tile - sizes.whole_tiles) * (sizes.leaders + (sizes.helpers > 0 ? 2 : 0)); }

INLINE Index own_slot(Sizes sizes, Work work) {
    const Index part = is_leader(sizes) ? get_group_id(0) % sizes.leaders : sizes.leaders + (work.first_step > sizes.led_steps);
    return first_slot(sizes, work) + part;
}

INLINE uint parts_of(Sizes sizes, Work work) {
    if (sizes.helpers == 0) return sizes.leaders;
    const Index first = (work.tile - sizes.whole_tiles) * helped_steps(sizes), units = shared_tiles(sizes) * helped_steps(sizes);
    const Index first_helper = ((first + 1) * sizes.helpers - 1) / units;
    const Index last_helper = ((first + helped_steps(sizes)) * sizes.helpers - 1) / units;
    return sizes.leaders + 1 + (last_helper - first_helper);
}

// Where the producer finds a tile of an operand.
typedef struct {
    const __global uchar *origin;
    uint first, count;  // rows
    bool aligned;
} Source;
