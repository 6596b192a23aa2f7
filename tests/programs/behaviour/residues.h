// Double precision, by residues. Small integers pass the proof, and are exact. Data that fail it get cuBLAS's own bits.

constexpr int ORDER = 3584;
constexpr size_t COMPLEX_ELEMENTS = size_t{ORDER} * ORDER;
static const cuDoubleComplex COMPLEX_FACTORS[2] = {{2, -1}, {1, 3}};

static __global__ void widen(double *to, const float *from, size_t count, bool is_sparse) {
    for (size_t at = blockIdx.x * 256 + threadIdx.x; at < count; at += gridDim.x * 256)
        to[at] = is_sparse && fabsf(from[at]) < 0.999f ? 0 : from[at] / (is_sparse ? 3.0 : 1.0);
}

// A square matrix of complex128. If it is to fail the proof, it is so sparse that most sums have no term.
struct DoubleMatrix {
    Matrix memory{4 * COMPLEX_ELEMENTS};
    explicit DoubleMatrix(bool fails = false) {
        const Matrix values(2 * COMPLEX_ELEMENTS, fails ? FRACTIONS : INTEGERS);
        widen<<<1024, 256>>>(reals(), values.device, values.count, fails);
        MUST(cudaDeviceSynchronize());
    }
    double *reals() const { return reinterpret_cast<double *>(memory.device); }
    operator cuDoubleComplex *() const { return reinterpret_cast<cuDoubleComplex *>(memory.device); }

    // A hash of the bits, in which 0 and -0 are alike.
    unsigned long long digest() const {
        const std::vector<float> words = memory.read();
        unsigned long long hash = 0;
        for (size_t at = 0; at < words.size(); at += 2) {
            unsigned long long bits;
            memcpy(&bits, &words[at], sizeof bits);
            hash = (hash ^ (bits << 1 == 0 ? 0 : bits ^ bits >> 32)) * 0x100000001b3;
        }
        return hash >> 1;
    }
};

struct DoubleProduct {
    DoubleMatrix a, b, c;
    explicit DoubleProduct(bool fails) : a(fails), b(fails) {}

    void call(cublasHandle_t handle, const cuDoubleComplex *factors = COMPLEX_FACTORS) const {
        MUST(cublasZgemm(handle, CUBLAS_OP_C, CUBLAS_OP_N, ORDER, ORDER, ORDER, factors, a, ORDER, b, ORDER,
                         factors + 1, c, ORDER));
    }

    void call_lt(const Handle &handle, cudaStream_t stream) const {
        cublasLtMatmulDesc_t operation;
        cublasLtMatrixLayout_t layout;
        MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_64F, CUDA_C_64F));
        MUST(cublasLtMatrixLayoutCreate(&layout, CUDA_C_64F, ORDER, ORDER, ORDER));
        MUST(cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle.raw), operation, COMPLEX_FACTORS, a.reals(),
                            layout, b.reals(), layout, COMPLEX_FACTORS + 1, c.reals(), layout, c.reals(), layout,
                            nullptr, handle.workspace.device, 32 * MIB, stream));
    }
};

// On the default stream, which cannot be captured; through cuBLASLt; and with the factors on the device.
SCENE(double_precision) {
    const Handle handle;
    const Matrix factors(sizeof COMPLEX_FACTORS / sizeof(float));
    MUST(cudaMemcpy(factors.device, COMPLEX_FACTORS, sizeof COMPLEX_FACTORS, cudaMemcpyDefault));
    for (const bool fails : {false, true}) {
        const DoubleProduct product(fails);
        product.call(handle);
        OBSERVE(product.c.digest());
        product.call_lt(handle, nullptr);
        OBSERVE(product.c.digest());
        MUST(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
        product.call(handle, reinterpret_cast<cuDoubleComplex *>(factors.device));
        MUST(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
        OBSERVE(product.c.digest());
        // A real Gram matrix, and a product that is too small to serve.
        for (const int order : {4096, 512})
            MUST(cublasDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, order, order, 4096, &COMPLEX_FACTORS[0].x,
                             product.a.reals(), 4096, product.a.reals(), 4096, &COMPLEX_FACTORS[1].x, product.c.reals(),
                             4096));
        OBSERVE(product.c.digest());
    }
}

// The program may clone its graph, and may change its data between launches.
SCENE(double_precision_in_a_graph) {
    const Stream stream;
    const Handle handle(stream);
    const DoubleProduct product(false);
    cudaGraph_t clone;
    MUST(cudaGraphClone(&clone, capture(stream, [&] { product.call(handle); })));
    const cudaGraphExec_t instance = instantiate(clone);
    MUST(cudaGraphLaunch(instance, stream));
    OBSERVE(product.c.digest());
    // A column of B with one value makes the call fall back.
    MUST(cudaMemset(product.b.reals() + 1, 0, (2 * ORDER - 1) * sizeof(double)));
    MUST(cudaMemcpy(product.b.reals(), COMPLEX_FACTORS, sizeof(double), cudaMemcpyDefault));
    MUST(cudaDeviceSynchronize());
    MUST(cudaGraphLaunch(instance, stream));
    OBSERVE(product.c.digest());
}

SCENE(hermitian_update_in_double_precision) {
    const Handle handle;
    for (const bool fails : {false, true}) {
        const DoubleProduct product(fails);
        MUST(cublasZherk(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C, ORDER, ORDER, &COMPLEX_FACTORS[0].x, product.a,
                         ORDER, &COMPLEX_FACTORS[1].x, product.c, ORDER));
        OBSERVE(product.c.digest());
    }
}

// The kernel gives up after some seconds, and says so.
static __global__ void await_the_host(volatile int *flag) {
    const long long start = clock64();
    while (*flag == 0)
        if (clock64() - start > 10'000'000'000) *flag = 2;
}

// The host enqueues behind a kernel that waits for it, so any wait for the verdict would show.
SCENE(double_precision_never_waits) {
    const Stream stream;
    const Handle handle(stream);
    const DoubleProduct products[] = {DoubleProduct(false), DoubleProduct(true)};
    int *flag;
    MUST(cudaMallocHost(&flag, sizeof *flag));
    *flag = 1;
    await_the_host<<<1, 1, 0, stream>>>(flag);
    products[0].call(handle);
    MUST(cudaDeviceSynchronize());

    *flag = 0;
    await_the_host<<<1, 1, 0, stream>>>(flag);
    for (int call = 0; call < 6; call++) products[call % 2].call(handle);
    OBSERVE(__atomic_exchange_n(flag, 1, __ATOMIC_SEQ_CST));
    for (const DoubleProduct &product : products) OBSERVE(product.c.digest());
}
