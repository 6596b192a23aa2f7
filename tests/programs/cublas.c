/* Calls the mock of cuBLAS, in the scene that its argument names. The mocks print where each call went. */

#define _GNU_SOURCE
#include "../mocks/mocks.h"
#include "scenes.h"

#include <fenv.h>
#include <pthread.h>
#include <string.h>

enum { N, T, CONJUGATED };
enum { LOWER, UPPER };
enum { LEFT, RIGHT };
enum { NON_UNIT, UNIT };
enum { F32 = 0, F64 = 1, C32 = 4, BF16 = 14, COMPUTE_32F = 68, COMPUTE_32F_PEDANTIC = 69, COMPUTE_32F_FAST_TF32 = 77 };
/* cuBLASLt's attributes and epilogues. */
enum { POINTER_MODE = 2, TRANSA = 3, EPILOGUE = 7, BIAS_POINTER = 8, A_SCALE_POINTER = 17, UNHEARD_OF = 45 };
enum { ORDER = 1, BATCH_COUNT = 5, STRIDED_BATCH_OFFSET = 6 };
enum { NO_EPILOGUE = 1, RELU = 2, WITH_BIAS = 4, GELU = 32, AUXILIARY = 128 };

static const float alpha[] = {2, 5}, beta[] = {3, 7}, zero[] = {0, 0};
static Handle handle = {.stream = (void *)0x51};
static Handle on_device = {.stream = (void *)0x51, .pointer_mode = 1};

static size_t lt_workspace_bytes = 1 << 20;

#define STRIDE (1 << 24)
#define SIZES 2048, 1024, 3072
#define PLAIN(a_operation, lda) &handle, a_operation, N, SIZES, alpha, A, lda, B, 3072, beta, C, 2048
#define STRIDED &handle, N, T, SIZES, alpha, A, 2048, STRIDE, B, 1024, 0, beta, C, 2048, STRIDE, 3
#define TYPED_AS(type, compute, algorithm) \
    &handle, N, N, SIZES, alpha, A, type, 2048, B, type, 3072, beta, C, type, 2048, compute, algorithm
#define STRIDED_AS(type) \
    &handle, N, T, SIZES, alpha, A, type, 2048, STRIDE, B, type, 1024, 0, beta, C, type, 2048, STRIDE, 3, COMPUTE_32F, \
        99

static void *product(void *on) {
    EXPECT(!cublasSgemm_v2(on, N, N, SIZES, alpha, A, 2048, B, 3072, beta, C, 2048));
    return NULL;
}

/* Makes a TN product, with one of the operation's attributes set. */
static void matmul(int epilogue, int attribute, int64_t value, const float *c_factor, void *d) {
    Attributes *operation, *a, *b, *c;
    cublasLtMatmulDescCreate(&operation, COMPUTE_32F, F32);
    operation->values[TRANSA] = T;
    operation->values[EPILOGUE] = epilogue;
    operation->values[attribute] = value;
    cublasLtMatrixLayoutCreate(&a, F32, 3072, 2048, 3072);
    cublasLtMatrixLayoutCreate(&b, F32, 3072, 1024, 3072);
    cublasLtMatrixLayoutCreate(&c, F32, 2048, 1024, 2048);
    EXPECT(!cublasLtMatmul(&handle, operation, alpha, A, a, B, b, c_factor, C, c, d, c, &handle, WORKSPACE,
                           lt_workspace_bytes, (void *)0x52));
}

static void row_major_batch(void) {
    Attributes *operation;
    Attributes *layouts[3];
    const int shapes[3][2] = {{2048, 3072}, {3072, 1024}, {2048, 1024}};
    cublasLtMatmulDescCreate(&operation, COMPUTE_32F, F32);
    for (int index = 0; index < 3; index++) {
        cublasLtMatrixLayoutCreate(&layouts[index], F32, shapes[index][0], shapes[index][1], shapes[index][1]);
        int64_t *values = layouts[index]->values;
        values[ORDER] = 1;
        values[BATCH_COUNT] = 2;
        values[STRIDED_BATCH_OFFSET] = STRIDE;
    }
    EXPECT(!cublasLtMatmul(&handle, operation, alpha, A, layouts[0], B, layouts[1], beta, C, layouts[2], C, layouts[2],
                           NULL, WORKSPACE, lt_workspace_bytes, NULL));
}

