// The state of the process and of its threads, and the order of work.

#include <pthread.h>

#include <cfenv>

SCENE(untouched_state) {
    const Stream stream;
    const Handle handle(stream);
    const Product product(2048, 2048, 1024);
    CUcontext before, after;
    MUST(cuCtxGetCurrent(&before));
    MUST(product.call(handle));
    OBSERVE(cudaGetLastError());
    MUST(cuCtxGetCurrent(&after));
    OBSERVE(before == after);

    cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    MUST(cudaThreadExchangeStreamCaptureMode(&mode));
    OBSERVE(mode);

    // The program's own pool has neither been used nor set up differently.
    cudaMemPool_t pool;
    MUST(cudaDeviceGetMemPool(&pool, 0));
    for (const cudaMemPoolAttr attribute : {cudaMemPoolAttrReleaseThreshold, cudaMemPoolAttrUsedMemHigh}) {
        unsigned long long bytes;
        MUST(cudaMemPoolGetAttribute(pool, attribute, &bytes));
        OBSERVE(bytes);
    }
}

// Each product reads what the work before it wrote, and the factors are those at the time of the call.
SCENE(order_of_work) {
    const Stream own;
    for (const cudaStream_t stream : {cudaStream_t(nullptr), cudaStreamLegacy, cudaStreamPerThread, own.raw}) {
        const Handle handle(stream);
        const Product product(2176, 2176, 512);
        float alpha;
        for (int turn = 1; turn <= 8; turn++) {
            fill<<<4, 256, 0, stream>>>(product.b.device, product.b.count, INTEGERS, SIZE_MAX, turn);
            alpha = turn;
            MUST(product.call(handle, &alpha, &ONE));
            MUST(product.call(handle, &alpha, &ONE));
        }
        OBSERVE(product.c.digest());
    }
}

// Persistent kernels on several streams each get only some of the multiprocessors, and none may wait for one that has none.
SCENE(crowded_device) {
    const Stream streams[6];
    const Handle handle;
    std::deque<Product> products;
    for (int index = 0; index < 6; index++) products.emplace_back(2176, 2176, 1024);
    for (int call = 0; call < 120; call++) {
        MUST(cublasSetStream(handle, streams[call % 6]));
        MUST(products[call % 6].call(handle, &ONE, &ONE));
    }
    for (const Product &product : products) OBSERVE(product.c.digest());
}

// A new thread has no context yet. This one also has a small stack, and traps as a Fortran program may.
SCENE(delicate_thread) {
    static const Handle *const handle = new Handle;
    static const Product *const product = new Product(2048, 2048, 1024);
    const auto multiply = [](void *unused) {
        feenableexcept(FE_DIVBYZERO | FE_OVERFLOW);
        OBSERVE(product->call(*handle));
        OBSERVE(fegetexcept());
        return unused;
    };
    pthread_attr_t small;
    pthread_t thread;
    MUST(pthread_attr_init(&small));
    MUST(pthread_attr_setstacksize(&small, 256 << 10));
    MUST(pthread_create(&thread, &small, multiply, nullptr));
    MUST(pthread_join(thread, nullptr));
    OBSERVE(product->c.digest());
}

// The last call, and the handle's end, come when `main` has returned and thread-local storage is gone.
SCENE(at_exit) {
    static const Handle handle;
    static const Product product(2048, 2048, 1024);
    MUST(product.call(handle));
    atexit([] {
        OBSERVE(product.call(handle, &ONE, &ONE));
        OBSERVE(product.c.digest());
    });
}
