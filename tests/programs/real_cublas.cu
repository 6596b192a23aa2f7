// Calls the real cuBLAS in every way that the stand-in serves, checks each result, and prints the number of those
// calls. The values are small integers, so every sum is exact.

#include <cublasLt.h>
#include <cublas_v2.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define MUST(call) EXPECT((call) == 0)

using Complex = std::complex<float>;

constexpr int M = 1100, N = 900, K = 1300, BATCH = 2, SAMPLES = 300;
constexpr float ONE = 1, ZERO = 0;
static std::atomic<int> calls;

template <typename T> struct Matrix {
    std::vector<T> host;
    T *device;

    explicit Matrix(size_t count) : host(count) {
        float *parts = reinterpret_cast<float *>(host.data());
        std::generate_n(parts, count * sizeof(T) / sizeof(float),
                        [seed = unsigned(rand())]() mutable { return rand_r(&seed) % 9 - 4; });
        MUST(cudaMalloc(&device, count * sizeof(T)));
        MUST(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyDefault));
        MUST(cudaStreamSynchronize(nullptr));
    }
    ~Matrix() { MUST(cudaFree(device)); }

    std::vector<T> read(cudaStream_t stream) const {
        std::vector<T> values(host.size());
        MUST(cudaMemcpyAsync(values.data(), device, values.size() * sizeof(T), cudaMemcpyDefault, stream));
        MUST(cudaStreamSynchronize(stream));
        return values;
    }
};

static float conjugate(float value) { return value; }
static Complex conjugate(Complex value) { return std::conj(value); }

// A is stored transposed.
template <typename T> struct Product {
    Matrix<T> a{BATCH * K * M}, b{BATCH * K * N}, c{BATCH * M * N};
    cudaStream_t stream;
    cublasHandle_t handle;

    Product() {
        MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        MUST(cublasCreate(&handle));
        MUST(cublasSetStream(handle, stream));
    }

    // `finish` is given a sum, C's first value and the row.
    template <typename Finish> void check(const Matrix<T> &result, int batch, Finish finish) const {
        const std::vector<T> found = result.read(stream);
        for (int sample = 0; sample < SAMPLES; sample++) {
            const int row = M - 1 - sample * 37 % M;
            const int column = N - 1 - sample * 53 % N;
            const int index = sample % batch;
            T sum = 0;
            for (int p = 0; p < K; p++)
                sum += conjugate(a.host[(index * M + row) * K + p]) * b.host[(index * N + column) * K + p];
            const int at = (index * N + column) * M + row;
            const T expected = finish(sum, c.host[at], row);
            EXPECT(std::abs(found[at] - expected) <= 1e-5f * (1 + std::abs(expected)));
        }
    }

    void check_plain(int batch = 1) const {
        check(c, batch, [](T sum, T, int) { return sum; });
    }
};

static void sgemm(const Product<float> &p) {
    MUST(cublasSgemm(p.handle, CUBLAS_OP_T, CUBLAS_OP_N, M, N, K, &ONE, p.a.device, K, p.b.device, K, &ZERO, p.c.device,
                     M));
    calls++;
}

