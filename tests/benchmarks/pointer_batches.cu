// Batches by pointers beside strided batches of the same matrices, both through the stand-in.
//
//     nvcc -O2 pointer_batches.cu -lcublas -ldl -o pointer_batches
//     gemmsmith run -- ./pointer_batches [SHAPES] [SEED]

#include "by_turns.cuh"

constexpr int LEAST = 64;
constexpr int LARGEST = 2048;
constexpr int LEAST_BATCH = 4;
constexpr int LARGEST_BATCH = 128;

// The addresses of the matrices of A, of B and of C, on the device.
static float **of_a, **of_b, **of_c;

static void list_matrices(float **addresses, float *first, size_t stride, int batch) {
    std::vector<float *> listed(batch);
    for (int index = 0; index < batch; index++) listed[index] = first + index * stride;
    MUST(cudaMemcpy(addresses, listed.data(), sizeof(float *) * batch, cudaMemcpyHostToDevice));
}

static void by_pointers(const Shape &shape) {
    MUST(cublasSgemmBatched(handle, shape.operation_a(), shape.operation_b(), shape.m, shape.n, shape.k, &ALPHA, of_a,
                            shape.lda(), of_b, shape.ldb(), &shape.beta, of_c, shape.m, shape.batch));
}

static void by_strides(const Shape &shape) {
    MUST(cublasSgemmStridedBatched(handle, shape.operation_a(), shape.operation_b(), shape.m, shape.n, shape.k, &ALPHA,
                                   a, shape.lda(), shape.m * shape.k, b, shape.ldb(), shape.k * shape.n, &shape.beta, c,
                                   shape.m, shape.m * shape.n, shape.batch));
}

int main(int count, char **words) {
    const int shapes = count > 1 ? atoi(words[1]) : 40;
    std::mt19937 random(count > 2 ? atoi(words[2]) : 0);
    set_up(random, size_t{LARGEST} * LARGEST * LARGEST_BATCH);
    for (float ***addresses : {&of_a, &of_b, &of_c}) MUST(cudaMalloc(addresses, sizeof(float *) * LARGEST_BATCH));
    std::uniform_real_distribution<double> doublings(std::log2(LEAST_BATCH), std::log2(LARGEST_BATCH));
    const Contender contenders[2] = {by_pointers, by_strides};
    compare(contenders, shapes, [&] {
        Shape shape = draw(random, LEAST, LARGEST);
        shape.batch = int(std::exp2(doublings(random)));
        list_matrices(of_a, a, shape.m * shape.k, shape.batch);
        list_matrices(of_b, b, shape.k * shape.n, shape.batch);
        list_matrices(of_c, c, shape.m * shape.n, shape.batch);
        MUST(cudaDeviceSynchronize());
        return shape;
    });
}