static void served(void) {
    EXPECT(!cublasSgemm_v2(PLAIN(N, 2052)) && !cublasSgemm_v2_64(PLAIN(CONJUGATED, 3072)));
    EXPECT(!cublasCgemm_v2(PLAIN(CONJUGATED, 3072)) && !cublasCgemm_v2_64(PLAIN(T, 3072)));
    EXPECT(!cublasSgemmStridedBatched(STRIDED) && !cublasSgemmStridedBatched_64(STRIDED));
    EXPECT(!cublasCgemmStridedBatched(STRIDED) && !cublasCgemmStridedBatched_64(STRIDED));
    EXPECT(!cublasGemmEx(TYPED_AS(F32, COMPUTE_32F, -1)) && !cublasGemmEx_64(TYPED_AS(C32, COMPUTE_32F, 99)));
    EXPECT(!cublasGemmStridedBatchedEx(STRIDED_AS(F32)) && !cublasGemmStridedBatchedEx_64(STRIDED_AS(C32)));
    matmul(WITH_BIAS, BIAS_POINTER, (int64_t)BIAS, zero, D);
    matmul(WITH_BIAS | GELU, BIAS_POINTER, (int64_t)BIAS, beta, D);
    matmul(RELU, BIAS_POINTER, 0, beta, C);
    row_major_batch();
}

static void passed_on(void) {
    EXPECT(!cublasSgemm_v2(&handle, N, N, 8, 8, 8, alpha, A, 8, B, 8, beta, C, 8));
    EXPECT(!cublasGemmStridedBatchedEx_64(STRIDED_AS(BF16)));
    EXPECT(!cublasGemmEx(TYPED_AS(F32, COMPUTE_32F_PEDANTIC, -1)));
    for (int mode = 1; mode <= 2; mode++) product(&(Handle){.math_mode = mode});
    EXPECT(!cublasSsymm_v2(&on_device, LEFT, LOWER, 4096, 4096, BIAS, A, 4096, B, 4096, BIAS, C, 4096));
    matmul(NO_EPILOGUE, POINTER_MODE, 2, beta, C);

    EXPECT(!cublasGemmEx_64(TYPED_AS(F32, COMPUTE_32F, 24)));
    matmul(GELU | AUXILIARY, BIAS_POINTER, 0, beta, C);
    matmul(NO_EPILOGUE, A_SCALE_POINTER, (int64_t)BIAS, beta, C);
    matmul(NO_EPILOGUE, UNHEARD_OF, 1, beta, C);

    /* cuBLAS alone says what is an error. */
    EXPECT(cublasSgemm_v2(&handle, N, N, -1, 1024, 3072, alpha, A, 2048, B, 3072, beta, C, 2048) == 7);
    EXPECT(!cublasSgemm_v2(PLAIN(N, 2047)) && !cublasSgemm_v2(PLAIN(3, 2048)));
    EXPECT(!cublasSgemm_v2(&handle, N, N, SIZES, NULL, A, 2048, B, 3072, beta, C, 2048));
    EXPECT(!cublasSgemm_v2(&handle, N, N, SIZES, alpha, A, 2048, B, 3072, beta, A, 2048));
    matmul(WITH_BIAS, BIAS_POINTER, 0, beta, C);
    product(NULL);
    product(&(Handle){.stream = FOREIGN_STREAM});
}

static void routines(void) {
    EXPECT(!cublasSsyrk_v2(&handle, LOWER, N, 2048, 3072, alpha, A, 2048, beta, C, 2048));
    EXPECT(!cublasSsyrk_v2_64(&handle, UPPER, CONJUGATED, 2048, 3072, alpha, A, 3072, beta, C, 2048));
    EXPECT(!cublasCsyrk_v2(&handle, UPPER, T, 2048, 3072, alpha, A, 3072, beta, C, 2048));
    EXPECT(!cublasStrsm_v2(&handle, LEFT, UPPER, N, UNIT, 4096, 8192, alpha, A, 4096, B, 4096));
    EXPECT(!cublasCtrsm_v2_64(&handle, RIGHT, UPPER, CONJUGATED, NON_UNIT, 8192, 4096, alpha, A, 4096, B, 8192));

    EXPECT(!cublasStrsm_v2_64(&handle, LEFT, LOWER, N, UNIT, 4096, 16, alpha, A, 4096, B, 4096));
    EXPECT(!cublasCsyrk_v2_64(&handle, LOWER, CONJUGATED, 2048, 3072, alpha, A, 3072, beta, C, 2048));
    EXPECT(!cublasSsyrk_v2(&handle, 2, N, 2048, 3072, alpha, A, 2048, beta, C, 2048));
    EXPECT(!cublasCtrsm_v2(&handle, RIGHT, LOWER, N, UNIT, 4096, 8192, alpha, A, 4096, B, 4096));
    EXPECT(!cublasStrsm_v2(&handle, LEFT, LOWER, N, UNIT, 4096, 8192, alpha, A, 4096, A, 4096));
}

