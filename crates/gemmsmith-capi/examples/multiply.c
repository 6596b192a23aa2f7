/* Multiplies two small matrices on the first OpenCL device.
 *
 *     cc multiply.c $(pkg-config --cflags --libs gemmsmith) -lOpenCL
 */

#define CL_TARGET_OPENCL_VERSION 120
#include <gemmsmith.h>
#include <stdio.h>

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    float a[] = {1, 2, 3, 4, 5, 6};
    float b[] = {7, 8, 9, 10, 11, 12};
    float c[4];
    const gemmsmith_problem problem = {.size = sizeof problem, .m = 2, .n = 2, .k = 3, .row_major = 1};
    const gemmsmith_operands operands = {
        .size = sizeof operands,
        .alpha = 1,
        .buffers = {clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, a, NULL),
                    clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof b, b, NULL),
                    clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof c, NULL, NULL)},
    };

    gemmsmith_engine *engine;
    if (gemmsmith_engine_create(context, device, NULL, &engine) ||
        gemmsmith_gemm(engine, queue, &problem, &operands, NULL)) {
        fprintf(stderr, "%s\n", gemmsmith_last_error());
        return 1;
    }
    if (clEnqueueReadBuffer(queue, operands.buffers[2], CL_TRUE, 0, sizeof c, c, 0, NULL, NULL)) return 1;
    printf("%g %g\n%g %g\n", c[0], c[1], c[2], c[3]);
    return gemmsmith_engine_destroy(engine);
}
