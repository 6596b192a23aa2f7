// What a program asks of cuBLAS beside a product.

SCENE(one_product) {
    const Product product(2048, 2048, 1024);
    cublasHandle_t handle;
    MUST(cublasCreate(&handle));
    OBSERVE(product.call(handle));
    OBSERVE(product.c.digest());
}

static __global__ void spin_until(volatile int *flag) {
    const long long start = clock64();
    // Five seconds or so stand for a deadlock.
    while (flag[0] == 0)
        if (clock64() - start > 10'000'000'000) flag[0] = 2;
}

// With eager loading, no call may wait for a kernel that waits for the host.
SCENE(beside_a_waiting_kernel) {
    const Stream spinning, stream;
    const Handle handle(stream);
    const Product product(2048, 2048, 1024);
    int *flag;
    MUST(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    spin_until<<<1, 1, 0, spinning>>>(flag);
    MUST(product.call(handle));
    OBSERVE(*flag);
    *flag = 1;
    OBSERVE(product.c.digest());
}

SCENE(limited_multiprocessors) {
    const Product product(2048, 2048, 1024);
    {
        const Handle handle;
        OBSERVE(product.call_lt(handle, handle.workspace.device, 32 * MIB, CUBLASLT_EPILOGUE_DEFAULT, 16));
        MUST(cublasSetSmCountTarget(handle, 16));
        OBSERVE(product.call(handle));
    }

    CUdevResource all, some;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    CUstream stream;
    unsigned groups = 1;
    MUST(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    MUST(cuDevSmResourceSplitByCount(&some, &groups, &all, nullptr, 0, 16));
    MUST(cuDevResourceGenerateDesc(&description, &some, 1));
    MUST(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    MUST(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    OBSERVE(product.call(Handle(stream)));
    MUST(cuCtxFromGreenCtx(&context, green));
    MUST(cuCtxSetCurrent(context));
    OBSERVE(product.call(Handle(stream)));
    OBSERVE(product.c.digest());
}

// These are cuBLAS's own bits, which a program relies on not to change with the number of columns.
SCENE(denied_workspace) {
    const Handle handle;
    MUST(cublasSetWorkspace(handle, handle.workspace.device, 0));
    for (const int columns : {64, 256, 2048}) {
        const Product product(2048, columns, 4096, FRACTIONS);
        MUST(product.call(handle));
        OBSERVE(product.c.digest());
        MUST(product.call_lt(handle, handle.workspace.device, 1024));
        OBSERVE(product.c.digest());
    }
}

SCENE(logged_calls) {
    static int mentions;
    const Handle handle;
    const Product product(2048, 2048, 1024);
    MUST(cublasLoggerConfigure(1, 0, 0, nullptr));
    MUST(cublasSetLoggerCallback([](const char *message) { mentions += strstr(message, "cublasSgemm") != nullptr; }));
    MUST(product.call(handle));
    OBSERVE(mentions);
}

SCENE(bad_arguments) {
    const Handle handle;
    const Product p(2048, 2048, 1024);
    const auto status = [&](cublasHandle_t own, int operation, int m, int lda, const float *alpha) {
        return cublasSgemm(own, cublasOperation_t(operation), CUBLAS_OP_N, m, p.n, p.k, alpha, p.a.device, lda,
                           p.b.device, p.k, &ZERO, p.c.device, p.m);
    };
    OBSERVE(status(nullptr, CUBLAS_OP_T, p.m, p.k, &ONE));
    OBSERVE(status(handle, 7, p.m, p.k, &ONE));
    OBSERVE(status(handle, CUBLAS_OP_T, -1, p.k, &ONE));
    OBSERVE(status(handle, CUBLAS_OP_T, p.m, p.k - 1, &ONE));
    OBSERVE(status(handle, CUBLAS_OP_T, p.m, p.k, nullptr));
    OBSERVE(p.call_lt(handle, handle.workspace.device + 1, 16 * MIB));
    OBSERVE(p.c.digest());
}
