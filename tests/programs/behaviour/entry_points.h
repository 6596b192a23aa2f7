// The ways into cuBLAS beside a plain product. Sums of small integers are exact, in TF32 too.

#include <dlfcn.h>

static __global__ void point_at(float **addresses, float *first, size_t stride, int count, int step) {
    for (int index = threadIdx.x; index < count; index += blockDim.x)
        addresses[index] = first + index * step % count * stride;
}

static __global__ void set_factors(float *factors, float alpha, float beta) {
    factors[0] = alpha;
    factors[1] = beta;
}

// The addresses are written on the device just before the call, are in no order, and are not all aligned. B is shared.
SCENE(batches_by_pointers) {
    const Stream stream;
    const Handle handle(stream);
    const int count = 25;
    for (const int size : {448, 640}) {
        const size_t stride = 2 * size * size + 2;
        const Matrix a(count * stride), b(stride), c(count * stride), arrays(6 * count);
        float **const addresses = reinterpret_cast<float **>(arrays.device);
        float **const of_a = addresses, **const of_b = addresses + count, **const of_c = addresses + 2 * count;
        point_at<<<1, 32, 0, stream>>>(of_a, a.device, stride, count, 7);
        point_at<<<1, 32, 0, stream>>>(of_b, b.device, stride, count, 0);
        point_at<<<1, 32, 0, stream>>>(of_c, c.device, stride, count, 3);
        MUST(cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_T, size, size, size, &ONE, of_a, size, of_b, size, &ONE,
                                of_c, size, count));
        OBSERVE(c.digest());
        const cuComplex factor = {1, -2};
        MUST(cublasGemmBatchedEx(handle, CUBLAS_OP_C, CUBLAS_OP_N, size, size, size, &factor, (void **)of_a, CUDA_C_32F,
                                 size, (void **)of_b, CUDA_C_32F, size, &factor, (void **)of_c, CUDA_C_32F, size, count,
                                 CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
        OBSERVE(c.digest());
    }
}

// A graph must take the factors as they are when it runs. With a beta of 0, the NaNs in C do not count.
SCENE(factors_on_the_device) {
    const Stream stream;
    const Handle handle(stream);
    const Matrix factors(2);
    MUST(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    for (const int columns : {48, 2048}) {
        const Product product(2048, columns, 4096);
        const auto call = [&] { MUST(product.call(handle, factors.device, factors.device + 1)); };
        product.c.poison();
        set_factors<<<1, 1, 0, stream>>>(factors.device, 2, 0);
        call();
        OBSERVE(product.c.digest());
        const cudaGraphExec_t instance = instantiate(capture(stream, call));
        for (const float alpha : {3, 0}) {
            set_factors<<<1, 1, 0, stream>>>(factors.device, alpha, 2);
            MUST(cudaGraphLaunch(instance, stream));
            OBSERVE(product.c.digest());
        }
    }
}

SCENE(mixed_function_and_idle_algorithms) {
    const Handle handle;
    const Product p(2048, 2048, 1024);
    MUST(cublasSgemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, p.m, p.n, p.k, &ONE, p.a.device, CUDA_R_32F, p.k, p.b.device,
                       CUDA_R_32F, p.k, &ONE, p.c.device, CUDA_R_32F, p.m));
    for (const int algorithm : {0, 23, 100, 115})
        OBSERVE(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, p.m, p.n, p.k, &ONE, p.a.device, CUDA_R_32F, p.k,
                             p.b.device, CUDA_R_32F, p.k, &ONE, p.c.device, CUDA_R_32F, p.m, CUBLAS_COMPUTE_32F,
                             cublasGemmAlgo_t(algorithm)));
    OBSERVE(p.c.digest());
}

SCENE(symmetric_and_triangular) {
    const Handle handle;
    const int n = 4096, k = 2304, leading = n + 4;
    const Matrix a(2 * n * n), b(2 * n * n), c(2 * leading * n);
    const auto lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
    const float two = 2;
    MUST(cublasSsyrkx(handle, lower, CUBLAS_OP_T, n, k, &two, a.device, k, b.device, k, &ONE, c.device, leading));
    MUST(cublasSsyr2k(handle, upper, CUBLAS_OP_N, n, k, &two, a.device, n, b.device, n, &two, c.device, leading));
    MUST(cublasSsymm(handle, CUBLAS_SIDE_RIGHT, upper, k, n, &two, a.device, n, b.device, k, &ONE, c.device, leading));
    OBSERVE(c.digest());
    MUST(cublasStrmm(handle, CUBLAS_SIDE_LEFT, upper, CUBLAS_OP_T, CUBLAS_DIAG_UNIT, n, k, &two, a.device, n, b.device,
                     n, c.device, leading));
    OBSERVE(c.digest());
    OBSERVE(b.digest());

    cuComplex *const x = (cuComplex *)a.device, *const y = (cuComplex *)b.device, *const z = (cuComplex *)c.device;
    const cuComplex factor = {1, -2};
    MUST(cublasCherk(handle, upper, CUBLAS_OP_C, n, k, &two, x, k, &two, z, leading));
    MUST(cublasCher2k(handle, lower, CUBLAS_OP_N, n, k, &factor, x, n, y, n, &two, z, leading));
    MUST(cublasChemm(handle, CUBLAS_SIDE_LEFT, lower, n, k, &factor, x, n, y, n, &factor, z, leading));
    OBSERVE(c.digest());
    OBSERVE(cublasCherk(handle, upper, CUBLAS_OP_T, n, k, &two, x, k, &two, z, leading));
    MUST(cublasCtrmm(handle, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT, k, n, &factor, x, n, y, k, y,
                     k));
    OBSERVE(b.digest());
}