/* The host would crash if it read the factors or the arrays of addresses, which are all on the device. */
static void indirect(void) {
    EXPECT(!cublasSgemmBatched(PLAIN(N, 2048), 3));
    EXPECT(!cublasGemmBatchedEx_64(&on_device, N, N, SIZES, BIAS, A, C32, 2048, B, C32, 3072, BIAS, C, C32, 2048, 3,
                                   COMPUTE_32F, 0));
    EXPECT(!cublasSgemm_v2(&on_device, N, N, SIZES, BIAS, A, 2048, B, 3072, BIAS, C, 2048));
    matmul(NO_EPILOGUE, POINTER_MODE, 1, BIAS, C);
    EXPECT(!cublasSgemmBatched(&handle, N, N, SIZES, alpha, A, 2048, NULL, 3072, beta, C, 2048, 3));
}

static void further_functions(void) {
    EXPECT(!cublasSgemmEx(&handle, N, N, SIZES, alpha, A, F32, 2048, B, F32, 3072, beta, C, F32, 2048));
    EXPECT(!cublasGemmEx(TYPED_AS(F32, COMPUTE_32F, 23)) && !cublasGemmEx(TYPED_AS(F32, COMPUTE_32F, 115)));
    EXPECT(!cublasSsyrkx(&handle, UPPER, T, 2048, 3072, alpha, A, 3072, B, 3072, beta, C, 2048));
    EXPECT(!cublasCherk_v2(&handle, LOWER, CONJUGATED, 2048, 3072, alpha, A, 3072, beta, C, 2048));
    EXPECT(!cublasCsyr2k_v2(&handle, UPPER, N, 2048, 3072, alpha, A, 2048, B, 2048, beta, C, 2048));
    EXPECT(!cublasSsymm_v2(&handle, RIGHT, UPPER, 2048, 4096, alpha, A, 4096, B, 2048, beta, C, 2048));
    EXPECT(!cublasStrmm_v2(&handle, LEFT, LOWER, N, UNIT, 4096, 2048, alpha, A, 4096, B, 4096, C, 4100));

    EXPECT(!cublasCherk_v2(&handle, LOWER, N, 256, 64, alpha, A, 256, beta, C, 256));
    EXPECT(!cublasCherk_v2(&handle, LOWER, T, 2048, 3072, alpha, A, 3072, beta, C, 2048));
    EXPECT(!cublasCsyr2k_v2(&handle, UPPER, CONJUGATED, 2048, 3072, alpha, A, 3072, B, 3072, beta, C, 2048));
    EXPECT(!cublasStrmm_v2(&handle, LEFT, LOWER, N, UNIT, 4096, 2048, alpha, A, 4096, B, 4096, C, 4095));
    EXPECT(!cublasSgemmEx(&handle, N, N, SIZES, alpha, A, C32, 2048, B, C32, 3072, beta, C, C32, 2048));
}

static void counted(void) {
    int sizes[] = {10, 20}, batches[] = {3, 5}, plain[] = {N, N};
    EXPECT(!cublasCgemm3m(&handle, N, N, 100, 100, 100, alpha, A, 100, B, 100, beta, C, 100));
    EXPECT(!cublasSgemv_v2(&handle, N, 500, 700, alpha, A, 500, B, 1, beta, C, 1));
    EXPECT(!cublasSgemmGroupedBatched(&handle, plain, plain, sizes, sizes, sizes, alpha, A, sizes, B, sizes, beta, C,
                                      sizes, 2, batches));
}

