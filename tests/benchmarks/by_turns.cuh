// Times two contenders for one call, by turns in one process: back to back, in a graph, and on the host.

#pragma once

#include <cublas_v2.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

#define MUST(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "%s:%d failed\n", __FILE__, __LINE__), exit(1)))

using Sgemm = decltype(&cublasSgemm_v2);

constexpr size_t WORKSPACE_BYTES = 32 << 20;
constexpr int ROUNDS = 5;
// Few enough that the driver's queue never fills.
constexpr int MOST_CALLS = 100;
constexpr double ROUND_MICROSECONDS = 1500;
constexpr float ALPHA = 1;

struct Shape {
    int m, n, k;
    bool transposes_a, transposes_b;
    float beta;
    int batch = 1;

    cublasOperation_t operation_a() const { return transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N; }
    cublasOperation_t operation_b() const { return transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N; }
    int lda() const { return transposes_a ? k : m; }
    int ldb() const { return transposes_b ? n : k; }
};

// Enqueues one call.
using Contender = std::function<void(const Shape &)>;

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

static void repeat(const Contender &contender, const Shape &shape, int calls) {
    for (int call = 0; call < calls; call++) contender(shape);
}

// The time until the host has enqueued some work, and until the device has done it.
template <typename Work> static std::pair<double, double> time_of(Work work) {
    const double start = now();
    work();
    const double enqueued = now();
    MUST(cudaStreamSynchronize(stream));
    return {enqueued - start, now() - start};
}

static cudaGraphExec_t capture(const Contender &contender, const Shape &shape, int calls) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    repeat(contender, shape, calls);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphDestroy(graph));
    return executable;
}

static void measure(const Contender contenders[2], const Shape &shape, Times times[2]) {
    double rough = 0;
    for (int which = 0; which < 2; which++) {
        time_of([&] { repeat(contenders[which], shape, 1); });
        rough = time_of([&] { repeat(contenders[which], shape, 2); }).second / 2;
    }
    const int calls = std::clamp(int(ROUND_MICROSECONDS / rough), 2, MOST_CALLS);
    std::vector<double> host[2], back_to_back[2], in_graph[2];
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        const int which = turn % 2;
        const auto [enqueued, done] = time_of([&] { repeat(contenders[which], shape, calls); });
        host[which].push_back(enqueued / calls);
        back_to_back[which].push_back(done / calls);
    }
    // A graph keeps its workspace, so none may exist while the other calls are timed.
    const cudaGraphExec_t graphs[2] = {capture(contenders[0], shape, calls), capture(contenders[1], shape, calls)};
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        const int which = turn % 2;
        in_graph[which].push_back(time_of([&] { MUST(cudaGraphLaunch(graphs[which], stream)); }).second / calls);
    }
    for (int which = 0; which < 2; which++) {
        times[which].host = median(host[which]);
        times[which].back_to_back = median(back_to_back[which]);
        times[which].in_graph = median(in_graph[which]);
        MUST(cudaGraphExecDestroy(graphs[which]));
    }
}

// Each size is log-uniform, and half of the shapes have multiples of 8. A quarter read C.
static Shape draw(std::mt19937 &random, int least, int largest) {
    std::uniform_real_distribution<double> doublings(std::log2(least), std::log2(largest));
    const int multiple = random() % 2 ? 8 : 1;
    const auto size = [&] { return int(std::exp2(doublings(random))) / multiple * multiple; };
    return {size(), size(), size(), random() % 2 == 0, random() % 2 == 0, random() % 4 == 0 ? 1.0f : 0.0f};
}

static float *random_matrix(std::mt19937 &random, size_t elements) {
    std::uniform_real_distribution<float> even(-1, 1);
    // To draw every element would take longer than the benchmark.
    std::vector<float> values(std::min<size_t>(elements, 10'000'019));
    std::generate(values.begin(), values.end(), [&] { return even(random); });
    float *matrix;
    MUST(cudaMalloc(&matrix, sizeof(float) * elements));
    for (size_t first = 0; first < elements; first += values.size()) {
        const size_t bytes = sizeof(float) * std::min(values.size(), elements - first);
        MUST(cudaMemcpy(matrix + first, values.data(), bytes, cudaMemcpyHostToDevice));
    }
    return matrix;
}

// Makes the handle, with a stream and a workspace as PyTorch gives it, and three matrices.
static void set_up(std::mt19937 &random, size_t elements) {
    void *workspace;
    MUST(cudaStreamCreate(&stream) || cublasCreate(&handle) || cudaMalloc(&workspace, WORKSPACE_BYTES));
    MUST(cublasSetStream(handle, stream) || cublasSetWorkspace(handle, workspace, WORKSPACE_BYTES));
    for (float **matrix : {&a, &b, &c}) *matrix = random_matrix(random, elements);
}

static void *real_function(const char *name) {
    // The stand-in has no `cublasCreate`, so the library that has is the real one.
    Dl_info real;
    MUST(!dladdr(dlsym(RTLD_DEFAULT, "cublasCreate_v2"), &real));
    // It also stands in front of `dlsym`, so this asks the C library's own.
    const auto system_dlsym = (decltype(&dlsym))dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym");
    return system_dlsym(dlopen(real.dli_fname, RTLD_NOW), name);
}

static Sgemm real_sgemm() { return (Sgemm)real_function("cublasSgemm_v2"); }

static Contender through(Sgemm sgemm) {
    return [sgemm](const Shape &shape) {
        MUST(sgemm(handle, shape.operation_a(), shape.operation_b(), shape.m, shape.n, shape.k, &ALPHA, a, shape.lda(),
                   b, shape.ldb(), &shape.beta, c, shape.m));
    };
}

static void summarise(const char *name, const std::vector<double> &ratios) {
    double logarithms = 0;
    for (const double ratio : ratios) logarithms += std::log(ratio);
    const auto losers = std::count_if(ratios.begin(), ratios.end(), [](double ratio) { return ratio < 0.9; });
    printf("%s: %.3f (%.2f), and %td calls are below 0.9\n", name, std::exp(logarithms / ratios.size()),
           *std::min_element(ratios.begin(), ratios.end()), losers);
}

// Prints the times of each shape, and then the first contender's speed over the second's.
static void compare(const Contender contenders[2], int shapes, const std::function<Shape()> &next_shape) {
    std::vector<double> back_to_back, in_graph, on_host;
    printf("problem, batch, beta; then each contender's microseconds: back to back, in a graph, and on the host\n");
    for (int index = 0; index < shapes; index++) {
        const Shape shape = next_shape();
        Times times[2];
        measure(contenders, shape, times);
        back_to_back.push_back(times[1].back_to_back / times[0].back_to_back);
        in_graph.push_back(times[1].in_graph / times[0].in_graph);
        on_host.push_back(times[1].host / times[0].host);
        printf("%dx%dx%d:%c%c %d %g", shape.m, shape.n, shape.k, "NT"[shape.transposes_a], "NT"[shape.transposes_b],
               shape.batch, shape.beta);
        for (const auto field : {&Times::back_to_back, &Times::in_graph, &Times::host})
            printf("  %.2f %.2f", times[0].*field, times[1].*field);
        printf("\n");
    }
    summarise("back to back", back_to_back);
    summarise("in a graph", in_graph);
    summarise("on the host", on_host);
}
