/* Stands in front of the OpenCL loader, counts some calls, and fails them on request. The rest pass through. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How many of each have been asked for, and the range of those counts that fails. */
typedef struct {
    long calls, fail_from, fail_until;
} Counter;
Counter buffers, fills, builds, limits, spills, launches;
/* When set, launches succeed and do nothing. */
long idle;
/* When set, the device claims to be one of AMD's GPUs. */
long disguised;

static int fails(Counter *counter) {
    const long number = __atomic_fetch_add(&counter->calls, 1, __ATOMIC_RELAXED);
    return counter->fail_from <= number && number < counter->fail_until;
}

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
enum { ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, BUILD_FAILURE = -11 };

void *clCreateBuffer(void *context, unsigned long flags, size_t size, void *values, int *status) {
    if (fails(&buffers)) {
        *status = ALLOCATION_FAILURE;
        return NULL;
    }
    return REAL(clCreateBuffer)(context, flags, size, values, status);
}

int clEnqueueFillBuffer(void *queue, void *buffer, void *pattern, size_t width, size_t start, size_t size,
                        unsigned count, void *waits, void *event) {
    return fails(&fills) ? ALLOCATION_FAILURE
                         : REAL(clEnqueueFillBuffer)(queue, buffer, pattern, width, start, size, count, waits, event);
}

int clBuildProgram(void *program, unsigned count, void *devices, const char *options, void *notify, void *data) {
    return fails(&builds) ? BUILD_FAILURE : REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

static int answer(const void *bytes, size_t count, void *value, size_t *size) {
    if (value) memcpy(value, bytes, count);
    if (size) *size = count;
    return 0;
}

int clGetDeviceInfo(void *device, unsigned name, size_t room, void *value, size_t *size) {
    enum { TYPE = 0x1000, NAME = 0x102B, EXTENSIONS = 0x1030 };
    const unsigned long gpu = 4;
    const char *text = name == NAME ? "gfx1103:xnack-" : name == EXTENSIONS ? "cl_amd_device_attribute_query" : NULL;
    if (disguised && name == TYPE) return answer(&gpu, sizeof gpu, value, size);
    if (disguised && text) return answer(text, strlen(text) + 1, value, size);
    return REAL(clGetDeviceInfo)(device, name, room, value, size);
}

/* A failure here is a kernel that uses scratch memory, or that allows no work-items at all. */
int clGetKernelWorkGroupInfo(void *kernel, void *device, unsigned name, size_t room, void *value, size_t *size) {
    enum { PRIVATE_MEM_SIZE = 0x11B4 };
    if (name == PRIVATE_MEM_SIZE) return answer(&(unsigned long){fails(&spills) ? 440 : 0}, sizeof(long), value, size);
    if (fails(&limits)) {
        memset(value, 0, room);
        return 0;
    }
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, name, room, value, size);
}

int clGetKernelInfo(void *kernel, unsigned name, size_t room, void *value, size_t *size);

/* A file in the directory that SABOTAGE names makes one main kernel, of any process, misbehave in that way. */
static int misbehaves(void *kernel, const char *way) {
    enum { FUNCTION_NAME = 0x1190 };
    char name[64];
    char path[4096];
    if (!getenv("SABOTAGE") || clGetKernelInfo(kernel, FUNCTION_NAME, sizeof name, name, NULL) ||
        strcmp(name, "multiply"))
        return 0;
    snprintf(path, sizeof path, "%s/%s", getenv("SABOTAGE"), way);
    return unlink(path) == 0;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned rank, void *offset, void *items, void *group,
                           unsigned count, void *waits, void *event) {
    if (idle && !event) return 0;
    if (misbehaves(kernel, "hang"))
        for (;;) pause();
    if (misbehaves(kernel, "crash")) _exit(139);
    if (misbehaves(kernel, "skip")) return 0;
    return fails(&launches)
               ? OUT_OF_RESOURCES
               : REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, items, group, count, waits, event);
}
