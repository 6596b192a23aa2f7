// ---- Copies an operand to the workspace, with a new leading dimension.

KERNEL(HELPER_GROUP) void side_prepare(ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    const Sizes given = job.sizes;
    __global side_Stored *copy = (__global side_Stored *)(job.workspace + given.side_copy);
    const Index per_matrix = given.side_copy_elements;
    const Index leading = given.side_copy_leading;
    for (Index at = get_global_id(0); at < per_matrix * given.side_matrices; at += get_global_size(0)) {
        const Problem problem = problem_of(job, at / per_matrix);
        const Index line = at % per_matrix / leading;
        const Index along = at % per_matrix % leading;
        const Index row = SIDE_ALONG_K ? line : along;
        const Index p = SIDE_ALONG_K ? along : line;
        const bool inside = row < given.side_rows && p < problem.k;
        copy[at] = inside ? problem.side_matrix[offset_of(SIDE_ALONG_K, given.side_leading, row, p)] : (side_Stored)0;
    }
}
