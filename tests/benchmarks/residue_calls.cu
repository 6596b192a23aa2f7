// Large products in f64, c64 or c32, through the stand-in and beside the real cuBLAS in one process.
//
//     nvcc -O2 residue_calls.cu -lcublas -ldl -o residue_calls
//     gemmsmith run -- ./residue_calls f64|c64|c32 normal|lognormal|density [SHAPES] [SEED]
//
// It times 8192^3 and 4096^3, and then some drawn shapes. The density matrix is laid out only for the cubes.

#include <string>

#include "by_turns.cuh"

constexpr int LARGEST_REAL = 11500;
constexpr int LARGEST_COMPLEX = 8192;
// The elements of the density matrix fall by a factor of e over this many rows.
constexpr double DECAY_LENGTH = 16;

enum Data { NORMAL, LOGNORMAL, DENSITY };

// Uniform in (0, 1), by SplitMix64's mixing of the key.
__device__ double uniform(unsigned long long key) {
    key = (key + 1) * 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return (((key ^ key >> 31) >> 11) + 0.5) / 0x1p53;
}

__device__ double normal(size_t place, int seed) {
    const unsigned long long key = 16 * place + 2 * seed;
    return sqrt(-2 * log(uniform(key))) * cospi(2 * uniform(key + 1));
}

// The density matrix is Hermitian, and decays away from its diagonal as that of an insulator does. Its square fails the proof.
template <typename Real> __global__ void fill(Real *values, size_t count, int parts, Data data, int order, int seed) {
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
        const long long row = at / parts % order;
        const long long column = at / parts / order;
        const bool is_imaginary = at % parts == 1;
        const size_t mirrored = (min(row, column) * order + max(row, column)) * parts + is_imaginary;
        double value = data == DENSITY ? normal(mirrored, 0) : normal(at, 2 * seed);
        if (data == LOGNORMAL) value *= exp(normal(at, 2 * seed + 1));
        if (data == DENSITY)
            value *= exp(-abs(row - column) / DECAY_LENGTH) * (is_imaginary ? (row > column) - (row < column) : 1);
        values[at] = value;
    }
}

template <typename Value, typename Gemm> static Contender typed(Gemm gemm) {
    return [gemm](const Shape &shape) {
        const Value alpha{1};
        const Value beta{shape.beta};
        MUST(gemm(handle, shape.operation_a(), shape.operation_b(), shape.m, shape.n, shape.k, &alpha, (Value *)a,
                  shape.lda(), (Value *)b, shape.ldb(), &beta, (Value *)c, shape.m));
    };
}

template <typename Value, typename Real, typename Gemm>
static void benchmark(Gemm ours, const char *name, Data data, int shapes, std::mt19937 &random) {
    const int parts = sizeof(Value) / sizeof(Real);
    const int largest = parts == 1 ? LARGEST_REAL : LARGEST_COMPLEX;
    const size_t elements = size_t(largest) * largest;
    set_up(random, elements * sizeof(Value) / sizeof(float));
    const Contender libraries[2] = {typed<Value>(ours), typed<Value>((Gemm)real_function(name))};
    for (const int order : {8192, 4096}) {
        int seed = 0;
        for (float *matrix : {a, b, c})
            fill<<<1024, 256, 0, stream>>>((Real *)matrix, elements * parts, parts, data, order, seed++);
        compare(libraries, 1, [&] { return Shape{order, order, order, false, false, 0}; });
    }
    if (shapes > 0) compare(libraries, shapes, [&] { return draw(random, parts == 1 ? 3000 : 1500, largest); });
}

int main(int count, char **words) {
    MUST(count < 3);
    const std::string type = words[1];
    const std::string kind = words[2];
    MUST(kind != "normal" && kind != "lognormal" && kind != "density");
    const Data data = kind == "normal" ? NORMAL : kind == "lognormal" ? LOGNORMAL : DENSITY;
    const int shapes = count > 3 ? atoi(words[3]) : 0;
    std::mt19937 random(count > 4 ? atoi(words[4]) : 0);
    if (type == "f64") benchmark<double, double>(cublasDgemm_v2, "cublasDgemm_v2", data, shapes, random);
    else if (type == "c64") benchmark<double2, double>(cublasZgemm_v2, "cublasZgemm_v2", data, shapes, random);
    else if (type == "c32") benchmark<float2, float>(cublasCgemm_v2, "cublasCgemm_v2", data, shapes, random);
    else return fprintf(stderr, "there is no type called %s\n", words[1]), 1;
}
