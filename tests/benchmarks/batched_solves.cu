// Batches of small triangular solves, through the stand-in and by the real cuBLAS. A shape's k is its order.
//
//     nvcc -O2 batched_solves.cu -lcublas -ldl -o batched_solves
//     gemmsmith run -- ./batched_solves [SHAPES] [SEED] [s|d|c|z] [LARGEST ORDER]

#include "by_turns.cuh"

constexpr int LARGEST_SIDES = 256;
constexpr int LARGEST_BATCH = 20000;
constexpr size_t BUFFER_BYTES = 1 << 30;

// The four types' functions differ only in what their pointers point to.
using TrsmBatched = cublasStatus_t (*)(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t,
                                       cublasDiagType_t, int, int, const void *, void *const *, int, void *const *, int,
                                       int);

static void **triangles, **sides;

static void list_matrices(void **addresses, void *first, size_t bytes, int batch) {
    std::vector<void *> listed(batch);
    for (int index = 0; index < batch; index++) listed[index] = (char *)first + index * bytes;
    MUST(cudaMemcpy(addresses, listed.data(), sizeof(void *) * batch, cudaMemcpyHostToDevice));
}

// Each triangle is near the identity, so that solving again and again keeps the values ordinary.
template <typename Real> static void fill(const Shape &shape, int components) {
    const size_t elements = size_t(shape.k) * shape.k;
    std::vector<Real> values(elements * components * shape.batch, Real(1e-6));
    for (size_t matrix = 0; matrix < size_t(shape.batch); matrix++)
        for (int row = 0; row < shape.k; row++) values[(matrix * elements + row * (shape.k + 1)) * components] = 1.0001;
    MUST(cudaMemcpy(a, values.data(), sizeof(Real) * values.size(), cudaMemcpyHostToDevice));
    values.assign(size_t(shape.m) * shape.n * components * shape.batch, Real(0.7));
    MUST(cudaMemcpy(b, values.data(), sizeof(Real) * values.size(), cudaMemcpyHostToDevice));
}

// `transposes_b` stands for the right side.
static Contender solving(TrsmBatched solve, const void *one) {
    return [solve, one](const Shape &shape) {
        MUST(solve(handle, shape.transposes_b ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
                   shape.operation_a(), CUBLAS_DIAG_NON_UNIT, shape.m, shape.n, one, triangles, shape.k, sides, shape.m,
                   shape.batch));
    };
}

int main(int count, char **words) {
    const int shapes = count > 1 ? atoi(words[1]) : 40;
    std::mt19937 random(count > 2 ? atoi(words[2]) : 0);
    const char type = count > 3 ? toupper(words[3][0]) : 'S';
    const int largest_order = count > 4 ? atoi(words[4]) : 64;
    const bool is_double = type == 'D' || type == 'Z';
    const int components = type == 'C' || type == 'Z' ? 2 : 1;
    const size_t element_bytes = components * (is_double ? 8 : 4);
    set_up(random, BUFFER_BYTES / sizeof(float));
    for (void ***addresses : {&triangles, &sides}) MUST(cudaMalloc(addresses, sizeof(void *) * LARGEST_BATCH));

    static const float single_one[2] = {1, 0};
    static const double double_one[2] = {1, 0};
    const void *one = is_double ? (const void *)double_one : single_one;
    const std::string name = std::string("cublas") + type + "trsmBatched";
    const auto system_dlsym = (decltype(&dlsym))dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym");
    const Contender contenders[2] = {solving((TrsmBatched)system_dlsym(RTLD_DEFAULT, name.c_str()), one),
                                     solving((TrsmBatched)real_function(name.c_str()), one)};
    const auto up_to = [&](int least, int most) {
        return int(std::exp2(std::uniform_real_distribution<double>(std::log2(least), std::log2(most + 1))(random)));
    };
    compare(contenders, shapes, [&] {
        const int order = up_to(2, largest_order);
        const int other = up_to(1, LARGEST_SIDES);
        const bool is_on_right = random() % 2;
        Shape shape = {
            is_on_right ? other : order, is_on_right ? order : other, order, random() % 2 == 0, is_on_right, 0};
        const size_t matrix_bytes = element_bytes * order * std::max(order, other);
        shape.batch = up_to(2, std::min<size_t>(LARGEST_BATCH, BUFFER_BYTES / 16 / matrix_bytes));
        (is_double ? fill<double> : fill<float>)(shape, components);
        list_matrices(triangles, a, element_bytes * order * order, shape.batch);
        list_matrices(sides, b, element_bytes * order * other, shape.batch);
        MUST(cudaDeviceSynchronize());
        return shape;
    });
}
