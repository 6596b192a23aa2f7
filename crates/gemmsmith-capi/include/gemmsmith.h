/* gemmsmith: fast matrix multiplication on OpenCL and CUDA devices. MIT OR Apache-2.0.
 *
 * Start each structure from zeros, with its size: `gemmsmith_problem problem = {.size = sizeof problem};`
 */

#ifndef GEMMSMITH_H
#define GEMMSMITH_H

/* Generated from the gemmsmith-capi crate. To update it, run its tests with INSTA_UPDATE=always. */

#include <stddef.h>
#include <stdint.h>
#if defined(__APPLE__)
#include <OpenCL/cl.h>
#elif !defined(__has_include)
#include <CL/cl.h>
#elif __has_include(<CL/cl.h>)
#include <CL/cl.h>
#else
/* A program that uses only CUDA needs none of OpenCL's headers. */
typedef struct _cl_context *cl_context;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_event *cl_event;
#endif

// In place of a GPU's number: the calling thread's current context, which must outlive the engine and its plans.
#define GEMMSMITH_CURRENT_CONTEXT -1

// The fastest arithmetic that is as accurate as f32 FMA, to within a rounding.
#define GEMMSMITH_STANDARD 0

// f32 FMA only.
#define GEMMSMITH_IEEE 1

// f32 operands may be rounded to TF32.
#define GEMMSMITH_TF32 2

// Each row and column of an f32 result is about as accurate as with FMA, but operands may lose their last bits.
#define GEMMSMITH_FAST 3

// `float`.
#define GEMMSMITH_F32 0

// `double`.
#define GEMMSMITH_F64 1

// `cl_half`, summed in `float`.
#define GEMMSMITH_F16 2

// The upper half of a `float`, summed in `float`.
#define GEMMSMITH_BF16 3

// Two `float`s, with the real part first.
#define GEMMSMITH_C32 4

// Two `double`s, with the real part first.
#define GEMMSMITH_C64 5

// `int8_t`. Both A and B have it, and C has `GEMMSMITH_I32`.
#define GEMMSMITH_I8 16

// `int32_t`, whose arithmetic wraps. Alpha and beta must be values of it.
#define GEMMSMITH_I32 17

// fp8 with 3 bits of fraction, and no Inf. Only A and B may have it.
#define GEMMSMITH_E4M3 18

// fp8 with 2 bits of fraction. Only A and B may have it.
#define GEMMSMITH_E5M2 19

// GGUF's blocks of 32 weights in 18 bytes, for one of A and B, which must be contiguous along k. Its leading dimension,
// stride and offsets count weights, in whole blocks.
#define GEMMSMITH_Q4_0 20

// The same, with 32 weights in 34 bytes.
#define GEMMSMITH_Q8_0 21

// The same, with 32 weights in 20 bytes.
#define GEMMSMITH_Q4_1 22

// The same, with 32 weights in 22 bytes.
#define GEMMSMITH_Q5_0 23

// The same, with 32 weights in 24 bytes.
#define GEMMSMITH_Q5_1 24

// The same, with 256 weights in 144 bytes.
#define GEMMSMITH_Q4_K 25

// The same, with 256 weights in 176 bytes.
#define GEMMSMITH_Q5_K 26

// The same, with 256 weights in 210 bytes.
#define GEMMSMITH_Q6_K 27

// The same, with 32 weights in 17 bytes.
#define GEMMSMITH_MXFP4 28

// Each matrix of fp8 is multiplied by one `float`.
#define GEMMSMITH_MATRIX_SCALES 1

// Each row of op(A), and each column of op(B), is multiplied by a `float` of its own, if it is fp8.
#define GEMMSMITH_ROW_SCALES 2

// One product.
#define GEMMSMITH_SINGLE 0

// `batch` products, whose matrices are a stride apart.
#define GEMMSMITH_STRIDED 1

// `batch` products, whose offsets and factors each call lists.
#define GEMMSMITH_LISTED 2

