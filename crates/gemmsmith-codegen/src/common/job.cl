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

#define FACTOR_FROM_BITS(name) complex_of(REAL_FROM_BITS(call.name), REAL_FROM_BITS(call.name##_imaginary))
#define FACTOR(name) (job.sizes.has_device_factors ? job.name[call.name] : FACTOR_FROM_BITS(name))

// The bytes from an argument to one matrix of its batch. In a batch by pointers, the argument is an array of addresses.
// The matrix is still reached from it, so that CUDA's compiler knows that it lies in global memory.
INLINE size_t bytes_to_matrix(Job job, const __global void *argument, size_t element_bytes, size_t offset, Index stride,
                              Index batch) {
    if (job.sizes.has_pointers) return (size_t)((const __global ulong *)argument)[offset + batch] - (size_t)argument;
    return (offset + batch * stride) * element_bytes;
}
#define MATRIX(Type, argument, offset, stride) \
    (Type *)((const __global uchar *)(argument) + bytes_to_matrix(job, argument, sizeof(Type), offset, stride, batch))

// The kernel before this one may have written the factors or the addresses, so this must come after the wait for it.
INLINE Problem problem_of(Job job, Index batch) {
    const Call call = LISTED ? job.list[batch] : job.call;
    const Accumulator alpha = FACTOR(alpha);
    const Accumulator beta = FACTOR(beta);
    const Index k = equals(alpha, 0) ? 0 : job.sizes.k;
    const Problem problem = {
        MATRIX(const __global a_Stored, job.a, call.a, job.sizes.a_stride),
        MATRIX(const __global b_Stored, job.b, call.b, job.sizes.b_stride),
        MATRIX(__global c_Stored, job.c, call.c, job.sizes.c_stride),
        MATRIX(__global c_Stored, job.d, OF_D(call.d, call.c), OF_D(job.sizes.d_stride, job.sizes.c_stride)),
        k == 0 ? vanishing_alpha(beta) : alpha,
        beta,
        k,
    };
    return problem;
}

INLINE Index offset_of(bool along_k, Index leading, Index row, Index p) {
    return along_k ? row * leading + p : p * leading + row;
}
