// Single f32 products through the stand-in, beside the real cuBLAS in one process: back to back, in a graph, and the host's
// time for new and for known shapes.
//
//     nvcc -O2 single_calls.cu -lcublas -ldl -o single_calls
//     gemmsmith run -- ./single_calls [SHAPES] [SEED]

#include "by_turns.cuh"

constexpr int LEAST = 16;
constexpr int LARGEST = 8192;
constexpr int SURELY_SERVED = 512;

// The host's median time for one call on an idle stream: when it first meets each of some shapes, and when it meets it again.
static void time_new_shapes(const char *name, const Contender &contender, const std::vector<Shape> &shapes) {
    std::vector<double> passes[2];
    for (auto &times : passes)
        for (const Shape &shape : shapes) times.push_back(time_of([&] { contender(shape); }).first);
    printf("%s: %.1f microseconds of the host's for a new shape, and %.1f for a known one\n", name, median(passes[0]),
           median(passes[1]));
}

int main(int count, char **words) {
    const int shapes = count > 1 ? atoi(words[1]) : 400;
    std::mt19937 random(count > 2 ? atoi(words[2]) : 0);
    set_up(random, size_t{LARGEST} * LARGEST);
    const Contender libraries[2] = {through(cublasSgemm_v2), through(real_sgemm())};
    const auto next_shape = [&] { return draw(random, LEAST, LARGEST); };
    compare(libraries, shapes, next_shape);

    // Each library has shapes of its own, since a call that is passed on makes its shape known to cuBLAS.
    for (int which = 0; which < 2; which++) {
        std::vector<Shape> unseen(shapes);
        std::generate(unseen.begin(), unseen.end(), next_shape);
        time_new_shapes(which == 0 ? "the stand-in" : "cuBLAS", libraries[which], unseen);
    }

    // A call that is passed on pays for both libraries' choices, so this is the cost of ours alone.
    std::vector<Shape> served;
    while (served.size() < size_t(shapes)) {
        const Shape shape = next_shape();
        if (std::min({shape.m, shape.n, shape.k}) >= SURELY_SERVED) served.push_back(shape);
    }
    time_new_shapes("the stand-in, with every size 512 or more", libraries[0], served);
}
