// ---- The kernels' arguments, and the problem: C[row, column] = sum over p of A[row, p] * B[column, p].

typedef struct {
    ulong CALL_FIELDS;
} Call;  // offsets; and the bits of the two factors, or their offsets if they lie on the device
// The sizes, and the problem's form: its transposes, its epilogue and its triangle. Kernels read them from their `Job`, in
// which those that the program was compiled for are constants.
typedef struct {
    Index SIZE_FIELDS;
} Sizes;

// The values of `triangle`, in C with its lines as columns.
#define LOWER 1
#define UPPER 2
// The values of `bias`: it varies along C's contiguous lines, or from line to line.
#define BIAS_ALONG_LINES 1
#define BIAS_ACROSS_LINES 2
// The values of `activation`.
#define RELU 1
#define GELU 2
#define GELU_TANH 3
#define SILU 4

typedef struct {
    const __global a_Stored *a;
    const __global b_Stored *b;
    __global c_Stored *c, *d;  // the same, unless the output is separate
    const __global c_Stored *bias;
    const __global float *a_scales, *b_scales;
    const __global Accumulator *alpha, *beta;
    __global uchar *workspace;
    __global uint *counters;
    const __global Call *list;
    Call call;
    Sizes sizes;
} Job;

#if TAKES_D
#define D_ARGUMENT , __global c_Stored *d
#define OF_D(own, of_c) own
#else
#define D_ARGUMENT
#define OF_D(own, of_c) of_c
#endif
#if TAKES_BIAS
#define BIAS_ARGUMENT , const __global c_Stored *restrict bias
#define BIAS (bias + call.bias)
#else
#define BIAS_ARGUMENT
#define BIAS 0
#endif
#if A_SCALED
#define A_SCALES_ARGUMENT , const __global float *restrict a_scales
#define A_SCALES (a_scales + call.a_scales)
#else
#define A_SCALES_ARGUMENT
#define A_SCALES 0
#endif
#if B_SCALED
#define B_SCALES_ARGUMENT , const __global float *restrict b_scales
#define B_SCALES (b_scales + call.b_scales)
#else
#define B_SCALES_ARGUMENT
#define B_SCALES 0
#endif
#if TAKES_DEVICE_FACTORS
#define FACTOR_ARGUMENTS , const __global Accumulator *alphas, const __global Accumulator *betas
#define FACTORS alphas, betas
#else
#define FACTOR_ARGUMENTS
#define FACTORS 0, 0
#endif

#define ARGUMENTS \
    const __global a_Stored *restrict a, const __global b_Stored *restrict b, __global c_Stored *c, \
        __global uchar *workspace, const __global Call *list, Call call, \
        Sizes sizes D_ARGUMENT BIAS_ARGUMENT A_SCALES_ARGUMENT B_SCALES_ARGUMENT FACTOR_ARGUMENTS
#define WORKSPACE (workspace + call.workspace), (__global uint *)(workspace + COUNTERS_OFFSET(call))
#define JOB {a, b, c, OF_D(d, c), BIAS, A_SCALES, B_SCALES, FACTORS, WORKSPACE, list, call, SIZES}

// How many products of the batch are wanted. In a product by residues, an earlier kernel has decided that, so this must
// come after the wait for it. A kernel may compute more than are wanted, unless that is none.
#if TAKES_GATE
INLINE uint wanted_products(Job job) {
    return job.call.gate == 0 ? ~0u : *(const __global uint *)(job.workspace + job.call.gate);
}
#else
#define wanted_products(job) ~0u
#endif

// One product of the batch.
typedef struct {
    const __global a_Stored *a_matrix;
    const __global b_Stored *b_matrix;
    __global c_Stored *c_matrix, *d_matrix;
    Accumulator alpha, beta;
    Index k;  // 0 if A and B must not be read
} Problem;

// The factor that makes a sum of no products vanish. Only adding -0 leaves every beta * C as it is, -0 included.
INLINE Accumulator vanishing_alpha(Accumulator beta) { return complex_of((Real)(equals(beta, 0) ? 0.0f : -0.0f), 0); }

// In a batch by pointers, an argument is an array of addresses. The matrix is still reached from the argument, so that
// CUDA's compiler knows that it lies in global memory.
#define POINTED_MATRIX(Type, argument, index) \
    (Type *)((const __global uchar *)(argument) + \
             ((size_t)((const __global ulong *)(argument))[index] - (size_t)(argument)))

// Replaces what a call has left on the device for the kernel to find.
INLINE void read_indirect_arguments(Problem *problem, Job job, Index batch) {
    if (job.sizes.has_device_factors) {
        problem->alpha = job.alpha[job.call.alpha];
        problem->beta = job.beta[job.call.beta];
    }
    if (job.sizes.has_pointers) {
        problem->a_matrix = POINTED_MATRIX(const __global a_Stored, job.a, job.call.a + batch);
        problem->b_matrix = POINTED_MATRIX(const __global b_Stored, job.b, job.call.b + batch);
        problem->c_matrix = POINTED_MATRIX(__global c_Stored, job.c, job.call.c + batch);
        problem->d_matrix = problem->c_matrix;
    }
}

// The kernel before this one may have written the factors or the addresses, so this must come after the wait for it.
INLINE Problem problem_of(Job job, Index batch) {
    const Call call = LISTED ? job.list[batch] : job.call;
    Problem problem = {
        job.a + call.a + batch * job.sizes.a_stride,
        job.b + call.b + batch * job.sizes.b_stride,
        job.c + call.c + batch * job.sizes.c_stride,
        job.d + OF_D(call.d, call.c) + batch * OF_D(job.sizes.d_stride, job.sizes.c_stride),
        complex_of(REAL_FROM_BITS(call.alpha), REAL_FROM_BITS(call.alpha_imaginary)),
        complex_of(REAL_FROM_BITS(call.beta), REAL_FROM_BITS(call.beta_imaginary)),
        job.sizes.k,
    };
    // One branch round all of the loads costs other calls next to nothing. A guard on each cost small products 4%.
    if (UNLIKELY(job.sizes.has_device_factors | job.sizes.has_pointers)) read_indirect_arguments(&problem, job, batch);
    if (equals(problem.alpha, 0)) problem.k = 0;
    if (problem.k == 0) problem.alpha = vanishing_alpha(problem.beta);
    return problem;
}

INLINE Index offset_of(bool along_k, Index leading, Index row, Index p) {
    return along_k ? row * leading + p : p * leading + row;
}
