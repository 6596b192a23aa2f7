/* Stands for CUDA's driver and for NVRTC. It computes nothing, and prints what a test must see.
 *
 * MOCK_CAPABILITY is the GPU's, 90 by default. MOCK_FAIL names a function that always fails. MOCK_TRACE makes it print
 * when the driver is opened and when a program is compiled. It reads CUDA_MODULE_LOADING as the driver does.
 */

#include "mocks.h"

#include <string.h>

#define FUNCTION(name, arguments, body) \
    int name arguments { \
        if (fails(#name)) return FAILURE; \
        body; \
        return 0; \
    }
#define NOTHING(name) FUNCTION(name, (void), (void)0)

enum { FAILURE = 2, MOST_GRAPH_OBJECTS = 64, MOST_ALLOCATIONS = 1024, MOST_NODES = 1024 };
typedef unsigned long long Number;

static __thread void *current;
static __thread int capture_mode;
static Number next_address = 1ull << 44, captures, live_bytes, peak_bytes, idle_bytes, last_workspace;
static struct {
    Number address, bytes;
    int is_pooled;
} allocations[MOST_ALLOCATIONS];
static size_t allocation_count;
/* A node of a graph is a pointer to the one node that it depends on, or to null. */
static void *nodes[MOST_NODES], *last_node;
static size_t node_count;
static void *captured_stream;
static struct {
    void (*destroy)(void *);
    void *data;
} objects[MOST_GRAPH_OBJECTS];
static size_t object_count;

static int fails(const char *name) { return getenv("MOCK_FAIL") && strcmp(getenv("MOCK_FAIL"), name) == 0; }
static int capability(void) { return getenv("MOCK_CAPABILITY") ? atoi(getenv("MOCK_CAPABILITY")) : 90; }

/* What would spoil a capture is a fault of the test's subject. */
static void outside_graphs(void) { EXPECT(!captured_stream || capture_mode == 2); }

static int attribute(int which) {
    switch (which) {
    case 1: return 1024;
    case 8: return 48 << 10;
    case 13: return 1980000;
    case 16: return 132;
    case 75: return capability() / 10;
    case 76: return capability() % 10;
    case 97:
        return (capability() == 90 || capability() == 100 ? 227
                : capability() == 80                      ? 163
                : capability() < 80                       ? 64
                                                          : 99)
               << 10;
    default: abort();
    }
}

static void allocate(Number *address, size_t bytes, int is_pooled) {
    outside_graphs();
    const size_t index = __atomic_fetch_add(&allocation_count, 1, __ATOMIC_SEQ_CST) % MOST_ALLOCATIONS;
    *address = allocations[index].address = __atomic_fetch_add(&next_address, 1ull << 36, __ATOMIC_SEQ_CST);
    allocations[index].is_pooled = is_pooled;
    const Number live = __atomic_add_fetch(&live_bytes, allocations[index].bytes = bytes, __ATOMIC_SEQ_CST);
    if (live > peak_bytes) peak_bytes = live;
}

static void release(Number address) {
    outside_graphs();
    for (size_t index = 0; index < MOST_ALLOCATIONS; index++) {
        if (allocations[index].address != address) continue;
        __atomic_fetch_sub(&live_bytes, allocations[index].bytes, __ATOMIC_SEQ_CST);
        if (allocations[index].is_pooled && allocations[index].bytes > idle_bytes)
            idle_bytes = allocations[index].bytes;
    }
}

static void add_node(int is_dependent_launch) {
    if (is_dependent_launch) puts("programmatic edge");
    EXPECT(node_count < MOST_NODES);
    nodes[node_count] = last_node;
    last_node = &nodes[node_count++];
}

/* Its arguments are A, B, C, the workspace, the list and the call, whose fourth word is the workspace's
 * offset, and whose fifth and sixth are alpha and beta. */
static void launch(const char *name, void *stream, void **arguments) {
    if (strcmp(name, "multiply") != 0) return;
    void *const a = *(void **)arguments[0];
    void *const b = *(void **)arguments[1];
    const float *call = arguments[5];
    last_workspace = *(Number *)arguments[3] + ((Number *)arguments[5])[3];
    printf("ours: context %p stream %p factors %p %p result %p alpha %g beta %g\n", current, stream, a < b ? a : b,
           a < b ? b : a, *(void **)arguments[2], call[8], call[10]);
}

size_t mock_live_bytes(void) { return live_bytes; }
size_t mock_peak_bytes(void) { return peak_bytes; }
size_t mock_idle_bytes(void) { return idle_bytes; }
size_t mock_last_workspace(void) { return last_workspace; }
void mock_capture(void *stream) { captured_stream = stream, last_node = NULL, captures++; }
void *mock_last_node(void) { return last_node; }
void mock_depend_on(void *node) { last_node = node; }
void mock_add_node(void) { add_node(0); }
void mock_destroy_last_graph(void) {
    object_count--;
    objects[object_count].destroy(objects[object_count].data);
}
void mock_destroy_graphs(void) {
    while (object_count) mock_destroy_last_graph();
}

FUNCTION(cuInit, (void), if (getenv("MOCK_TRACE")) puts("opened the driver"))
NOTHING(cuDeviceGetUuid)
NOTHING(cuDeviceGetUuid_v2)
NOTHING(cuDevicePrimaryCtxRelease_v2)
NOTHING(cuModuleUnload)
NOTHING(cuFuncSetAttribute)
NOTHING(cuMemcpyHtoD_v2)
NOTHING(cuMemcpyDtoH_v2)
NOTHING(cuMemcpyHtoDAsync_v2)
NOTHING(cuMemcpyDtoHAsync_v2)
NOTHING(cuMemcpyAsync)
NOTHING(cuMemsetD8Async)
NOTHING(cuStreamDestroy_v2)
NOTHING(cuEventDestroy_v2)
NOTHING(cuEventRecord)
NOTHING(cuEventElapsedTime)
NOTHING(cuGraphRetainUserObject)
NOTHING(cuUserObjectRelease)
NOTHING(cuMemPoolDestroy)
NOTHING(cuMemPoolSetAttribute)
FUNCTION(cuDriverGetVersion, (int *version), *version = 13000)
FUNCTION(cuGetErrorString, (int status, const char **text), *text = status == FAILURE ? "out of memory" : "unknown")
FUNCTION(cuDeviceGetCount, (int *count), *count = 2)
FUNCTION(cuDeviceGet, (int *device, int ordinal), *device = ordinal)
FUNCTION(cuDeviceGetName, (char *name, int room), snprintf(name, room, "Mock sm_%d", capability()))
FUNCTION(cuDeviceGetAttribute, (int *value, int which), *value = attribute(which))
FUNCTION(cuDeviceTotalMem_v2, (size_t *bytes), *bytes = (size_t)79 << 30)
FUNCTION(cuDevicePrimaryCtxRetain, (void **context, int device), *context = device ? SECOND_CONTEXT : FIRST_CONTEXT)
FUNCTION(cuCtxGetCurrent, (void **context), *context = current)
FUNCTION(cuCtxSetCurrent, (void *context), current = context)
FUNCTION(cuCtxGetDevice, (int *device), if (!current) return 201; *device = current == SECOND_CONTEXT)
FUNCTION(cuCtxGetId, (void *context, Number *id), *id = (size_t)(context ? context : current))
FUNCTION(cuCtxSynchronize, (void), puts("waited for the device"))
FUNCTION(cuModuleLoadData, (void **module), outside_graphs(); *module = module)
FUNCTION(cuModuleGetFunction, (char **function, void *module, const char *name), (void)module; *function = strdup(name))
FUNCTION(cuFuncGetAttribute, (int *value), *value = 1024)
typedef struct {
    unsigned x, y, z, items, height, depth, shared_bytes;
    void *stream, *attributes;
    unsigned attribute_count;
} Config;
FUNCTION(cuLaunchKernelEx, (const Config *config, const char *name, void **arguments),
         EXPECT(config->x > 0 && config->items > 0 && config->y * config->z * config->height * config->depth == 1);
         EXPECT((int)config->shared_bytes <= attribute(97)); launch(name, config->stream, arguments);
         if (captured_stream && config->stream == captured_stream) add_node(config->attribute_count))
FUNCTION(cuMemAlloc_v2, (Number * address, size_t bytes), allocate(address, bytes, 0))
FUNCTION(cuMemPoolCreate, (void **pool), outside_graphs(); *pool = pool)
FUNCTION(cuMemPoolTrimTo, (void), outside_graphs(); idle_bytes = 0)
FUNCTION(cuMemAllocFromPoolAsync, (Number * address, size_t bytes, void *pool, void *stream),
         EXPECT(pool && (!stream || stream != captured_stream));
         allocate(address, bytes, 1))
FUNCTION(cuMemFree_v2, (Number address), puts("waited for the device"); release(address))
FUNCTION(cuMemFreeAsync, (Number address), release(address))
FUNCTION(cuStreamCreate, (void **stream), *stream = malloc(1))
FUNCTION(cuStreamSynchronize, (void), outside_graphs())
FUNCTION(cuStreamWaitEvent, (void *stream), printf("stream %p follows another\n", stream))
FUNCTION(cuStreamGetId, (void *stream, Number *id), EXPECT(!stream || stream != captured_stream); *id = (size_t)stream)
FUNCTION(cuStreamGetCtx, (void *stream, void **context), *context = stream == FOREIGN_STREAM ? stream : current)
FUNCTION(cuStreamGetCaptureInfo_v2, (void *stream, int *status, Number *id, void **graph, void ***next, size_t *count),
         *status = stream && stream == captured_stream;
         if (id) *id = captures; if (graph) *graph = nodes; if (next) *next = &last_node;
         if (count) *count = last_node != NULL)
FUNCTION(cuGraphNodeGetDependencies, (void **node, void **list, size_t *count), *count = *node != NULL;
         if (list) *list = *node)
FUNCTION(cuModuleGetLoadingMode, (int *mode), const char *text = getenv("CUDA_MODULE_LOADING");
         *mode = text && !strcmp(text, "EAGER") ? 1 : 2)
FUNCTION(cuCtxGetDevResource, (void *context, unsigned *resource), resource[24] = context == GREEN_CONTEXT ? 16 : 132)
FUNCTION(cuThreadExchangeStreamCaptureMode, (int *mode), const int old = capture_mode; capture_mode = *mode;
         *mode = old)
FUNCTION(cuEventCreate, (void **event), *event = event)
/* No work ever completes, unless it is waited for. */
FUNCTION(cuEventQuery, (void), outside_graphs(); return 600)
FUNCTION(cuEventSynchronize, (void), puts("waited for the device"))
FUNCTION(cuUserObjectCreate, (void **object, void *data, void (*destroy)(void *)),
         EXPECT(object_count < MOST_GRAPH_OBJECTS);
         objects[object_count].destroy = destroy; objects[object_count++].data = *object = data)

static const unsigned architectures[] = {75, 80, 86, 89, 90, 100, 120};

/* The fields of a conditional node's parameters, as far as its bodies. */
typedef struct {
    int node_type[4];
    Number condition;
    int condition_type, body_count;
    void **bodies;
} Conditional;
FUNCTION(cuGraphAddNode, (void **node, void *graph, void **follows, size_t count, Conditional *conditional),
         EXPECT(node && graph && count == 1 && *follows && conditional->node_type[0] == 13);
         conditional->bodies = nodes)
FUNCTION(cuGraphCreate, (void **graph), *graph = nodes)
FUNCTION(cuStreamBeginCaptureToGraph, (void *stream), EXPECT(stream && !captured_stream); mock_capture(stream))
FUNCTION(cuStreamEndCapture, (void), mock_capture(NULL))
FUNCTION(cuGraphLaunch, (void *graph, void *stream), (void)graph; printf("a graph on stream %p\n", stream))
FUNCTION(cuMemHostGetDevicePointer_v2, (void **address, void *on_host), *address = on_host)
NOTHING(cuMemHostRegister_v2)
NOTHING(cuGraphConditionalHandleCreate)
NOTHING(cuGraphExecUpdate_v2)
NOTHING(cuStreamBeginCapture_v2)
NOTHING(cuGraphInstantiateWithFlags)
NOTHING(cuGraphDestroy)
NOTHING(cuGraphExecDestroy)
NOTHING(nvrtcCreateProgram)
NOTHING(nvrtcDestroyProgram)
NOTHING(nvrtcGetCUBIN)
FUNCTION(nvrtcVersion, (int *major, int *minor), *major = 13; *minor = 0)
FUNCTION(nvrtcGetNumSupportedArchs, (int *count), *count = sizeof architectures / sizeof *architectures)
FUNCTION(nvrtcGetSupportedArchs, (unsigned *list), memcpy(list, architectures, sizeof architectures))
FUNCTION(nvrtcCompileProgram, (void), if (getenv("MOCK_TRACE")) puts("compiled"))
FUNCTION(nvrtcGetProgramLogSize, (void *program, size_t *bytes), (void)program; *bytes = sizeof "no good")
FUNCTION(nvrtcGetProgramLog, (void *program, char *log), (void)program; strcpy(log, "no good"))
FUNCTION(nvrtcGetCUBINSize, (void *program, size_t *bytes), (void)program; *bytes = 8)

/* A real NVRTC calls this without asking whether it is there. */
int cuGetExportTable(void) { return FAILURE; }