// One large product inside and outside a graph, a Gram matrix, and one that is too small to gain.
SCENE(allowed_tf32) {
    const Stream stream;
    const Handle handle(stream);
    MUST(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
    const Product p(4096, 4096, 4096);
    const auto call = [&](const Matrix &other, int columns) {
        MUST(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, p.m, columns, p.k, &ONE, p.a.device, p.m, other.device, p.n,
                         &ONE, p.c.device, p.m));
    };
    call(p.b, p.n);
    MUST(cudaGraphLaunch(instantiate(capture(stream, [&] { call(p.b, p.n); })), stream));
    call(p.a, p.n);
    call(p.b, 256);
    OBSERVE(p.c.digest());
}

SCENE(found_by_dlsym) {
    Dl_info library;
    MUST(!dladdr(dlsym(RTLD_DEFAULT, "cublasCreate_v2"), &library));
    const Handle handle;
    const Product p(2048, 2048, 1024);
    for (void *scope : {dlopen(library.dli_fname, RTLD_NOW), (void *)RTLD_DEFAULT}) {
        const auto sgemm = (decltype(&cublasSgemm_v2))dlsym(scope, "cublasSgemm_v2");
        OBSERVE(dlerror() != nullptr);
        for (const int size : {p.m, 8, -1})
            OBSERVE(sgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, size, size, std::min(size, p.k), &ONE, p.a.device, p.k,
                          p.b.device, p.k, &ONE, p.c.device, p.m));
    }
    OBSERVE(p.c.digest());
}

// Each row has one coefficient beside the diagonal, so the solutions are small integers too.
static __global__ void keep_two_diagonals(float *matrices, int order) {
    for (int at = threadIdx.x; at < order * order; at += blockDim.x) {
        const int distance = abs(at % order - at / order);
        float &value = matrices[size_t(blockIdx.x) * order * order + at];
        value = distance > 1 ? 0 : value < 0 ? -1 : 1;
    }
}

// The addresses are in no order. The last batch is too small to gain.
SCENE(batched_solves) {
    const Handle handle;
    const int count = 501, sides = 9;
    const float two = 2;
    for (const int choice : {0, 1, 2, 3, 4, 5, 6, 7, 8}) {
        const int order = choice == 8 ? 4 : choice % 3 ? 32 : 101;
        const Matrix a(count * order * order), b(count * (order * sides + 1)), arrays(4 * count);
        float **const of_a = reinterpret_cast<float **>(arrays.device), **const of_b = of_a + count;
        keep_two_diagonals<<<count, 256>>>(a.device, order);
        point_at<<<1, 32>>>(of_a, a.device, order * order, count, 7);
        point_at<<<1, 32>>>(of_b, b.device, order * sides + 1, count, 2);
        const bool is_right = choice & 1;
        const int m = is_right ? sides : order, n = is_right ? order : sides;
        MUST(cublasStrsmBatched(handle, cublasSideMode_t(is_right), cublasFillMode_t(choice >> 1 & 1),
                                cublasOperation_t(choice >> 2 & 1), cublasDiagType_t(choice == 5), m, n, &two, of_a,
                                order, of_b, m, count));
        // The sign of a zero depends on the order of the terms.
        long long sum = 0;
        for (const float value : b.read()) sum = (sum * 31 + llround(8 * value)) % 1000000007;
        OBSERVE(sum);
    }
}

// For invariant results, with which GEMV is served.
SCENE(vectors) {
    const Handle handle;
    const int m = 700, n = 301;
    const Matrix a(2 * (m + 1) * n), x(6 * m), y(6 * m);
    const cuComplex factor = {1, -2};
    for (const int increment : {1, 3}) {
        for (const cublasOperation_t operation : {CUBLAS_OP_N, CUBLAS_OP_C}) {
            MUST(cublasSgemv(handle, operation, m, n, &ONE, a.device, m + 1, x.device, increment, &ONE, y.device, 2));
            MUST(cublasCgemv(handle, operation, m, n, &factor, (cuComplex *)a.device, m + 1, (cuComplex *)x.device, 2,
                             &factor, (cuComplex *)y.device, increment));
            OBSERVE(y.digest());
        }
    }
}

// These have the longest lists of arguments among the functions that are only counted.
SCENE(counted_functions) {
    const Handle handle;
    const int size = 64, count = 2;
    const Matrix a(2 * count * size * size), c(2 * count * size * size), arrays(4 * count);
    float **const of_a = reinterpret_cast<float **>(arrays.device), **const of_c = of_a + count;
    point_at<<<1, 32>>>(of_a, a.device, size * size, count, 1);
    point_at<<<1, 32>>>(of_c, c.device, size * size, count, 1);
    const cublasOperation_t plain = CUBLAS_OP_N;
    OBSERVE(cublasGemmGroupedBatchedEx(handle, &plain, &plain, &size, &size, &size, &ONE, (void **)of_a, CUDA_R_32F,
                                       &size, (void **)of_a, CUDA_R_32F, &size, &ONE, (void **)of_c, CUDA_R_32F, &size,
                                       1, &count, CUBLAS_COMPUTE_32F));
    const cuComplex one = {1, 0};
    cuComplex *const x = (cuComplex *)a.device, *const z = (cuComplex *)c.device;
    OBSERVE(cublasCgemm3mStridedBatched(handle, plain, plain, size, size, size, &one, x, size, 0, x, size, 0, &one, z,
                                        size, size * size, count));
    OBSERVE(cublasSgemv(handle, plain, size, size, &ONE, a.device, size, a.device, 2, &ONE, c.device, 3));
    OBSERVE(c.digest());
}
