// ---- Scales and packs an operand with one read of it. A group takes a bundle of rows over a span of k. It keeps the span's
// first stretch in its registers until the scales are known, and most spans have no other.

// The workspace has the scales of every matrix, then their losses, and then what has been found in each span.
INLINE __global float *side_scales_of(Job job, Index matrix) {
    return (__global float *)(job.workspace + job.sizes.side_scales) + matrix * job.sizes.side_bundles * BUNDLE_ROWS;
}

INLINE __global uint *side_losses_of(Job job, Index matrix) {
    return (__global uint *)side_scales_of(job, job.sizes.side_matrices + matrix);
}

INLINE __global uint *side_counter_of(Job job, BundlePlace place) {
    return job.counters + 2 * place.bundle + SIDE_NUMBER;
}

INLINE void side_load_stretch(Stretch values, Sizes sizes, Problem problem, bool along_k, Index row, uint octet,
                              Index first_step) {
    UNROLL for (uint i = 0; i < STRETCH_STEPS; i++) {
        side_Unpacked source = side_unpacked(sizes, problem, along_k, row / SIDE_TILE, first_step + i);
        if (first_step + i >= sizes.steps) source.rows = 0;
        side_load_octet(values[i], source, row % SIDE_TILE, octet);
    }
}

INLINE void side_store_stretch(Job job, Stretch values, float scale, Index matrix, Index row, uint octet,
                               Index first_step) {
    const Index tiles = SIDE_PACKED_TILES(job.sizes);
    const Index first_block = (matrix * tiles + row / SIDE_TILE) * job.sizes.steps + first_step;
    UNROLL for (uint i = 0; i < STRETCH_STEPS; i++) {
        if (first_step + i >= job.sizes.steps || row >= tiles * SIDE_TILE) break;
        __global uchar *planes = job.workspace + job.sizes.side_copy + (first_block + i) * SIDE_PLANE_BYTES;
        UNROLL for (uint j = 0; j < 8; j++) values[i][j] = scaled(values[i][j], scale);
        SIDE_WRITE_OCTET(__global, planes, row % SIDE_TILE, octet, values[i], conjugates_of(job.sizes));
    }
}

// From the extremes of a group's own span to those of whole rows. Each work-item gets its part of them.
INLINE Extremes side_join_spans(Job job, Problem problem, bool along_k, BundlePlace place, Extremes of_span,
                                __local uint *all_have_come) {
    const Sizes sizes = job.sizes;
    __global Extremes *of_spans = (__global Extremes *)side_scales_of(job, 2 * sizes.side_matrices) +
                                  place.bundle * sizes.side_spans * BUNDLE_ROWS + place.row_in_bundle;
    if (place.octet == 0) of_spans[place.span * BUNDLE_ROWS] = of_span;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) *all_have_come = meet(side_counter_of(job, place), place.span == 0, sizes.side_spans);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (!*all_have_come) {
        const __global float *row = problem.side_matrix + offset_of(along_k, sizes.side_leading, place.row, 0);
        const Index end = place.row < sizes.side_rows ? problem.k : 0;
        return scan(row, along_k ? 1 : sizes.side_leading, place.octet, end, OCTETS);
    }
    Extremes extremes = of_span;
    UNROLL_BY_4 for (Index span = place.octet; span < sizes.side_spans; span += OCTETS)
        extremes = merged(extremes, of_spans[span * BUNDLE_ROWS]);
    return extremes;
}

INLINE void side_pack_as(Job job, bool along_k, Index group, __local Extremes *found, __local uint *all_have_come) {
    const Sizes sizes = job.sizes;
    const BundlePlace place = place_in_bundle(along_k, group, sizes.side_spans, sizes.side_bundles);
    const Problem problem = problem_of(job, place.matrix);
    if (problem.k == 0) return;
    const Index span_steps = DIVIDE_UP(sizes.steps, sizes.side_spans * STRETCH_STEPS) * STRETCH_STEPS;
    const Index first_step = place.span * span_steps;
    __global uint *loss = side_losses_of(job, place.matrix) + place.row;
    const bool writes_row = place.span == 0 && place.octet == 0;
    if (writes_row) *loss = 0;

    // Going backwards leaves the first stretch in the registers.
    Stretch values;
    Extremes own = {0, ~0u};
    Index step = first_step + span_steps;
    ROLLED while (step > first_step) {
        step -= STRETCH_STEPS;
        side_load_stretch(values, sizes, problem, along_k, place.row, place.octet, step);
        UNROLL for (uint i = 0; i < 8 * STRETCH_STEPS; i++) own = with_value(own, values[i / 8][i % 8]);
    }
    Extremes extremes = across_row(own, found, place);
    if (sizes.side_spans > 1)
        extremes = across_row(side_join_spans(job, problem, along_k, place, extremes, all_have_come), found, place);
    // The answer is not needed until the end, so nothing waits for it.
    __global uint *counter = side_counter_of(job, place);
    const bool resets_counter = sizes.side_spans > 1 && get_local_id(0) == 0 && leaves_last(counter, sizes.side_spans);
    const float scale = marked_scale(extremes);
    if (writes_row) side_scales_of(job, place.matrix)[place.row] = scale;

    const bool may_lose = has_deep_value(as_float(extremes.largest), own.least_key);
    uint units = 0;
    ROLLED while (true) {
        if (may_lose)
            UNROLL for (uint i = 0; i < STRETCH_STEPS; i++) units += loss_of(values[i], scale);
        side_store_stretch(job, values, scale, place.matrix, place.row, place.octet, step);
        step += STRETCH_STEPS;
        if (step == first_step + span_steps) break;
        side_load_stretch(values, sizes, problem, along_k, place.row, place.octet, step);
    }
    if (units > 0) atomic_add(loss, units);
    if (resets_counter) *counter = 0;
}

// The operand's layout may be an argument of the kernel. Each has its own copy of the code.
INLINE void side_pack(Job job, Index group, __local Extremes *found, __local uint *all_have_come) {
    if (job.sizes.side_along_k) side_pack_as(job, true, group, found, all_have_come);
    else side_pack_as(job, false, group, found, all_have_come);
}
