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

// Groups take whole tiles in turn. The steps of the last, partial wave are then shared out evenly (stream-k).
typedef struct { Index next_tile, next_unit, end_unit; } Agenda;
typedef struct { Index tile, first_step, steps; } Work;

INLINE Index shared_units(Sizes sizes) { return (sizes.tile_count - sizes.whole_tiles) * sizes.steps; }
INLINE Index sharer_of(Sizes sizes, Index unit) { return ((unit + 1) * sizes.sharers - 1) / shared_units(sizes); }

INLINE Agenda agenda_of_group(Sizes sizes) {
    const Index group = get_group_id(0);
    Agenda agenda = {group, 0, 0};
    if (group < sizes.sharers) {
        agenda.next_unit = group * shared_units(sizes) / sizes.sharers;
        agenda.end_unit = (group + 1) * shared_units(sizes) / sizes.sharers;
    }
    return agenda;
}

INLINE bool take(Agenda *agenda, Sizes sizes, Work *work) {
    if (agenda->next_tile < sizes.whole_tiles) {
        work->tile = agenda->next_tile, work->first_step = 0, work->steps = sizes.steps;
        agenda->next_tile += get_num_groups(0);
        return true;
    }
    work->tile = sizes.whole_tiles + agenda->next_unit / sizes.steps;
    work->first_step = agenda->next_unit % sizes.steps;
    work->steps = min(sizes.steps - work->first_step, agenda->end_unit - agenda->next_unit);
    agenda->next_unit += work->steps;
    return work->steps > 0;
}

// Where the producer finds a tile of an operand.
typedef struct {
    const __global uchar *origin;
    uint first, count;  // rows
    bool aligned;
} Source;
