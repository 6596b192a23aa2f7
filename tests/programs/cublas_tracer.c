/* A preload that stands between the stand-in and cuBLAS. */

#define _GNU_SOURCE
#include "../mocks/mocks.h"

#include <dlfcn.h>

int cublasSgemm_v2(GEMM(int)) {
    int (*next)(GEMM(int)) = dlsym(RTLD_NEXT, "cublasSgemm_v2");
    puts("traced");
    return next(handle, a_operation, b_operation, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
