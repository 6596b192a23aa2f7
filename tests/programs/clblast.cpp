// A user of CLBlast's C++ interface: four threads in each of two contexts make three calls each.
#include "common.h"

#include <clblast.h>

#include <thread>
#include <vector>

static void multiply(cl_context context, cl_device_id device) {
    const auto columns = clblast::Layout::kColMajor;
    const auto no = clblast::Transpose::kNo;
    const auto success = clblast::StatusCode::kSuccess;
    const float left[] = {A_VALUES}, right[] = {B_VALUES}, zeros[8] = {}, ones[] = {1, 1},
                expected[] = {PRODUCT(3), PRODUCT(2)};
    const cl_mem a = upload(context, left, sizeof left), b = upload(context, right, sizeof right);
    const cl_mem c = upload(context, zeros, sizeof zeros);
    const size_t starts[] = {0, 0}, places[] = {4, 0};
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    size_t bytes = 1;

    EXPECT(clblast::GemmTempBufferSize<float>(columns, no, no, 2, 2, 2, 0, 2, 0, 2, 0, 2, &queue, bytes) == success &&
           bytes == 0);
    EXPECT(clblast::Gemm<float>(columns, no, no, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0, 2, &queue) == success);
    EXPECT(clblast::GemmStridedBatched<float>(columns, no, no, 2, 2, 2, 1, a, 0, 2, 0, b, 0, 2, 0, 1, c, 0, 2, 4, 2,
                                              &queue) == success);
    EXPECT(clblast::GemmBatched<float>(columns, no, no, 2, 2, 2, ones, a, starts, 2, b, starts, 2, ones, c, places, 2,
                                       2, &queue) == success);
    EXPECT(holds(queue, c, expected, sizeof expected));
    for (const cl_mem buffer : {a, b, c}) clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
}

static cl_uint references(cl_context context) {
    cl_uint count;
    EXPECT(!clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr));
    return count;
}

int main() {
    const cl_device_id device = first_device();
    cl_context contexts[2];
    std::vector<std::thread> threads;
    for (auto &context : contexts) {
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        for (int count = 0; count < 4; count++) threads.emplace_back(multiply, context, device);
    }
    for (auto &thread : threads) thread.join();
    const cl_uint with_engine = references(contexts[0]);
    EXPECT(clblast::ClearCache() == clblast::StatusCode::kSuccess && references(contexts[0]) < with_engine);
    puts("all is well");
}