static void classic() {
    const Product<float> wide, batched, extended;
    const float alpha = -2;
    const float beta = 3;
    const auto scaled = [&](float sum, float old, int) { return alpha * sum + beta * old; };
    MUST(cublasSgemm_64(wide.handle, CUBLAS_OP_T, CUBLAS_OP_N, M, N, K, &alpha, wide.a.device, K, wide.b.device, K,
                        &beta, wide.c.device, M));
    wide.check(wide.c, 1, scaled);
    MUST(cublasSgemmStridedBatched(batched.handle, CUBLAS_OP_T, CUBLAS_OP_N, M, N, K, &alpha, batched.a.device, K,
                                   K * M, batched.b.device, K, K * N, &beta, batched.c.device, M, M * N, BATCH));
    batched.check(batched.c, BATCH, scaled);
    MUST(cublasGemmEx(extended.handle, CUBLAS_OP_T, CUBLAS_OP_N, M, N, K, &alpha, extended.a.device, CUDA_R_32F, K,
                      extended.b.device, CUDA_R_32F, K, &beta, extended.c.device, CUDA_R_32F, M, CUBLAS_COMPUTE_32F,
                      CUBLAS_GEMM_DEFAULT));
    extended.check(extended.c, 1, scaled);

    const Product<Complex> p;
    const Complex factors[] = {{1, -2}, {0, 1}};
    MUST(cublasGemmStridedBatchedEx(p.handle, CUBLAS_OP_C, CUBLAS_OP_N, M, N, K, factors, p.a.device, CUDA_C_32F, K,
                                    K * M, p.b.device, CUDA_C_32F, K, K * N, factors + 1, p.c.device, CUDA_C_32F, M,
                                    M * N, BATCH, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    p.check(p.c, BATCH, [&](Complex sum, Complex old, int) { return factors[0] * sum + factors[1] * old; });
    calls += 4;
}

static void update() {
    const Product<float> p;
    const Matrix<float> c(M * M);
    MUST(cublasSsyrk(p.handle, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, M, K, &ONE, p.a.device, K, &ONE, c.device, M));
    const std::vector<float> found = c.read(p.stream);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int row = sample * 37 % M;
        const int column = sample * 53 % M;
        float expected = c.host[column * M + row];
        for (int at = 0; at < K && row <= column; at++) expected += p.a.host[row * K + at] * p.a.host[column * K + at];
        EXPECT(found[column * M + row] == expected);
    }
    calls++;
}

// X * A^T = 2 * B, with a diagonal so large that the system is well conditioned.
static void solution() {
    constexpr int ORDER = 4200;
    constexpr int SIDES = 4100;
    const Product<float> p;
    Matrix<float> a(ORDER * ORDER);
    Matrix<float> b(SIDES * ORDER);
    for (int row = 0; row < ORDER; row++) a.host[row * ORDER + row] = 512;
    MUST(cudaMemcpyAsync(a.device, a.host.data(), a.host.size() * sizeof(float), cudaMemcpyDefault, p.stream));
    const float alpha = 2;
    MUST(cublasStrsm(p.handle, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, SIDES,
                     ORDER, &alpha, a.device, ORDER, b.device, SIDES));
    const std::vector<float> x = b.read(p.stream);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int row = sample * 37 % SIDES;
        const int column = ORDER - 1 - sample * 53 % ORDER;
        double sum = 0;
        for (int at = 0; at <= column; at++) sum += double(x[at * SIDES + row]) * a.host[at * ORDER + column];
        EXPECT(std::abs(sum - alpha * b.host[column * SIDES + row]) < 1e-5);
    }
    calls++;
}

static void light(cublasLtEpilogue_t epilogue, float (*activation)(float)) {
    const Product<float> p;
    const Matrix<float> bias(M);
    const Matrix<float> d(M * N);
    const Matrix<float> workspace(1 << 18);
    const float alpha = 1.0f / 64;
    const cublasOperation_t transposed = CUBLAS_OP_T;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed));
    MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    MUST(
        cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.device, sizeof bias.device));
    MUST(cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, K, M, K));
    MUST(cublasLtMatrixLayoutCreate(&b, CUDA_R_32F, K, N, K));
    MUST(cublasLtMatrixLayoutCreate(&c, CUDA_R_32F, M, N, M));
    MUST(cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(p.handle), operation, &alpha, p.a.device, a, p.b.device, b,
                        &ONE, p.c.device, c, d.device, c, nullptr, workspace.device, 1 << 20, p.stream));
    p.check(d, 1, [&](float sum, float old, int row) { return activation(alpha * sum + old + bias.host[row]); });
    EXPECT(p.c.read(p.stream) == p.c.host);
    calls++;
}

// The strictest mode of capture, in which a careless allocation or wait spoils the graph.
static void graph() {
    const Product<float> p;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    MUST(cudaStreamBeginCapture(p.stream, cudaStreamCaptureModeGlobal));
    sgemm(p);
    sgemm(p);
    MUST(cudaStreamEndCapture(p.stream, &graph));
    EXPECT(p.c.read(p.stream) == p.c.host);
    MUST(cudaGraphInstantiate(&instance, graph, 0));
    MUST(cudaGraphDestroy(graph));
    for (int replay = 0; replay < 3; replay++) {
        MUST(cudaMemsetAsync(p.c.device, 0xff, M * N * sizeof(float), p.stream));
        MUST(cudaGraphLaunch(instance, p.stream));
        p.check_plain();
        // This would take the graph's workspace, if that had been freed too early.
        sgemm(p);
    }
    MUST(cudaGraphExecDestroy(instance));
}

static void threads() {
    std::vector<std::thread> all;
    for (int index = 0; index < 8; index++)
        all.emplace_back([] {
            const Product<float> p;
            for (int call = 0; call < 20; call++) sgemm(p);
            p.check_plain();
        });
    for (auto &thread : all) thread.join();
}

int main() {
    // First, so that the engine is opened and its kernels are loaded under capture.
    graph();
    classic();
    update();
    solution();
    light(CUBLASLT_EPILOGUE_BIAS, [](float x) { return x; });
    light(CUBLASLT_EPILOGUE_RELU_BIAS, [](float x) { return std::max(x, 0.0f); });
    light(CUBLASLT_EPILOGUE_GELU_BIAS,
          [](float x) { return x / 2 * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x))); });
    threads();
    graph();
    printf("%d\n", calls.load());
}
