// One launch measures both operands. It goes backwards, so that what packing reads first is still in the cache.
KERNEL(HELPER_GROUP) void measure(ARGUMENTS) {
    SHARED Extremes found[HELPER_GROUP];
    SHARED uint is_last;
    follow_earlier_kernels();
    const Job job = JOB;
    if (wanted_products(job) == 0) return;
    const Index group = get_num_groups(0) - 1 - get_group_id(0);
    const Index a_groups = get_num_groups(0) - job.sizes.b_matrices * job.sizes.b_bundles * job.sizes.b_spans;
#if A_PACKED
    if (group < a_groups) a_measure(job, group, found, &is_last);
#endif
    if (group >= a_groups) b_measure(job, group - a_groups, found, &is_last);
}
