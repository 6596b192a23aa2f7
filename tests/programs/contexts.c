/* Multiplies in one context after another, as CLBlast's Netlib interface does, while one more context lives throughout.
 * The library of the first argument is opened and closed for each product. Prints how many of them still have an engine. */
#include "common.h"

#include <clblast_c.h>
#include <dlfcn.h>

#define CONTEXTS 30

static void multiply(const char *path, cl_context context) {
    void *library = dlopen(path, RTLD_NOW);
    EXPECT(library);
    __typeof__(&CLBlastSgemm) sgemm = (__typeof__(&CLBlastSgemm))dlsym(library, "CLBlastSgemm");
    cl_command_queue queue = clCreateCommandQueue(context, first_device(), 0, NULL);
    const cl_mem a = upload(context, (float[]){A_VALUES}, 16);
    const cl_mem b = upload(context, (float[]){B_VALUES}, 16);
    const cl_mem c = upload(context, (float[4]){0}, 16);
    EXPECT(!sgemm(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0,
                  2, &queue, NULL));
    EXPECT(holds(queue, c, (float[]){PRODUCT(1)}, 16));
    EXPECT(!clReleaseMemObject(a) && !clReleaseMemObject(b) && !clReleaseMemObject(c));
    EXPECT(!clReleaseCommandQueue(queue) && !dlclose(library));
}

/* The engine is all that has programs in a context, and each of those holds a reference to it. */
static int has_engine(cl_context context) {
    cl_uint references;
    EXPECT(!clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references, NULL));
    return references > 2;
}

int main(int count, char **arguments) {
    EXPECT(count == 2);
    const cl_device_id device = first_device();
    const cl_context lasting = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_context contexts[CONTEXTS];
    for (int i = 0; i < CONTEXTS; i++) {
        if (i % 5 == 0) multiply(arguments[1], lasting);
        contexts[i] = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        multiply(arguments[1], contexts[i]);
    }
    int engines = 0;
    for (int i = 0; i < CONTEXTS; i++) engines += has_engine(contexts[i]);
    printf("%d\n", engines);
    return 0;
}
