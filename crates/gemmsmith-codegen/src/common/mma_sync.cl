// ---- NVIDIA's mma.sync on 16 x 8 sums, as the body of an `asm` statement ("Matrix Fragments for mma.m16n8k16").
// A lane gives four sums `d`, four words `a` and two words `b`. The other arguments are strings: a depth such as "k16",
// types such as "f32" and "bf16.bf16", and the sums' constraint.

#define MMA_SYNC(depth, sum_type, input_types, constraint, d, a, b) \
    "mma.sync.aligned.m16n8" depth ".row.col." sum_type "." input_types "." sum_type \
    " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : constraint((d)[0]), \
                                                                         constraint((d)[1]), \
                                                                         constraint((d)[2]), \
                                                                         constraint((d)[3]) \
        : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1])
