// Runs the tensor family's own tile scheduler on the host, one group after another, as a GPU with room for only one would.
// Each line of the input is a schedule: groups, tiles, slices, steps and uncut units. It prints each one's relays.

#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// What the scheduler takes from the rest of a kernel. `Tile` and `locate` only let `own_tile` compile: it is never called.
#define INLINE static inline
#define CLUSTER 1
#define A_TILE 64
#define min(one, other) ((one) < (other) ? (one) : (other))
#define max(one, other) ((one) > (other) ? (one) : (other))
#define get_group_id(dimension) group
#define get_num_groups(dimension) group_count
#define locate(sizes, number) ((Tile){sizes.tile_count, number})
typedef unsigned uint, Index;
typedef struct {
    Index tile_count, steps, slices, uncut_units, slice_steps, longer_slices;
} Sizes;
typedef struct {
    Index a_first, a_count;
} Tile;
static Index group, group_count;

#include "../../crates/gemmsmith-codegen/src/common/work.cl"
#include "../../crates/gemmsmith-codegen/src/tensor/nvidia/tile_scheduler.cl"

// The running sums that a group has handed on, if it has.
typedef struct {
    bool is_full;
    Index tile, slice;
} Relay;

// Goes through a group's work. `steps_done` counts each unit's steps. Returns what the group hands on.
static Relay run_group(Sizes sizes, Relay from_before, Index *steps_done) {
    Relay to_next = {false, 0, 0};
    bool has_waited = false;
    Work work;
    TileScheduler scheduler = scheduler_of_group(sizes);
    while (has_more_work(scheduler, sizes)) {
        const bool has_work = next_work(&scheduler, sizes, &work);
        assert(has_work);
        assert(work.tile < sizes.tile_count && work.slice < sizes.slices && work.steps > 0);
        Index *done = &steps_done[work.tile * sizes.slices + work.slice];
        assert(work.first_step == slice_start(slicing_of(sizes), work.slice) + *done);
        *done += work.steps;
        if (takes_over(sizes, work)) {
            // On a GPU, a wait for sums that the group before never hands on would not end.
            assert(from_before.is_full && from_before.tile == work.tile && from_before.slice == work.slice);
            from_before.is_full = false;
            has_waited = true;
        }
        if (hands_on(sizes, work)) {
            // A group has one slot. If it waited first, each group would have to wait for all of those before it.
            assert(!to_next.is_full && !has_waited);
            to_next = (Relay){true, work.tile, work.slice};
        }
    }
    const bool has_unannounced_work = next_work(&scheduler, sizes, &work);
    assert(!has_unannounced_work);
    // Sums that nobody takes over would leave their flag set for the next launch.
    assert(!from_before.is_full);
    return to_next;
}

static Index count_relays(Sizes sizes) {
    Index *steps_done = calloc(unit_count(sizes), sizeof(Index));
    Index relays = 0;
    Relay relay = {false, 0, 0};
    for (group = 0; group < group_count; group++) {
        relay = run_group(sizes, relay, steps_done);
        relays += relay.is_full;
    }
    assert(!relay.is_full);
    for (Index unit = 0; unit < unit_count(sizes); unit++) {
        const Index slice = unit % sizes.slices;
        assert(steps_done[unit] == slice_start(slicing_of(sizes), slice + 1) - slice_start(slicing_of(sizes), slice));
    }
    free(steps_done);
    return relays;
}

int main(void) {
    Sizes sizes;
    while (scanf("%u %u %u %u %u", &group_count, &sizes.tile_count, &sizes.slices, &sizes.steps, &sizes.uncut_units) ==
           5) {
        sizes.slice_steps = sizes.steps / sizes.slices;
        sizes.longer_slices = sizes.steps % sizes.slices;
        printf("%u\n", count_relays(sizes));
    }
}