/* Two large products that allow TF32, a small one, a complex one, and a large one that does not allow it. */
static void tf32(void) {
    Handle allowing = {.math_mode = 3};
#define CUBE(on, size) on, N, N, size, size, size, alpha, A, size, B, size, zero, C, size
    EXPECT(!cublasSgemm_v2(CUBE(&allowing, 8192)));
    EXPECT(!cublasGemmEx(&handle, N, T, 4096, 4096, 4096, alpha, A, F32, 4096, B, F32, 4096, beta, C, F32, 4096,
                         COMPUTE_32F_FAST_TF32, -1));
    EXPECT(!cublasSgemm_v2(CUBE(&allowing, 1024)));
    EXPECT(!cublasCgemm_v2(CUBE(&allowing, 4096)));
    EXPECT(!cublasSgemm_v2(CUBE(&handle, 8192)));
}

static void repeated(void) {
    for (int call = 0; call < 3; call++) product(&handle);
}

static void *in_own_context(void *stream) {
    cuCtxSetCurrent((size_t)stream % 2 ? SECOND_CONTEXT : FIRST_CONTEXT);
    return product(&(Handle){.stream = stream});
}

static void threads(void) {
    pthread_t all[8];
    for (size_t index = 0; index < 8; index++)
        EXPECT(!pthread_create(&all[index], NULL, in_own_context, (void *)(0x60 + index)));
    for (size_t index = 0; index < 8; index++) pthread_join(all[index], NULL);
}

/* No stream's work ever completes, so each keeps its share of the limit. */
static void streams(void) {
    for (size_t index = 0; index < 200; index++) product(&(Handle){.stream = (void *)(0x100 + index)});
}

static void memory(void) {
    Handle *own;
    cublasCreate_v2(&own);
    EXPECT(!cublasSgemm_v2(own, N, N, 4096, 4096, 4096, alpha, A, 4096, B, 4096, beta, C, 4096));
    EXPECT(mock_peak_bytes() > 10 << 20 && mock_live_bytes() < 1 << 20 && mock_idle_bytes() > 10 << 20);
    cublasDestroy_v2(own);
    EXPECT(mock_idle_bytes() == 0);
}

/* Only the first stream that needs a little workspace keeps it. */
static void reserve(void) {
    for (size_t call = 0; call < 6; call++) {
        Handle own = {.stream = (void *)(0x70 + call % 3)};
        EXPECT(!cublasSgemm_v2(&own, N, N, 256, 256, 32768, alpha, A, 256, B, 32768, beta, C, 256));
        EXPECT(mock_live_bytes() >= 16 << 20 && mock_live_bytes() < 17 << 20);
        EXPECT(call > 0 || mock_idle_bytes() == 0);
    }
}

static void graph(void) {
    mock_capture(handle.stream);
    product(&handle);
    const size_t of_graph = mock_live_bytes();
    mock_add_node();
    product(&handle);
    EXPECT(of_graph > 0 && mock_live_bytes() == of_graph);
    mock_capture(NULL);
    product(&handle);
    const size_t with_counters = mock_live_bytes();
    mock_destroy_graphs();
    product(&handle);
    EXPECT(mock_live_bytes() == with_counters - of_graph);
}

static size_t workspace_of_product(void) { return product(&handle), mock_last_workspace(); }

/* One stream's handle stands for two branches of a graph. */
static void branches(void) {
    mock_capture(handle.stream);
    const size_t before_fork = workspace_of_product();
    void *const fork = mock_last_node();
    const size_t of_first = workspace_of_product();
    mock_depend_on(fork);
    const size_t of_second = workspace_of_product();
    EXPECT(of_first == before_fork && of_second != of_first && workspace_of_product() == of_second);
    mock_depend_on(NULL);
    const size_t of_root = workspace_of_product();
    EXPECT(of_root != of_first && of_root != of_second);
}

/* The first product can do without workspace. The second has too few tiles to do without slices of k. */
static void graphs(void) {
    for (int index = 0; index < 32; index++) {
        mock_capture(handle.stream);
        EXPECT(!cublasSgemm_v2(&handle, N, N, 4096, 4096, 4096, alpha, A, 4096, B, 4096, beta, C, 4096));
    }
    for (int index = 0; index < 24; index++) {
        mock_capture(handle.stream);
        EXPECT(!cublasSgemm_v2(&handle, N, N, 256, 256, 32768, alpha, A, 256, B, 32768, beta, C, 256));
    }
    mock_capture(NULL);
    EXPECT(mock_live_bytes() <= 768 << 20);
    product(&handle);
    EXPECT(mock_peak_bytes() <= 1 << 30);
}

