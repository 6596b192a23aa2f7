// The device's memory: what a program can have of it, and where its matrices may lie.

#include <chrono>
#include <thread>

SCENE(just_fits) {
    const Handle handle;
    const Product product(9000, 9000, 9000);
    const long long before = free_bytes();
    MUST(product.call(handle));
    MUST(cudaDeviceSynchronize());
    void *rest;
    OBSERVE(cudaMalloc(&rest, before - 120 * MIB));
}

// A product that cannot have its workspace gives the same bits without it.
SCENE(nothing_left) {
    const Product product(4096, 4096, 4096, FRACTIONS);
    MUST(product.call(Handle()));
    const auto with_room = product.c.digest();
    product.c.poison();
    const Handle handle;
    void *rest;
    MUST(cudaMalloc(&rest, free_bytes() - 60 * MIB));
    OBSERVE(product.call(handle));
    OBSERVE(product.c.digest() == with_room);
}

static void multiply_once() {
    const Handle handle;
    const Product product(4096, 4096, 4096);
    MUST(product.call(handle));
    OBSERVE(product.c.digest());
}

SCENE(destroyed_contexts) {
    const long long before = free_bytes();
    for (int round = 0; round < 3; round++) {
        CUcontext context;
        MUST(cuCtxCreate(&context, nullptr, 0, 0));
        multiply_once();
        MUST(cuCtxDestroy(context));
    }
    OBSERVE(before - free_bytes() <= 16 * (long long)MIB);
}

SCENE(device_resets) {
    const long long before = free_bytes();
    for (int round = 0; round < 3; round++) {
        multiply_once();
        MUST(cudaDeviceReset());
    }
    OBSERVE(before - free_bytes() <= 16 * (long long)MIB);
}

// No stream waits for the host, and together they stay within the limit on workspace.
SCENE(many_streams) {
    const Handle handle;
    const Stream streams[12];
    const Matrix a(4096 * 4096);
    const Matrix results(12 * 4096 * 4096);
    const long long before = free_bytes();
    for (int call = 0; call < 24; call++) {
        MUST(cublasSetStream(handle, streams[call % 12]));
        MUST(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 4096, 4096, 4096 - call, &ONE, a.device, 4096, a.device,
                         4096, &ONE, results.device + call % 12 * 4096 * 4096, 4096));
    }
    OBSERVE(before - free_bytes() <= 1100 * (long long)MIB);
    OBSERVE(results.digest());
}

// The same, if each stream is done before the next begins, though the host never tells the driver so.
SCENE(streams_in_turn) {
    const Handle handle;
    const Stream streams[12];
    const Product product(4096, 4096, 4096);
    const long long before = free_bytes();
    for (const Stream &stream : streams) {
        MUST(cublasSetStream(handle, stream));
        MUST(product.call(handle));
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    OBSERVE(before - free_bytes() <= 1100 * (long long)MIB);
    void *rest;
    OBSERVE(cudaMalloc(&rest, before - 120 * MIB));
}

// Pinned memory of the host's, managed memory, and matrices that start on any element.
SCENE(other_memory) {
    constexpr int SIDE = 1024;
    constexpr int COUNT = SIDE * SIDE + 3;
    const Handle handle;
    const Matrix source(COUNT);
    const Matrix result(COUNT);
    float *pinned, *managed;
    MUST(cudaMallocHost(&pinned, COUNT * sizeof(float)));
    MUST(cudaMallocManaged(&managed, COUNT * sizeof(float)));
    for (float *copy : {pinned, managed})
        MUST(cudaMemcpy(copy, source.device, COUNT * sizeof(float), cudaMemcpyDefault));
    for (const int offset : {0, 1}) {
        MUST(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, SIDE, SIDE, SIDE, &ONE, pinned + offset, SIDE,
                         managed + 2 * offset, SIDE, &ZERO, result.device + 3 * offset, SIDE));
        OBSERVE(result.digest());
    }
}
