/* A library that is linked to one cuBLAS, among others that are linked to other copies. Each function is for ctypes. */

#include "../mocks/mocks.h"

static const float one = 1;
static Handle *handle;

/* One product that is served, which asks the handle for its settings, and one that is passed on. */
int multiply(void) {
    EXPECT(handle || !cublasCreate_v2(&handle));
    EXPECT(!cublasSgemm_v2(handle, 0, 0, 2048, 2048, 2048, &one, A, 2048, B, 2048, &one, C, 2048));
    EXPECT(!cublasSgemm_v2(handle, 0, 0, 8, 8, 8, &one, A, 8, B, 8, &one, C, 8));
    return 0;
}

/* Optimised, this jumps to cuBLAS, so the return address is that of its own caller. */
int finish(void) { return cublasDestroy_v2(handle); }
