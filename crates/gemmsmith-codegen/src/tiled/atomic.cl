// ---- Split k with no workspace: C is scaled first, and each group then adds to it.

#if IS_DOUBLE
#define Bits ulong
#define BITS_OF as_ulong
#define EXCHANGE atom_cmpxchg
#else
#define Bits uint
#define BITS_OF as_uint
#define EXCHANGE atomic_cmpxchg
#endif

// Each slice is multiplied by alpha before the slices meet. With a huge alpha that could give Inf or NaN where the
// whole sum would not, so the first slice then takes all of k.
INLINE Job job_of_slice(Job job) {
    const Index batch = locate(job.sizes, work_of_group(job.sizes).tile).batch;
    if (job.sizes.has_device_factors) follow_earlier_kernels();
    if (!(fabs(problem_of(job, batch).alpha) <= 0x1p24f)) job.sizes.slices = 1;
    return job;
}

INLINE void add_atomically(Output output, uint line, uint along, Accumulator sum) {
    if (!exists(output, line, along)) return;
    volatile __global Bits *to = (volatile __global Bits *)(output.origin + (line * output.leading + along));
    Bits found = 0;
    Bits expected;
    do {
        expected = found;
        found = EXCHANGE(to, expected, BITS_OF(REAL_FROM_BITS(expected) + output.alpha * sum));
    } while (found != expected);
}

KERNEL(HELPER_GROUP) void scale_c(ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    const Tile tile = locate(job.sizes, get_group_id(0));
    Output output = output_of(job, tile);
    output.alpha = vanishing_alpha(output.beta);
    for (uint i = get_local_id(0); i < TILE_ELEMENTS; i += HELPER_GROUP) finish(output, i / A_TILE, i % A_TILE, 0);
}
