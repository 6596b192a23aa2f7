// ---- A group's work: some steps of k of one tile. Every tile is cut into the same slices along k.

typedef struct {
    Index tile, slice, first_step, steps;
} Work;

// How k is cut. The first `longer_slices` have one step more than `slice_steps`.
typedef struct {
    Index slice_steps, longer_slices;
} Slicing;

INLINE Index slice_start(Slicing slicing, Index slice) {
    return slice * slicing.slice_steps + min(slice, slicing.longer_slices);
}

INLINE Work whole_slice(Slicing slicing, Index tile, Index slice) {
    const Index steps = slicing.slice_steps + (slice < slicing.longer_slices);
    const Work work = {tile, slice, slice_start(slicing, slice), steps};
    return work;
}

// The work of a group in a launch that has one for each slice of each tile.
INLINE Work work_of_group(Sizes sizes) {
    const Index group = get_group_id(0);
    const Index slice = group / sizes.tile_count;
    const Slicing slicing = {sizes.steps / sizes.slices, sizes.steps % sizes.slices};
    return whole_slice(slicing, group % sizes.tile_count, slice);
}
