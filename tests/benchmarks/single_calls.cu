// Single f32 products through the stand-in, beside the real cuBLAS in one process: back to back, in a graph, and the host's
// time for new and for known shapes.
//
//     nvcc -O2 single_calls.cu -lcublas -ldl -o single_calls
//     gemmsmith run -- ./single_calls [SHAPES] [SEED]
//
// Each size is log-uniform from 16 to 8192, and half of the shapes have multiples of 8. A quarter read C.

#include <cublas_v2.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define MUST(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(1)))

using Sgemm = decltype(&cublasSgemm_v2);

constexpr int LARGEST = 8192;
constexpr int SURELY_SERVED = 512;
constexpr size_t ELEMENTS = size_t{LARGEST} * LARGEST;
constexpr size_t WORKSPACE_BYTES = 32 << 20;
constexpr int ROUNDS = 5;
// Few enough that the driver's queue never fills.
constexpr int MOST_CALLS = 100;
constexpr double ROUND_MICROSECONDS = 1500;

struct Shape {
    int m, n, k;
    bool transposes_a, transposes_b;
    float beta;
};

// Microseconds of one call.
struct Times {
    double back_to_back, in_graph, host;
};

static cublasHandle_t handle;
static cudaStream_t stream;
static float *a, *b, *c;

static double now() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values.empty() ? NAN : values[values.size() / 2];
}

static void multiply(Sgemm sgemm, const Shape &shape, int calls) {
    const float alpha = 1;
    const auto operation = [](bool transposes) { return transposes ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const int lda = shape.transposes_a ? shape.k : shape.m;
    const int ldb = shape.transposes_b ? shape.n : shape.k;
    for (int call = 0; call < calls; call++)
        MUST(sgemm(handle, operation(shape.transposes_a), operation(shape.transposes_b), shape.m, shape.n, shape.k,
                   &alpha, a, lda, b, ldb, &shape.beta, c, shape.m));
}

// The time until the host has enqueued some work, and until the device has done it.
template <typename Work> static std::pair<double, double> time_of(Work work) {
    const double start = now();
    work();
    const double enqueued = now();
    MUST(cudaStreamSynchronize(stream));
    return {enqueued - start, now() - start};
}

static cudaGraphExec_t capture(Sgemm sgemm, const Shape &shape, int calls) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    multiply(sgemm, shape, calls);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphDestroy(graph));
    return executable;
}

static void measure(const Sgemm libraries[2], const Shape &shape, Times times[2]) {
    double rough = 0;
    for (int which = 0; which < 2; which++) {
        time_of([&] { multiply(libraries[which], shape, 1); });
        rough = time_of([&] { multiply(libraries[which], shape, 2); }).second / 2;
    }
    const int calls = std::clamp(int(ROUND_MICROSECONDS / rough), 2, MOST_CALLS);
    const cudaGraphExec_t graphs[2] = {capture(libraries[0], shape, calls), capture(libraries[1], shape, calls)};
    std::vector<double> host[2], back_to_back[2], in_graph[2];
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        const int which = turn % 2;
        const auto [enqueued, done] = time_of([&] { multiply(libraries[which], shape, calls); });
        host[which].push_back(enqueued / calls);
        back_to_back[which].push_back(done / calls);
        in_graph[which].push_back(time_of([&] { MUST(cudaGraphLaunch(graphs[which], stream)); }).second / calls);
    }
    for (int which = 0; which < 2; which++) {
        times[which].host = median(host[which]);
        times[which].back_to_back = median(back_to_back[which]);
        times[which].in_graph = median(in_graph[which]);
        MUST(cudaGraphExecDestroy(graphs[which]));
    }
}

static Shape draw(std::mt19937 &random) {
    std::uniform_real_distribution<double> doublings(4, std::log2(LARGEST));
    const int multiple = random() % 2 ? 8 : 1;
    const auto size = [&] { return int(std::exp2(doublings(random))) / multiple * multiple; };
    return {size(), size(), size(), random() % 2 == 0, random() % 2 == 0, random() % 4 == 0 ? 1.0f : 0.0f};
}

