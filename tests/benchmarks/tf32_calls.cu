// Large products that allow TF32, through the stand-in and beside the real cuBLAS in one process.
//
//     nvcc -O2 tf32_calls.cu -lcublas -ldl -o tf32_calls
//     gemmsmith run -- ./tf32_calls [SHAPES] [SEED]

#include "by_turns.cuh"

constexpr int LEAST = 2048;
constexpr int LARGEST = 16384;
constexpr int CUBE = 8192;

int main(int count, char **words) {
    const int shapes = count > 1 ? atoi(words[1]) : 20;
    std::mt19937 random(count > 2 ? atoi(words[2]) : 0);
    set_up(random, size_t{LARGEST} * LARGEST);
    MUST(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
    const Contender libraries[2] = {through(cublasSgemm_v2), through(real_sgemm())};
    int transposes = 0;
    compare(libraries, 4, [&] {
        transposes++;
        return Shape{CUBE, CUBE, CUBE, transposes % 2 == 0, transposes > 2, 0};
    });
    compare(libraries, shapes, [&] { return draw(random, LEAST, LARGEST); });
}