static void denied_workspace(void) {
    Handle *own;
    cublasCreate_v2(&own);
    cublasSetWorkspace_v2(own, WORKSPACE, 128 << 10);
    product(own);
    cublasDestroy_v2(own);

    lt_workspace_bytes = 1024;
    matmul(NO_EPILOGUE, BIAS_POINTER, 0, beta, C);
}

/* Calls that are too small to gain, a GEMV, and one that nothing can make invariant. */
static void small_calls(void) {
    EXPECT(!cublasSgemm_v2(&handle, T, N, 64, 1, 64, alpha, A, 64, B, 64, beta, C, 64));
    EXPECT(!cublasSgemv_v2(&handle, T, 3072, 2048, alpha, A, 3072, B, 1, beta, C, 1));
    EXPECT(!cublasSgemm_v2(&handle, N, N, 8, 8, 8, alpha, A, 8, B, 8, beta, C, 8));
    EXPECT(!cublasCgemm3m(&handle, N, N, 100, 100, 100, alpha, A, 100, B, 100, beta, C, 100));
}

static void batched_solves(void) {
    EXPECT(!cublasStrsmBatched(&handle, LEFT, LOWER, N, UNIT, 32, 8, alpha, A, 32, B, 32, 1000));
    EXPECT(!cublasStrsmBatched(&handle, LEFT, LOWER, N, UNIT, 4, 8, alpha, A, 4, B, 4, 1000));
    EXPECT(!cublasStrsmBatched(&handle, LEFT, LOWER, N, UNIT, 1000, 8, alpha, A, 1000, B, 1000, 3));
}

static void restricted(void) {
    product(&(Handle){.multiprocessors = 16});

    cublasSetLoggerCallback(puts);
    product(&handle);
    cublasSetLoggerCallback(NULL);

    cuCtxSetCurrent(GREEN_CONTEXT);
    product(&handle);
}

static const double double_one[] = {1, 0};

static void doubles(void) {
    EXPECT(!cublasDgemm_v2(&handle, N, N, 2048, 128, 3072, double_one, A, 2048, B, 3072, double_one, C, 2048));
    EXPECT(!cublasZgemm_v2(&handle, N, N, 2048, 128, 3072, double_one, A, 2048, B, 3072, double_one, C, 2048));
}

static void large_complex_product(void) {
    EXPECT(!cublasZgemm_v2(&handle, N, N, 4096, 4096, 4096, double_one, A, 4096, B, 4096, double_one, C, 4096));
}

static void residues(void) {
    large_complex_product();
    puts("captured");
    mock_capture(handle.stream);
    large_complex_product();
    mock_capture(NULL);
}

static void *with_traps(void *unused) {
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    cuCtxSetCurrent(FIRST_CONTEXT);
    EXPECT(!cublasSgemm_v2(&handle, N, N, SIZES, alpha, A, 2048, B, 3072, beta, C, 2048));
    EXPECT(fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
    return unused;
}

/* A thread with a small stack, on which any floating-point exception ends the process. */
static void delicate_thread(void) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    EXPECT(!pthread_create(&thread, &small, with_traps, NULL));
    pthread_join(thread, NULL);
}

int main(int count, char **arguments) {
    const Scene scenes[] = {
        SCENE(served),          SCENE(passed_on),      SCENE(repeated),   SCENE(threads),
        SCENE(streams),         SCENE(memory),         SCENE(graph),      SCENE(branches),
        SCENE(graphs),          SCENE(routines),       SCENE(restricted), SCENE(doubles),
        SCENE(delicate_thread), SCENE(reserve),        SCENE(indirect),   SCENE(further_functions),
        SCENE(counted),         SCENE(tf32),           SCENE(residues),   SCENE(denied_workspace),
        SCENE(small_calls),     SCENE(batched_solves),
    };
    return play_named(scenes, sizeof scenes / sizeof *scenes, count, arguments);
}
