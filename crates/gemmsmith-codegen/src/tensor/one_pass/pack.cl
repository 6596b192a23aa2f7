// One launch scales and packs both operands. With two groups on a compute unit, one reads while the other waits.
CAPPED_KERNEL(HELPER_GROUP, 2) void pack(ARGUMENTS) {
    SHARED Extremes found[HELPER_GROUP];
    SHARED uint all_have_come;
    follow_earlier_kernels();
    const Job job = JOB;
    const Index group = get_group_id(0);
    const Index a_groups = job.sizes.a_matrices * job.sizes.a_bundles * job.sizes.a_spans;
    if (group < a_groups) a_pack(job, group, found, &all_have_come);
    else b_pack(job, group - a_groups, found, &all_have_come);
}
