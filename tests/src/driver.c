/* Stands in front of the OpenCL loader, counts some calls, and fails them on request. The rest pass straight through. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

/* How many of each have been asked for, and the range of those counts that fails. */
typedef struct { long calls, fail_from, fail_until; } Counter;
Counter buffers, fills, builds, launches;
/* When set, launches succeed and do nothing. */
long idle;

static int fails(Counter *counter) {
    const long number = __atomic_fetch_add(&counter->calls, 1, __ATOMIC_RELAXED);
    return counter->fail_from <= number && number < counter->fail_until;
}

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
enum { ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, BUILD_FAILURE = -11 };

void *clCreateBuffer(void *context, unsigned long flags, size_t size, void *values, int *status) {
    if (fails(&buffers)) return *status = ALLOCATION_FAILURE, NULL;
    return REAL(clCreateBuffer)(context, flags, size, values, status);
}

int clEnqueueFillBuffer(void *queue, void *buffer, void *pattern, size_t width, size_t start, size_t size, unsigned count, void *waits, void *event) {
    return fails(&fills) ? ALLOCATION_FAILURE : REAL(clEnqueueFillBuffer)(queue, buffer, pattern, width, start, size, count, waits, event);
}

int clBuildProgram(void *program, unsigned count, void *devices, const char *options, void *notify, void *data) {
    return fails(&builds) ? BUILD_FAILURE : REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned rank, void *offset, void *items, void *group, unsigned count, void *waits, void *event) {
    if (idle && !event) return 0;
    return fails(&launches) ? OUT_OF_RESOURCES : REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, items, group, count, waits, event);
}
