/* ---- The driver: CUDA, with NVRTC. */

#include <cuda.h>
#include <nvrtc.h>

typedef CUdeviceptr Memory;

static CUmodule kernels;

/* The device that the kernels were made for; failing that, the first. */
static CUdevice find_device(void) {
    CUdevice device;
    int count;
    CHECK(cuDeviceGetCount(&count));
    do {
        char name[256];
        CHECK(cuDeviceGet(&device, --count));
        CHECK(cuDeviceGetName(name, sizeof name, device));
        if (strstr(name, DEVICE_NAME)) break;
    } while (count > 0);
    return device;
}

static void open_device(const char *source) {
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, find_device()));
    CHECK(cuCtxSetCurrent(context));

    nvrtcProgram program;
    size_t bytes;
    CHECK(nvrtcCreateProgram(&program, source, SOURCE_FILE, 0, NULL, NULL));
    char words[] = BUILD_OPTIONS;
    const char *options[sizeof words];
    int count = 0;
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " ")) options[count++] = word;
    const nvrtcResult status = nvrtcCompileProgram(program, count, options);
    if (status != NVRTC_SUCCESS && nvrtcGetProgramLogSize(program, &bytes) == NVRTC_SUCCESS) {
        char *log = allocate(bytes);
        CHECK(nvrtcGetProgramLog(program, log));
        fputs(log, stderr);
    }
    CHECK(status);
    CHECK(nvrtcGetCUBINSize(program, &bytes));
    char *binary = allocate(bytes);
    CHECK(nvrtcGetCUBIN(program, binary));
    CHECK(cuModuleLoadData(&kernels, binary));
}

static Memory upload(void *values, size_t bytes) {
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, bytes ? bytes : 1));
    CHECK(cuMemcpyHtoD(buffer, values, bytes));
    return buffer;
}

static void download(Memory buffer, void *values, size_t bytes) { CHECK(cuMemcpyDtoH(values, buffer, bytes)); }

/* One stream keeps every wait of the plan. */
static void enqueue(const Launch *launch, const Argument *arguments, size_t count) {
    CUfunction kernel;
    void **values = allocate(count * sizeof *values);
    for (size_t index = 0; index < count; index++) values[index] = (void *)arguments[index].value;
    CHECK(cuModuleGetFunction(&kernel, kernels, launch->kernel));
    CHECK(
        cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)launch->dynamic_local_bytes));
    CHECK(cuLaunchKernel(kernel, launch->groups, 1, 1, launch->group_size, 1, 1, launch->dynamic_local_bytes, NULL,
                         values, NULL));
    free(values);
}
