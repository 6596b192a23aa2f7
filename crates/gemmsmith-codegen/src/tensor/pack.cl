// One launch packs both operands.
KERNEL(HELPER_GROUP) void pack(ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    const Index block = get_group_id(0);
    const Index a_blocks = A_PACKED ? job.sizes.a_matrices * A_PACKED_TILES(job.sizes) * job.sizes.steps : 0;
#if A_PACKED
    if (block < a_blocks) a_pack(job, block);
#endif
#if B_PACKED
    if (block >= a_blocks) b_pack(job, block - a_blocks);
#endif
}
