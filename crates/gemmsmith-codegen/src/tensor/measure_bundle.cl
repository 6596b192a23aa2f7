INLINE __global float *side_scales_of(Job job, Index matrix) {
    return (__global float *)(job.workspace + job.sizes.side_scales) +
           matrix * job.sizes.side_bundles * bundle_rows(job.sizes.side_along_k);
}

// A group takes one span of k of a bundle of rows. The last group of a bundle joins the spans.
INLINE void side_measure_as(Job job, bool along_k, Index group, __local Extremes *found, __local uint *is_last) {
    const Sizes sizes = job.sizes;
    const Index spans = sizes.side_spans;
    const Index span = group % spans;
    const Index bundle = group / spans;
    const uint item = get_local_id(0);
    const uint rows = bundle_rows(along_k);
    const uint lanes = HELPER_GROUP / rows;
    const uint row = along_k ? item / lanes : item % rows;
    const uint lane = along_k ? item % lanes : item / rows;

    const Problem problem = problem_of(job, bundle / sizes.side_bundles);
    const Index matrix_row = bundle % sizes.side_bundles * rows + row;
    const Index length = DIVIDE_UP(problem.k, spans * lanes) * lanes;
    const Index end = matrix_row < sizes.side_rows ? min((span + 1) * length, problem.k) : 0;
    const __global Accumulator *values = problem.side_matrix + offset_of(along_k, sizes.side_leading, matrix_row, 0);
    Extremes extremes = scan(values, along_k ? 1 : sizes.side_leading, span * length + lane, end, lanes);
    extremes = across_lanes(extremes, found, rows, row, lane);

    if (spans > 1) {
        __global Extremes *of_spans =
            (__global Extremes *)side_scales_of(job, sizes.side_matrices) + bundle * spans * rows + row;
        if (lane == 0) of_spans[span * rows] = extremes;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (item == 0) *is_last = arrives_last(job, 2 * bundle + SIDE_NUMBER, spans);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!*is_last) return;
        for (Index other = lane; other < spans; other += lanes) extremes = merged(extremes, of_spans[other * rows]);
        extremes = across_lanes(extremes, found, rows, row, lane);
    }
    if (lane == 0) side_scales_of(job, 0)[bundle * rows + row] = scale_of(extremes);
}

INLINE void side_measure(Job job, Index group, __local Extremes *found, __local uint *is_last) {
    if (job.sizes.side_along_k) side_measure_as(job, true, group, found, is_last);
    else side_measure_as(job, false, group, found, is_last);
}
