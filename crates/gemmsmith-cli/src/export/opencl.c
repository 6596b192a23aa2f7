/* ---- The driver: OpenCL. */

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

typedef cl_mem Memory;

static const char *const rewrites[][2] = {REWRITES{NULL, NULL}};
static cl_context context;
static cl_command_queue queue;
static cl_program kernels;

/* The device that the kernels were made for; failing that, the first. */
static cl_device_id find_device(void) {
    cl_platform_id platforms[16];
    cl_device_id devices[64];
    cl_device_id first = NULL;
    cl_uint platform_count, count;
    CHECK(clGetPlatformIDs(16, platforms, &platform_count));
    for (cl_uint platform = 0; platform < platform_count && platform < 16; platform++) {
        if (clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, 64, devices, &count) != CL_SUCCESS) continue;
        for (cl_uint index = 0; index < count && index < 64; index++) {
            char name[1024] = "";
            CHECK(clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name, name, NULL));
            if (strstr(name, DEVICE_NAME)) return devices[index];
            if (!first) first = devices[index];
        }
    }
    CHECK(first ? CL_SUCCESS : CL_DEVICE_NOT_FOUND);
    return first;
}

static char *replace(char *text, const char *from, const char *to) {
    if (!strstr(text, from)) {
        fprintf(stderr, "the driver's PTX has no \"%s\" to rewrite\n", from);
        exit(1);
    }
    char *result = allocate(strlen(text) * (1 + strlen(to) / strlen(from) + 1));
    char *end = result;
    for (const char *rest = text; *rest;) {
        if (strncmp(rest, from, strlen(from)) == 0) {
            end += strlen(strcpy(end, to));
            rest += strlen(from);
        } else {
            *end++ = *rest++;
        }
    }
    free(text);
    return result;
}

static cl_program built(cl_program program, cl_device_id device) {
    static char log[1 << 16];
    const cl_int status = clBuildProgram(program, 1, &device, "-w " BUILD_OPTIONS, NULL, NULL);
    if (status != CL_SUCCESS &&
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL) == CL_SUCCESS)
        fputs(log, stderr);
    CHECK(status);
    return program;
}

/* Some NVIDIA instructions can be reached only by editing the program's PTX, and building that. */
static cl_program build(cl_device_id device, const char *source) {
    const cl_program program = built(clCreateProgramWithSource(context, 1, &source, NULL, NULL), device);
    if (!rewrites[0][0]) return program;
    size_t length;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL));
    char *ptx = allocate(length);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof ptx, &ptx, NULL));
    for (size_t index = 0; rewrites[index][0]; index++) ptx = replace(ptx, rewrites[index][0], rewrites[index][1]);
    length = strlen(ptx);
    return built(clCreateProgramWithBinary(context, 1, &device, &length, (const unsigned char **)&ptx, NULL, NULL),
                 device);
}

static void open_device(const char *source) {
    cl_int status;
    const cl_device_id device = find_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    /* An in-order queue keeps every wait of the plan. */
    queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
    kernels = build(device, source);
}

static Memory upload(void *values, size_t bytes) {
    cl_int status;
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes ? bytes : 1, values, &status);
    CHECK(status);
    return buffer;
}

static void download(Memory buffer, void *values, size_t bytes) {
    if (bytes) CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
}

static void enqueue(const Launch *launch, const Argument *arguments, size_t count) {
    cl_int status;
    const cl_kernel kernel = clCreateKernel(kernels, launch->kernel, &status);
    CHECK(status);
    for (cl_uint index = 0; index < count; index++)
        CHECK(clSetKernelArg(kernel, index, arguments[index].bytes, arguments[index].value));
    const size_t items = launch->groups * launch->group_size;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &launch->group_size, 0, NULL, NULL));
}