// `batch` products, for which A, B and C are arrays on the device of 64-bit addresses. Their offsets count addresses.
// Nothing checks the matrices, so those of C must overlap no other. There is no separate output.
#define GEMMSMITH_POINTERS 3

// A bias with a value for each of the m rows.
#define GEMMSMITH_ROW_BIAS 1

// A bias with a value for each of the n columns.
#define GEMMSMITH_COLUMN_BIAS 2

// max(x, 0).
#define GEMMSMITH_RELU 1

// GELU, by erf.
#define GEMMSMITH_GELU 2

// GELU by tanh, as cuBLASLt has it.
#define GEMMSMITH_GELU_TANH 3

// x / (1 + exp(-x)).
#define GEMMSMITH_SILU 4

// The elements whose row is at least their column.
#define GEMMSMITH_LOWER 1

// The elements whose row is at most their column.
#define GEMMSMITH_UPPER 2

// y = alpha * op(A) * x + beta * y, where A is m by n. x and y take the places of B and C.
#define GEMMSMITH_GEMV 1

// C = alpha * A * B + beta * C, or with B * A on the right side. A is symmetric, and C is m by n.
#define GEMMSMITH_SYMM 2

// The same, for a Hermitian A.
#define GEMMSMITH_HEMM 3

// A triangle of C = alpha * op(A) * op(A)^T + beta * C, where op(A) is n by k.
#define GEMMSMITH_SYRK 4

// The same with conjugate transposes. The imaginary parts of alpha and beta are ignored.
#define GEMMSMITH_HERK 5

// A triangle of C = alpha * op(A) * op(B)^T + alpha * op(B) * op(A)^T + beta * C, where op(A) and op(B) are n by k.
#define GEMMSMITH_SYR2K 6

// The same with conjugate transposes, and the second alpha conjugated. The imaginary part of beta is ignored.
#define GEMMSMITH_HER2K 7

// B = alpha * op(A) * B, or with B * op(A) on the right side. A is triangular, and B is m by n.
#define GEMMSMITH_TRMM 8

// The same, with the inverse of op(A).
#define GEMMSMITH_TRSM 9

// op(A) is the transpose of A.
#define GEMMSMITH_TRANSPOSE 1

// op(A) is the conjugate transpose of A.
#define GEMMSMITH_CONJUGATE_TRANSPOSE 2

// Multiplies on one device of one context. It may be used from many threads.
typedef struct gemmsmith_engine gemmsmith_engine;

// The kernels for one problem, chosen and compiled. It may be used from many threads, and may outlive its engine.
typedef struct gemmsmith_plan gemmsmith_plan;

// `GEMMSMITH_SUCCESS`, or one of the `GEMMSMITH_ERROR_` values. Later versions may add more of those.
typedef int32_t gemmsmith_status;

// How an engine chooses kernels, and what it may use.
typedef struct gemmsmith_options {
  // `sizeof(gemmsmith_options)`.
  size_t size;
  // The tuning file; "none" for no tuning at all; null for `GEMMSMITH_CACHE`, or else the user's file.
  const char *cache;
  // The most bytes of pooled workspace, if `limit_workspace` is set.
  size_t workspace_bytes;
  // Whether `workspace_bytes` replaces the default limit.
  int32_t limit_workspace;
  // `GEMMSMITH_STANDARD`, `GEMMSMITH_IEEE`, `GEMMSMITH_FAST` or `GEMMSMITH_TF32`.
  int32_t accuracy;
  // Whether split-k may use atomics where there is no workspace. Results then vary from run to run.
  int32_t atomics;
  // Must be 0.
  int32_t reserved;
  // Whether an element's bits must not depend on the sizes, the batch, alignment, workspace or tuning. With 0,
  // `GEMMSMITH_INVARIANT` decides.
  int32_t invariant;
  // Must be 0.
  int32_t reserved_2;
} gemmsmith_options;

