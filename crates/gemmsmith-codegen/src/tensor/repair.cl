// ---- The FMA path, for sums that the matrix units cannot be trusted with.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// NaN marks input that could not be carried. Near overflow, and near underflow, the units round in their own way.
INLINE bool is_suspect(float sum) { return !(fabs(sum) < 0x1p126f) | ((sum != 0) & (fabs(sum) < 0x1p-100f)); }

INLINE void store_by_fma(Sizes sizes, Problem problem, Tile tile, uint line, uint along) {
    const Output output = output_of(sizes, problem, tile);
    if (!exists(output, line, along)) return;
    const __global float *left = problem.a_matrix + offset_of(A_ALONG_K, sizes.a_leading, tile.a_first + ALONG(along, line), 0);
    const __global float *right = problem.b_matrix + offset_of(B_ALONG_K, sizes.b_leading, tile.b_first + LINE(along, line), 0);
    // Adding short stretches in double precision keeps a deep k as accurate as the FMA kernels that split it.
    double sum = 0;
    ROLLED for (Index start = 0; start < problem.k; start += DEPTH) {
        const Index end = min(start + DEPTH, problem.k);
        float stretch = 0;
        _Pragma("unroll 8") for (Index p = start; p < end; p++)
            stretch = fma(left[offset_of(A_ALONG_K, sizes.a_leading, 0, p)], right[offset_of(B_ALONG_K, sizes.b_leading, 0, p)], stretch);
        sum += stretch;
    }
    store_sum(output, line, along, sum);
}

// If any of a work-item's sums is suspect, computes and stores them all afresh, and then runs `leave`.
#define REPAIR_SUMS(job, problem, tile, sums, count, width, place, leave) { \
    bool suspect = false; \
    UNROLL for (uint i = 0; i < (count); i++) suspect |= is_suspect((sums)[i]); \
    if (suspect) { \
        ROLLED for (uint i = 0; i < (count); i++) \
            store_by_fma((job).sizes, problem, tile, place(i - i % (width)).x, place(i - i % (width)).y + i % (width)); \
        leave; \
    } \
}
