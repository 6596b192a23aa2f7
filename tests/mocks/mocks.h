/* What the mocks of NVIDIA's libraries share with the programs that use them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

#define FIRST_CONTEXT ((void *)0xc0)
#define SECOND_CONTEXT ((void *)0xc1)
/* It has only some of the multiprocessors. */
#define GREEN_CONTEXT ((void *)0xc2)
/* It belongs to none of them. */
#define FOREIGN_STREAM ((void *)0xf0)

/* Addresses on the device. */
#define A ((void *)0xa000000000)
#define B ((void *)0xb000000000)
#define C ((void *)0xc000000000)
#define D ((void *)0xd000000000)
#define BIAS ((void *)0xe000000000)
#define WORKSPACE ((void *)0xf000000000)

int cuCtxSetCurrent(void *context);

/* The memory that is allocated now, the most that has been, and what a pool keeps of that which was freed. */
size_t mock_live_bytes(void), mock_peak_bytes(void), mock_idle_bytes(void);
/* The address of the last product's workspace. */
size_t mock_last_workspace(void);
/* Begins to capture a stream; or, with null, ends that. */
void mock_capture(void *stream);
/* The node that the captured stream's next one will follow, how to set it, and how to add one. */
void *mock_last_node(void);
void mock_depend_on(void *node);
void mock_add_node(void);
void mock_destroy_last_graph(void), mock_destroy_graphs(void);

/* A cuBLAS handle. */
typedef struct {
    void *stream;
    int pointer_mode, math_mode, multiprocessors;
    /* Which copy of the mock made it, if any did. No other takes it. */
    const void *maker;
} Handle;

/* A cuBLASLt descriptor or layout: its attributes, by number. */
enum { ATTRIBUTES = 48 };
typedef struct {
    int64_t values[ATTRIBUTES];
} Attributes;

#define TYPED(Int) Handle *handle, int a_operation, int b_operation, Int m, Int n, Int k, const void *alpha, void *a
#define GEMM(Int) TYPED(Int), Int lda, void *b, Int ldb, const void *beta, void *c, Int ldc
#define BATCHED(Int) \
    TYPED(Int), Int lda, int64_t a_stride, void *b, Int ldb, int64_t b_stride, const void *beta, void *c, Int ldc, \
        int64_t c_stride, Int batch
#define EXTENDED(Int) \
    TYPED(Int), int a_type, Int lda, void *b, int b_type, Int ldb, const void *beta, void *c, int c_type, Int ldc, \
        int compute, int algorithm
#define BATCHED_EXTENDED(Int) \
    TYPED(Int), int a_type, Int lda, int64_t a_stride, void *b, int b_type, Int ldb, int64_t b_stride, \
        const void *beta, void *c, int c_type, Int ldc, int64_t c_stride, Int batch, int compute, int algorithm
#define SYRK(Int) \
    Handle *handle, int fill, int operation, Int n, Int k, const void *alpha, void *a, Int lda, const void *beta, \
        void *c, Int ldc
#define GEMV \
    Handle *handle, int operation, int m, int n, const void *alpha, const void *a, int lda, const void *x, \
        int x_increment, const void *beta, void *y, int y_increment
#define TRSM(Int) \
    Handle *handle, int side, int fill, int operation, int diagonal, Int m, Int n, const void *alpha, void *a, \
        Int lda, void *b, Int ldb
#define BY_POINTERS(Int) GEMM(Int), Int batch
#define BY_POINTERS_EXTENDED(Int) \
    TYPED(Int), int a_type, Int lda, void *b, int b_type, Int ldb, const void *beta, void *c, int c_type, Int ldc, \
        Int batch, int compute, int algorithm
#define MIXED(Int) \
    TYPED(Int), int a_type, Int lda, void *b, int b_type, Int ldb, const void *beta, void *c, int c_type, Int ldc
/* SYR2K, SYRKX and, with a side and a fill mode for its options and m and n for its sizes, SYMM. */
#define TWO_INPUTS(Int) \
    Handle *handle, int fill, int operation, Int n, Int k, const void *alpha, void *a, Int lda, void *b, Int ldb, \
        const void *beta, void *c, Int ldc
#define TRMM(Int) TRSM(Int), void *c, Int ldc
#define GROUPED \
    Handle *handle, int *a_operations, int *b_operations, int *m, int *n, int *k, const void *alphas, void *a, \
        int *lda, void *b, int *ldb, const void *betas, void *c, int *ldc, int groups, int *batches
#define MATMUL \
    Handle *handle, Attributes *operation, const void *alpha, void *a, Attributes *a_layout, void *b, \
        Attributes *b_layout, const void *beta, void *c, Attributes *c_layout, void *d, Attributes *d_layout, \
        void *algorithm, void *workspace, size_t workspace_bytes, void *stream

int cublasSgemm_v2(GEMM(int)), cublasCgemm_v2(GEMM(int)), cublasSgemm_v2_64(GEMM(int64_t)),
    cublasCgemm_v2_64(GEMM(int64_t));
int cublasSgemmStridedBatched(BATCHED(int)), cublasSgemmStridedBatched_64(BATCHED(int64_t));
int cublasCgemmStridedBatched(BATCHED(int)), cublasCgemmStridedBatched_64(BATCHED(int64_t));
int cublasGemmEx(EXTENDED(int)), cublasGemmEx_64(EXTENDED(int64_t));
int cublasGemmStridedBatchedEx(BATCHED_EXTENDED(int)), cublasGemmStridedBatchedEx_64(BATCHED_EXTENDED(int64_t));
int cublasSsyrk_v2(SYRK(int)), cublasCsyrk_v2(SYRK(int)), cublasSsyrk_v2_64(SYRK(int64_t)),
    cublasCsyrk_v2_64(SYRK(int64_t));
int cublasStrsm_v2(TRSM(int)), cublasCtrsm_v2(TRSM(int)), cublasStrsm_v2_64(TRSM(int64_t)),
    cublasCtrsm_v2_64(TRSM(int64_t));
int cublasSgemmBatched(BY_POINTERS(int)), cublasGemmBatchedEx_64(BY_POINTERS_EXTENDED(int64_t));
int cublasSgemmEx(MIXED(int)), cublasCherk_v2(SYRK(int)), cublasStrmm_v2(TRMM(int));
int cublasSsyrkx(TWO_INPUTS(int)), cublasCsyr2k_v2(TWO_INPUTS(int)), cublasSsymm_v2(TWO_INPUTS(int));
int cublasSgemv_v2(GEMV), cublasCgemm3m(GEMM(int)), cublasStrsmBatched(TRSM(int), int batch),
    cublasSgemmGroupedBatched(GROUPED);
int cublasDgemm_v2(GEMM(int)), cublasZgemm_v2(GEMM(int));
int cublasCreate_v2(Handle **handle), cublasDestroy_v2(Handle *handle);
int cublasSetWorkspace_v2(Handle *handle, void *workspace, size_t bytes);
int cublasSetLoggerCallback(void *callback);
int cublasLtMatmul(MATMUL);
int cublasLtMatmulDescCreate(Attributes **operation, int compute, int scale_type);
int cublasLtMatrixLayoutCreate(Attributes **layout, int type, uint64_t rows, uint64_t columns, int64_t leading);
