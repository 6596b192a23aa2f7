// The host's time for calls that the stand-in passes on. Run it with and without `GEMMSMITH_NVRTC=absent gemmsmith run`,
// from a build that ships no programs. No kernel can then be built, so every call is passed on.
//
//     nvcc -O2 pass_on.cu -lcublas -lcublasLt -o pass_on

#include <cublasLt.h>
#include <cublas_v2.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define MUST(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(1)))

// Few enough that the driver's queue never fills.
constexpr int CALLS = 200, ROUNDS = 101;

template <typename Call> void report(const char *name, int side, Call call) {
    std::vector<double> times;
    for (int round = 0; round < ROUNDS; round++) {
        MUST(cudaDeviceSynchronize());
        const auto start = std::chrono::steady_clock::now();
        for (int index = 0; index < CALLS; index++) MUST(call());
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                        CALLS);
    }
    std::sort(times.begin(), times.end());
    printf("%s, side %d: %.2f microseconds\n", name, side, times[ROUNDS / 2]);
}

int main() {
    const float one = 1;
    const float zero = 0;
    float *a, *c;
    cublasHandle_t handle;
    cublasLtMatmulDesc_t operation;
    MUST(cudaMalloc(&a, 1 << 20) || cudaMalloc(&c, 1 << 20) || cublasCreate(&handle));
    MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    // The first is refused at sight. The second is decoded, and its verdict is looked up.
    for (const int n : {8, 128}) {
        cublasLtMatrixLayout_t layout;
        MUST(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, n, n, n));
        report("cublasSgemm", n,
               [&] { return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n); });
        report("cublasLtMatmul", n, [&] {
            return cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), operation, &one, a, layout, a, layout,
                                  &zero, c, layout, c, layout, nullptr, nullptr, 0, nullptr);
        });
    }
}