// D = activation(alpha * op(A) * op(B) + beta * C + bias), where C is m by n, and D is C unless the output is separate.
// Sizes and strides count elements.
typedef struct gemmsmith_problem {
  // `sizeof(gemmsmith_problem)`.
  size_t size;
  // The rows of C.
  size_t m;
  // The columns of C.
  size_t n;
  // The length of each sum.
  size_t k;
  // The leading dimensions of A, B and C; 0 means tightly packed.
  size_t leading[3];
  // The number of products, unless `batching` is `GEMMSMITH_SINGLE`.
  size_t batch;
  // For `GEMMSMITH_STRIDED`, the distances between the matrices of A, B and C; 0 shares one A or B.
  size_t strides[3];
  // `GEMMSMITH_F32`, `GEMMSMITH_F64` and so on.
  int32_t element;
  // Whether rows are contiguous, and not columns.
  int32_t row_major;
  // Whether A, B and C are stored transposed.
  int32_t transposed[3];
  // `GEMMSMITH_SINGLE`, `GEMMSMITH_STRIDED`, `GEMMSMITH_LISTED` or `GEMMSMITH_POINTERS`.
  int32_t batching;
  // Whether `input_elements` gives the types of A and B, and `element` only that of C, D and the bias.
  int32_t mixed;
  // The types of A and B. `GEMMSMITH_F16`, `GEMMSMITH_BF16` and `GEMMSMITH_F32` may be mixed in any way, and may
  // meet fp8 or blocks.
  int32_t input_elements[2];
  // Whether A and B are conjugated.
  int32_t conjugated[2];
  // 0 for none, `GEMMSMITH_ROW_BIAS` or `GEMMSMITH_COLUMN_BIAS`.
  int32_t bias;
  // 0 for none, `GEMMSMITH_RELU`, `GEMMSMITH_GELU`, `GEMMSMITH_GELU_TANH` or `GEMMSMITH_SILU`.
  int32_t activation;
  // 0 for all of C, `GEMMSMITH_LOWER` or `GEMMSMITH_UPPER`.
  int32_t triangle;
  // Whether the result goes to D, and C is only read.
  int32_t separate_output;
  // 0 for none, `GEMMSMITH_MATRIX_SCALES` or `GEMMSMITH_ROW_SCALES`.
  int32_t scales;
  // The leading dimension of D; 0 means that of C.
  size_t output_leading;
  // The distance between the matrices of D; 0 means that of C, or tightly packed if D does not lie as C does.
  size_t output_stride;
  // Whether alpha and beta lie on the device, where the operands' `factors` say.
  int32_t device_factors;
  // Must be 0.
  int32_t reserved;
} gemmsmith_problem;

// One product of a listed batch.
typedef struct gemmsmith_list_entry {
  // Its alpha.
  double alpha;
  // Its beta.
  double beta;
  // Its offsets in A, B and C, which add to those of the operands.
  size_t offsets[3];
} gemmsmith_list_entry;

// What one call computes on. Offsets count elements.
typedef struct gemmsmith_operands {
  // `sizeof(gemmsmith_operands)`.
  size_t size;
  // The factor of op(A) * op(B). If it is 0, A and B are not read.
  double alpha;
  // The factor of C. If it is 0, C is not read.
  double beta;
  // A, B and C.
  cl_mem buffers[3];
  // Where they start.
  size_t offsets[3];
  // Memory to use in place of the engine's pool, or null.
  cl_mem workspace;
  // Where that starts.
  size_t workspace_offset;
  // For `GEMMSMITH_LISTED`, one entry for each product; `alpha` and `beta` above are then ignored.
  const struct gemmsmith_list_entry *list;
  // The events to start after.
  const cl_event *waits;
  // How many there are.
  size_t wait_count;
  // The imaginary parts of alpha and beta, for complex types.
  double imaginary[2];
  // Null, or those of each entry of `list`: two values for each.
  const double *list_imaginary;
  // D, if the output is separate. It may be C itself; and if beta is 0, C may be null. A list gives it C's offsets.
  cl_mem output;
  // Where that starts.
  size_t output_offset;
  // The bias, if the problem has one. It has C's type, and a batch shares it.
  cl_mem bias;
  // Where that starts.
  size_t bias_offset;
  // The `float` scales of A and of B, for each that is scaled fp8. Those of a batch's matrices follow each other.
  cl_mem scales[2];
  // Where they start.
  size_t scale_offsets[2];
  // Alpha and beta, if the problem has `device_factors`. They have the type of the sums, and replace the values above.
  cl_mem factors[2];
  // Where they lie.
  size_t factor_offsets[2];
} gemmsmith_operands;

