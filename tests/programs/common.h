/* What the test programs share. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static inline cl_device_id first_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    return device;
}

static inline cl_mem upload(cl_context context, const void *values, size_t bytes) {
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)values, NULL);
    EXPECT(buffer);
    return buffer;
}

/* Whether a buffer starts with these bytes, once the queue is done. */
static inline int holds(cl_command_queue queue, cl_mem buffer, const void *expected, size_t bytes) {
    char found[256];
    EXPECT(bytes <= sizeof found && !clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, found, 0, NULL, NULL));
    return memcmp(found, expected, bytes) == 0;
}

/* Two column-major matrices, and A times B. */
#define A_VALUES 1, 2, 3, 4
#define B_VALUES 5, 6, 7, 8
#define PRODUCT(factor) factor * 23, factor * 34, factor * 31, factor * 46
