// ---- Copies an operand to the workspace tile by tile, each laid out as [p][row], with zeros past the last row.

// A work-item moves a short run of k from one row, and its neighbours take the next rows. So reads and writes both
// cover whole sectors of memory, whichever way the operand lies.
KERNEL(HELPER_GROUP) void side_prepare(ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    const Sizes given = job.sizes;
    __global side_Stored *copy = (__global side_Stored *)(job.workspace + given.side_copy);
    const Index runs = DIVIDE_UP(given.k, SIDE_PACKED_RUN);
    const Index lines = given.side_tiles * runs;
    for (Index at = get_global_id(0); at < given.side_matrices * lines * SIDE_TILE; at += get_global_size(0)) {
        const Index line = at / SIDE_TILE;
        const Index matrix = line / lines;
        const Index first = line % lines / runs * SIDE_TILE;
        const Index row = first + at % SIDE_TILE;
        const Index start = line % runs * SIDE_PACKED_RUN;
        const Problem problem = problem_of(job, matrix);
        const Index depth = row < given.side_rows ? problem.k : 0;
#define SIDE_GIVEN(p) (problem.side_matrix + offset_of(SIDE_GIVEN_ALONG_K, given.side_leading, row, start + (p)))
        side_Stored run[SIDE_PACKED_RUN];
        if (SIDE_GIVEN_ALONG_K && start + SIDE_PACKED_RUN <= depth &&
            IS_ALIGNED(problem.side_matrix, given.side_leading, 4)) {
            UNROLL for (uint p = 0; p < SIDE_PACKED_RUN; p += 4)
                READ_RUN(__global, side_Stored, run + p, SIDE_GIVEN(p), 4);
        } else {
            UNROLL for (uint p = 0; p < SIDE_PACKED_RUN; p++)
                run[p] = start + p < depth ? *SIDE_GIVEN(p) : (side_Stored)0;
        }
        __global side_Stored *to =
            copy + (matrix * given.side_copy_elements + first * given.k + start * SIDE_TILE + at % SIDE_TILE);
        UNROLL for (uint p = 0; p < SIDE_PACKED_RUN; p++)
            if (start + p < given.k) to[p * SIDE_TILE] = run[p];
    }
}
