/* A preload that stands in front of cuBLAS. With LIBRARY, it finds the real function there, and not as the next one. */

#define _GNU_SOURCE
#include "../mocks/mocks.h"

#include <dlfcn.h>

int cublasSgemm_v2(GEMM(int)) {
#ifdef LIBRARY
    int (*next)(GEMM(int)) = dlsym(dlopen(LIBRARY, RTLD_NOW), "cublasSgemm_v2");
#else
    int (*next)(GEMM(int)) = dlsym(RTLD_NEXT, "cublasSgemm_v2");
#endif
    puts("traced");
    return next(handle, a_operation, b_operation, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
