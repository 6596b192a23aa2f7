// What the scenes share. A scene prints all that it observes, and must print the same with and without the stand-in.

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define MUST(call) EXPECT((call) == 0)
#define OBSERVE(value) printf("%s: %lld\n", #value, (long long)(value))

constexpr size_t MIB = 1 << 20;
static const float ONE = 1, ZERO = 0;

// Sums of small integers are exact, so cuBLAS and gemmsmith agree on every bit of them.
enum Kind { INTEGERS, FRACTIONS };

static __global__ void fill(float *values, size_t count, Kind kind, size_t period, unsigned seed) {
    for (size_t at = blockIdx.x * 256 + threadIdx.x; at < count; at += gridDim.x * 256) {
        unsigned hash = (at % period + seed * 0x51ed27u) * 0x9e3779b1u;
        hash = (hash ^ hash >> 15) * 0x85ebca6bu;
        hash ^= hash >> 13;
        values[at] = kind == INTEGERS ? int(hash % 9) - 4 : int(hash) * 0x1p-31f;
    }
}

struct Matrix {
    float *device;
    size_t count;

    // The values repeat after `period`.
    explicit Matrix(size_t count, Kind kind = INTEGERS, size_t period = SIZE_MAX) : count(count) {
        static unsigned seed;
        MUST(cudaMalloc(&device, count * sizeof(float)));
        fill<<<1024, 256>>>(device, count, kind, period, seed++);
        MUST(cudaDeviceSynchronize());
    }
    Matrix(const Matrix &) = delete;
    ~Matrix() { cudaFree(device); }

    void set(size_t at, float value) const {
        MUST(cudaMemcpy(device + at, &value, sizeof value, cudaMemcpyDefault));
        MUST(cudaDeviceSynchronize());
    }

    void poison() const {
        MUST(cudaMemset(device, 0xff, count * sizeof(float)));
        MUST(cudaDeviceSynchronize());
    }

    std::vector<float> read() const {
        std::vector<float> values(count);
        MUST(cudaDeviceSynchronize());
        MUST(cudaMemcpy(values.data(), device, count * sizeof(float), cudaMemcpyDefault));
        return values;
    }

    // A hash of the bits, in which all NaNs are alike.
    unsigned long long digest() const {
        unsigned long long hash = 0;
        for (float value : read()) {
            unsigned bits;
            memcpy(&bits, &value, sizeof bits);
            hash = (hash ^ (std::isnan(value) ? ~0u : bits)) * 0x100000001b3;
        }
        return hash >> 1;
    }
};

struct Stream {
    cudaStream_t raw;
    Stream() { MUST(cudaStreamCreateWithFlags(&raw, cudaStreamNonBlocking)); }
    ~Stream() { MUST(cudaStreamDestroy(raw)); }
    operator cudaStream_t() const { return raw; }

    void follow(cudaStream_t other) const {
        cudaEvent_t event;
        MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        MUST(cudaEventRecord(event, other));
        MUST(cudaStreamWaitEvent(raw, event));
        MUST(cudaEventDestroy(event));
    }
};

// It has a workspace of its own, as a program that captures graphs must give it.
struct Handle {
    cublasHandle_t raw;
    Matrix workspace{8 * MIB};
    explicit Handle(cudaStream_t stream = nullptr) {
        MUST(cublasCreate(&raw));
        use(stream);
    }
    ~Handle() { MUST(cublasDestroy(raw)); }
    operator cublasHandle_t() const { return raw; }

    void use(cudaStream_t stream) const {
        MUST(cublasSetStream(raw, stream));
        MUST(cublasSetWorkspace(raw, workspace.device, workspace.count * sizeof(float)));
    }
};

// C = A^T * B, so a row of op(A) and a column of B each lie together.
struct Product {
    int m, n, k;
    Matrix a, b, c;
    Product(int m, int n, int k, Kind kind = INTEGERS)
        : m(m), n(n), k(k), a(size_t(m) * k, kind), b(size_t(n) * k, kind), c(size_t(m) * n) {}

    cublasStatus_t call(cublasHandle_t handle, const float *alpha = &ONE, const float *beta = &ZERO) const {
        return cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, alpha, a.device, k, b.device, k, beta, c.device,
                           m);
    }

    // The same through cuBLASLt, with an epilogue.
    cublasStatus_t call_lt(cublasHandle_t handle, void *workspace, size_t bytes,
                           cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT, int multiprocessors = 0) const {
        const cublasOperation_t transposed = CUBLAS_OP_T;
        cublasLtMatmulDesc_t operation;
        cublasLtMatrixLayout_t of_a, of_b, of_c;
        MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
        MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed));
        MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
        MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, &multiprocessors,
                                            sizeof(int)));
        MUST(cublasLtMatrixLayoutCreate(&of_a, CUDA_R_32F, k, m, k));
        MUST(cublasLtMatrixLayoutCreate(&of_b, CUDA_R_32F, k, n, k));
        MUST(cublasLtMatrixLayoutCreate(&of_c, CUDA_R_32F, m, n, m));
        return cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), operation, &ONE, a.device, of_a, b.device,
                              of_b, &ZERO, c.device, of_c, c.device, of_c, nullptr, workspace, bytes, nullptr);
    }
};

// Captures what `work` enqueues, in the strictest mode.
template <typename Work> cudaGraph_t capture(cudaStream_t stream, Work work) {
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    MUST(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t instance;
    MUST(cudaGraphInstantiate(&instance, graph, 0));
    return instance;
}

static long long free_bytes() {
    size_t free, total;
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemGetInfo(&free, &total));
    return free;
}

struct Scene {
    const char *name;
    void (*play)();
};
static std::vector<Scene> scenes;
#define SCENE(name) \
    static void name(); \
    static const bool name##_is_listed = (scenes.push_back({#name, name}), true); \
    static void name()