static float *random_matrix(std::mt19937 &random) {
    std::uniform_real_distribution<float> even(-1, 1);
    std::vector<float> values(ELEMENTS);
    std::generate(values.begin(), values.end(), [&] { return even(random); });
    float *matrix;
    MUST(cudaMalloc(&matrix, sizeof(float) * ELEMENTS));
    MUST(cudaMemcpy(matrix, values.data(), sizeof(float) * ELEMENTS, cudaMemcpyHostToDevice));
    return matrix;
}

static void summarise(const char *name, const std::vector<double> &ratios) {
    double logarithms = 0;
    for (const double ratio : ratios) logarithms += std::log(ratio);
    const auto losers = std::count_if(ratios.begin(), ratios.end(), [](double ratio) { return ratio < 0.9; });
    printf("%s: %.3f (%.2f), and %td calls are below 0.9\n", name, std::exp(logarithms / ratios.size()),
           *std::min_element(ratios.begin(), ratios.end()), losers);
}

// The host's median time for one call on an idle stream: when it first meets each of some shapes, and when it meets it again.
static void time_new_shapes(const char *name, Sgemm sgemm, const std::vector<Shape> &shapes) {
    std::vector<double> passes[2];
    for (auto &times : passes)
        for (const Shape &shape : shapes) times.push_back(time_of([&] { multiply(sgemm, shape, 1); }).first);
    printf("%s: %.1f microseconds of the host's for a new shape, and %.1f for a known one\n", name, median(passes[0]),
           median(passes[1]));
}

int main(int count, char **words) {
    const int shapes = count > 1 ? atoi(words[1]) : 400;
    std::mt19937 random(count > 2 ? atoi(words[2]) : 0);
    void *workspace;
    MUST(cudaStreamCreate(&stream) || cublasCreate(&handle) || cudaMalloc(&workspace, WORKSPACE_BYTES));
    MUST(cublasSetStream(handle, stream) || cublasSetWorkspace(handle, workspace, WORKSPACE_BYTES));
    a = random_matrix(random);
    b = random_matrix(random);
    c = random_matrix(random);

    // The stand-in has no `cublasCreate`, so the library that has is the real one.
    Dl_info real;
    MUST(!dladdr(dlsym(RTLD_DEFAULT, "cublasCreate_v2"), &real));
    // It also stands in front of `dlsym`, so this asks the C library's own.
    const auto system_dlsym = (decltype(&dlsym))dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym");
    const Sgemm libraries[2] = {cublasSgemm_v2,
                                (Sgemm)system_dlsym(dlopen(real.dli_fname, RTLD_NOW), "cublasSgemm_v2")};

    std::vector<double> back_to_back, in_graph, on_host;
    printf("problem, beta; then our microseconds and cuBLAS's: back to back, in a graph, and on the host\n");
    for (int index = 0; index < shapes; index++) {
        const Shape shape = draw(random);
        Times times[2];
        measure(libraries, shape, times);
        back_to_back.push_back(times[1].back_to_back / times[0].back_to_back);
        in_graph.push_back(times[1].in_graph / times[0].in_graph);
        on_host.push_back(times[1].host / times[0].host);
        printf("%dx%dx%d:%c%c %g", shape.m, shape.n, shape.k, "NT"[shape.transposes_a], "NT"[shape.transposes_b],
               shape.beta);
        for (const auto field : {&Times::back_to_back, &Times::in_graph, &Times::host})
            printf("  %.2f %.2f", times[0].*field, times[1].*field);
        printf("\n");
    }
    summarise("back to back", back_to_back);
    summarise("in a graph", in_graph);
    summarise("on the host", on_host);

    // Each library has shapes of its own, since a call that is passed on makes its shape known to cuBLAS.
    for (int which = 0; which < 2; which++) {
        std::vector<Shape> unseen(shapes);
        std::generate(unseen.begin(), unseen.end(), [&] { return draw(random); });
        time_new_shapes(which == 0 ? "the stand-in" : "cuBLAS", libraries[which], unseen);
    }

    // A call that is passed on pays for both libraries' choices, so this is the cost of ours alone.
    std::vector<Shape> served;
    while (served.size() < size_t(shapes)) {
        const Shape shape = draw(random);
        if (std::min({shape.m, shape.n, shape.k}) >= SURELY_SERVED) served.push_back(shape);
    }
    time_new_shapes("the stand-in, with every size 512 or more", libraries[0], served);
}