// What one call computes on, in CUDA's memory. Nothing can check that the matrices are as large as the problem says.
typedef struct gemmsmith_cuda_operands {
  // `sizeof(gemmsmith_cuda_operands)`.
  size_t size;
  // The factor of op(A) * op(B). If it is 0, A and B are not read.
  double alpha;
  // The factor of C. If it is 0, C is not read.
  double beta;
  // The imaginary parts of alpha and beta, for complex types.
  double imaginary[2];
  // A.
  const void *a;
  // B. TRMM and TRSM write it.
  const void *b;
  // C.
  void *c;
  // D, if the output is separate. It may be C itself; and if beta is 0, C may be null.
  void *output;
  // The bias, if the problem has one. It has C's type, and a batch shares it.
  const void *bias;
  // Memory to use in place of the engine's pool, or null.
  void *workspace;
  // Its size.
  size_t workspace_bytes;
  // For `GEMMSMITH_LISTED`, one entry for each product, on the host; the factors above are then ignored.
  const struct gemmsmith_list_entry *list;
  // Null, or the imaginary parts of each entry's factors: two values for each.
  const double *list_imaginary;
  // The scales of A and of B, for each that is scaled fp8. Those of a batch's matrices follow each other.
  const float *scales[2];
  // Alpha and beta, if the problem has `device_factors`. They have the type of the sums, and replace the values above.
  const void *factors[2];
} gemmsmith_cuda_operands;

// A BLAS routine, with the arguments that BLAS gives it. It ignores the fields that it does not have.
typedef struct gemmsmith_routine {
  // `sizeof(gemmsmith_routine)`.
  size_t size;
  // BLAS's m.
  size_t m;
  // BLAS's n.
  size_t n;
  // BLAS's k.
  size_t k;
  // The leading dimensions of A, B and C, or the increments of x and y; 0 means tightly packed.
  size_t leading[3];
  // `GEMMSMITH_GEMV`, `GEMMSMITH_SYMM` and so on.
  int32_t kind;
  // The type of all operands, as in `gemmsmith_problem`.
  int32_t element;
  // Whether rows are contiguous, and not columns.
  int32_t row_major;
  // 0 for none, `GEMMSMITH_TRANSPOSE` or `GEMMSMITH_CONJUGATE_TRANSPOSE`.
  int32_t transpose;
  // `GEMMSMITH_LOWER` or `GEMMSMITH_UPPER`: what is stored of a square A, or written of C.
  int32_t triangle;
  // Whether a square A is on the right side.
  int32_t right_side;
  // Whether the diagonal of a triangular A is all ones, and is not read.
  int32_t unit_diagonal;
  // Must be 0.
  int32_t reserved;
  // For TRSM, the number of solves; 0 means one.
  size_t batch;
  // The distances between the matrices of A, and of B, in a batch. With 0 for A, the batch shares one triangle.
  size_t strides[2];
} gemmsmith_routine;

// The call did its work.
#define GEMMSMITH_SUCCESS 0

// An argument is null or invalid, or the operands do not fit the problem. C is untouched.
#define GEMMSMITH_ERROR_ARGUMENT 1

// An engine or plan was never created, or has been destroyed.
#define GEMMSMITH_ERROR_HANDLE 2

// The device cannot compute this problem, such as f64 without `cl_khr_fp64`.
#define GEMMSMITH_ERROR_UNSUPPORTED 3

// There is not enough device memory or workspace.
#define GEMMSMITH_ERROR_MEMORY 4

// OpenCL refused a call, or no kernel compiled.
#define GEMMSMITH_ERROR_OPENCL 5

