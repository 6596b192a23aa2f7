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

// A program denies cuBLAS its workspace so that a column's bits do not change with the number of columns. cuBLAS does not
// promise that, so only the stand-in is held to it.
SCENE(denied_workspace) {
    const Handle handle;
    MUST(cublasSetWorkspace(handle, handle.workspace.device, 0));
    Product product(2048, 2048, 4096, FRACTIONS);
    std::vector<float> first;
    for (const int columns : {2048, 256, 1}) {
        product.n = columns;
        for (const bool is_lt : {false, true}) {
            product.c.poison();
            OBSERVE(is_lt ? product.call_lt(handle, handle.workspace.device, 1024) : product.call(handle));
            const std::vector<float> found = product.c.read();
            if (first.empty()) first = found;
            const bool is_under_stand_in = getenv("LD_PRELOAD");
            EXPECT(!is_under_stand_in || std::equal(found.begin(), found.begin() + columns * product.m, first.begin()));
        }
    }
}

// For invariant results only.
SCENE(one_column_in_every_way) {
    const Handle handle;
    Product p(1000, 300, 2001, FRACTIONS);
    MUST(p.call(handle));
    const std::vector<float> expected = p.c.read();
    const auto check = [&] {
        EXPECT(std::equal(expected.begin(), expected.begin() + p.m, p.c.read().begin()));
        p.c.poison();
    };
    p.n = 1;
    p.c.poison();
    MUST(p.call(handle));
    check();
    MUST(p.call_lt(handle, handle.workspace.device, 16 * MIB));
    check();
    MUST(cublasSgemv(handle, CUBLAS_OP_T, p.k, p.m, &ONE, p.a.device, p.k, p.b.device, 1, &ZERO, p.c.device, 1));
    check();
    MUST(cublasSgemmStridedBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, p.m, 3, p.k, &ONE, p.a.device, p.k, 0, p.b.device,
                                   p.k, 3 * p.k, &ZERO, p.c.device, p.m, 3 * p.m, 7));
    check();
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
