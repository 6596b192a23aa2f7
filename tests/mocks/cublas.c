/* Stands for cuBLAS and cuBLASLt. It computes nothing, and prints the first and the last arguments that reach it. */

#pragma GCC diagnostic ignored "-Wunused-parameter"

#include "mocks.h"

#include <string.h>

enum { INVALID_VALUE = 7 };

static void *logger;

static void check_maker(const Handle *handle) { EXPECT(!handle || !handle->maker || handle->maker == &logger); }

#define PRODUCT(name, arguments, last) \
    int name(arguments) { \
        check_maker(handle); \
        if (c != C && c != A) puts("their result is not C"); \
        printf("theirs: %s %ld %ld %ld %ld\n", __func__, (long)m, (long)n, (long)k, (long)last); \
        return m < 0 ? INVALID_VALUE : 0; \
    }
#define ROUTINE(name, arguments, last) \
    int name(arguments) { return printf("theirs: %s %ld %ld\n", __func__, (long)n, (long)last) < 0; }
#define PRODUCTS(suffix, Int) \
    ROUTINE(cublasSsyrk_v2##suffix, SYRK(Int), ldc) \
    ROUTINE(cublasCsyrk_v2##suffix, SYRK(Int), ldc) \
    ROUTINE(cublasStrsm_v2##suffix, TRSM(Int), ldb) \
    ROUTINE(cublasCtrsm_v2##suffix, TRSM(Int), ldb) \
    PRODUCT(cublasSgemm_v2##suffix, GEMM(Int), ldc) \
    PRODUCT(cublasCgemm_v2##suffix, GEMM(Int), ldc) \
    PRODUCT(cublasSgemmStridedBatched##suffix, BATCHED(Int), batch) \
    PRODUCT(cublasCgemmStridedBatched##suffix, BATCHED(Int), batch) \
    PRODUCT(cublasGemmEx##suffix, EXTENDED(Int), algorithm) \
    PRODUCT(cublasGemmStridedBatchedEx##suffix, BATCHED_EXTENDED(Int), algorithm)

PRODUCTS(, int)
PRODUCTS(_64, int64_t)
PRODUCT(cublasSgemmBatched, BY_POINTERS(int), batch)
PRODUCT(cublasGemmBatchedEx_64, BY_POINTERS_EXTENDED(int64_t), algorithm)
PRODUCT(cublasSgemmEx, MIXED(int), ldc)
PRODUCT(cublasCgemm3m, GEMM(int), ldc)
ROUTINE(cublasCherk_v2, SYRK(int), ldc)
ROUTINE(cublasStrmm_v2, TRMM(int), ldc)
ROUTINE(cublasSsyrkx, TWO_INPUTS(int), ldc)
ROUTINE(cublasCsyr2k_v2, TWO_INPUTS(int), ldc)
ROUTINE(cublasSsymm_v2, TWO_INPUTS(int), ldc)
int cublasStrsmBatched(TRSM(int), int batch) { return printf("theirs: %s %d\n", __func__, batch) < 0; }
int cublasSgemmGroupedBatched(GROUPED) { return printf("theirs: %s %d\n", __func__, batches[groups - 1]) < 0; }
PRODUCT(cublasDgemm_v2, GEMM(int), ldc)
PRODUCT(cublasZgemm_v2, GEMM(int), ldc)

int cublasLtMatmul(MATMUL) { return printf("theirs: %s %zu %p\n", __func__, workspace_bytes, stream) < 0; }

int cublasCreate_v2(Handle **handle) { return *(*handle = malloc(sizeof(Handle))) = (Handle){.maker = &logger}, 0; }
int cublasDestroy_v2(Handle *handle) { return check_maker(handle), free(handle), puts("theirs: destroyed") < 0; }
int cublasSetWorkspace_v2(Handle *handle, void *workspace, size_t bytes) { return check_maker(handle), 0; }
int cublasSetStream_v2(Handle *handle, void *stream) { return check_maker(handle), handle->stream = stream, 0; }
int cublasSetPointerMode_v2(Handle *handle, int mode) { return check_maker(handle), handle->pointer_mode = mode, 0; }
int cublasSetLoggerCallback(void *callback) { return logger = callback, 0; }
int cublasGetLoggerCallback(void **callback) { return *callback = logger, 0; }

#define GETTER(name, Type, field) \
    int name(Handle *handle, Type *value) { return check_maker(handle), handle ? *value = handle->field, 0 : 1; }
GETTER(cublasGetStream_v2, void *, stream)
GETTER(cublasGetPointerMode_v2, int, pointer_mode)
GETTER(cublasGetMathMode, int, math_mode)
GETTER(cublasGetSmCountTarget, int, multiprocessors)

static int create(Attributes **made, Attributes values) { return *(*made = malloc(sizeof values)) = values, 0; }

int cublasLtMatmulDescCreate(Attributes **operation, int compute, int scale_type) {
    return create(operation, (Attributes){{compute, scale_type, [7] = 1, [26] = -1}});
}

int cublasLtMatrixLayoutCreate(Attributes **layout, int type, uint64_t rows, uint64_t columns, int64_t leading) {
    return create(layout, (Attributes){{type, 0, rows, columns, leading, 1}});
}

int cublasLtMatmulDescDestroy(Attributes *operation) { return free(operation), 0; }
int cublasLtMatrixLayoutDestroy(Attributes *layout) { return free(layout), 0; }

/* Like the real one, it takes only an attribute's own size, and with none it says what that is. */
static int get(Attributes *attributes, int which, size_t size, void *value, size_t room, size_t *written) {
    if (which >= ATTRIBUTES || (room != 0 && room != size)) return INVALID_VALUE;
    if (room) memcpy(value, &attributes->values[which], size);
    *written = size;
    return 0;
}

int cublasLtMatmulDescGetAttribute(Attributes *operation, int which, void *value, size_t room, size_t *written) {
    return get(operation, which, which == 8 || which == 17 ? 8 : 4, value, room, written);
}

int cublasLtMatrixLayoutGetAttribute(Attributes *layout, int which, void *value, size_t room, size_t *written) {
    return get(layout, which, (which >= 2 && which <= 4) || which == 6 ? 8 : 4, value, room, written);
}

int cublasSgemv_v2(GEMV) { return printf("theirs: %s %d %d\n", __func__, m, n) < 0; }