// The tuning file could not be read or written.
#define GEMMSMITH_ERROR_FILE 6

// Tuning found no kernel, or gemmsmith has a fault.
#define GEMMSMITH_ERROR_INTERNAL 7

// CUDA's driver or NVRTC is missing, or refused a call.
#define GEMMSMITH_ERROR_CUDA 8

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Creates an engine for a device of an OpenCL context, which it retains. `options` may be null.
//
// # Safety
// Every pointer, here and in the other functions, must be null or valid.
gemmsmith_status gemmsmith_engine_create(cl_context context,
                                         cl_device_id device,
                                         const struct gemmsmith_options *options,
                                         struct gemmsmith_engine **engine);

// Destroys an engine. Work that is enqueued still completes. Null is ignored.
gemmsmith_status gemmsmith_engine_destroy(struct gemmsmith_engine *engine);

// Enqueues a product, choosing and compiling its kernels if it is new. Unless `event` is null, it receives one
// event for all of the work, which the caller releases.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_gemm(const struct gemmsmith_engine *engine,
                                cl_command_queue queue,
                                const struct gemmsmith_problem *problem,
                                const struct gemmsmith_operands *operands,
                                cl_event *event);

// Chooses and compiles the kernels for a problem.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_plan_create(const struct gemmsmith_engine *engine,
                                       const struct gemmsmith_problem *problem,
                                       struct gemmsmith_plan **plan);

// The bytes of workspace that a call of the plan uses, from the engine's pool or from the operands.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_plan_workspace_bytes(const struct gemmsmith_plan *plan, size_t *bytes);

// Enqueues a plan's product. `event` is as for `gemmsmith_gemm`.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_plan_enqueue(const struct gemmsmith_plan *plan,
                                        cl_command_queue queue,
                                        const struct gemmsmith_operands *operands,
                                        cl_event *event);

// Destroys a plan. Work that is enqueued still completes. Null is ignored.
gemmsmith_status gemmsmith_plan_destroy(struct gemmsmith_plan *plan);

// Searches for about `seconds` for the fastest kernel, verifies it, and saves it. Later calls and new plans use it.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_tune(const struct gemmsmith_engine *engine,
                                const struct gemmsmith_problem *problem,
                                double seconds);

// Creates an engine in the primary context of the GPU with this number, which CUDA's runtime uses too; or in
// `GEMMSMITH_CURRENT_CONTEXT`. `options` may be null.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_cuda_engine_create(int32_t device,
                                              const struct gemmsmith_options *options,
                                              struct gemmsmith_engine **engine);

// Enqueues a product on a `cudaStream_t` or a `CUstream`, choosing and compiling its kernels if it is new. The stream
// may be null, for the default one, and may be under capture.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_cuda_gemm(const struct gemmsmith_engine *engine,
                                     void *stream,
                                     const struct gemmsmith_problem *problem,
                                     const struct gemmsmith_cuda_operands *operands);

// Enqueues a plan's product. `stream` is as for `gemmsmith_cuda_gemm`.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_cuda_plan_enqueue(const struct gemmsmith_plan *plan,
                                             void *stream,
                                             const struct gemmsmith_cuda_operands *operands);

// Enqueues a BLAS routine. Its operands have no output, bias, workspace or list. `event` is as for `gemmsmith_gemm`.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_blas(const struct gemmsmith_engine *engine,
                                cl_command_queue queue,
                                const struct gemmsmith_routine *routine,
                                const struct gemmsmith_operands *operands,
                                cl_event *event);

// The same, on CUDA. `stream` is as for `gemmsmith_cuda_gemm`.
//
// # Safety
// Every pointer must be null or valid.
gemmsmith_status gemmsmith_cuda_blas(const struct gemmsmith_engine *engine,
                                     void *stream,
                                     const struct gemmsmith_routine *routine,
                                     const struct gemmsmith_cuda_operands *operands);

// Why this thread's last failed call failed. The text stays valid until its next one does.
const char *gemmsmith_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GEMMSMITH_H */
