/* Every function of gemmsmith.h. */
#include "common.h"

#include <gemmsmith.h>

#define C_IS(...) holds(queue, operands.buffers[2], (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
#define FAILS(call, status, cause) EXPECT((call) == (status) && strstr(gemmsmith_last_error(), cause))

int main(void) {
    const cl_device_id device = first_device();
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const float a[] = {A_VALUES}, b[] = {B_VALUES}, zeros[8] = {0};
    gemmsmith_options options = {.size = sizeof options, .cache = "tuned.ron", .accuracy = GEMMSMITH_IEEE};
    gemmsmith_problem problem = {.size = sizeof problem, .m = 2, .n = 2, .k = 2};
    gemmsmith_operands operands = {
        .size = sizeof operands,
        .alpha = 1,
        .buffers = {upload(context, a, sizeof a), upload(context, b, sizeof b), upload(context, zeros, sizeof zeros)},
    };
    gemmsmith_engine *engine, *none;
    gemmsmith_plan *plan;
    EXPECT(!gemmsmith_engine_create(context, device, &options, &engine));

    /* A plan, with a wait list, an event and a workspace. */
    size_t bytes = 1;
    cl_event gate = clCreateUserEvent(context, NULL), done;
    cl_int state;
    EXPECT(!gemmsmith_plan_create(engine, &problem, &plan) && !gemmsmith_plan_workspace_bytes(plan, &bytes) && bytes == 0);
    operands.waits = &gate, operands.wait_count = 1, operands.workspace = upload(context, zeros, sizeof zeros);
    EXPECT(!gemmsmith_plan_enqueue(plan, queue, &operands, &done));
    EXPECT(!clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) && state > CL_COMPLETE);
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE) && !clWaitForEvents(1, &done) && !clReleaseEvent(done));
    EXPECT(C_IS(PRODUCT(1), PRODUCT(0)));
    operands.wait_count = 0, operands.workspace = NULL;

    /* Tuning, and both kinds of batch. */
    EXPECT(!gemmsmith_tune(engine, &problem, 0) && fopen("tuned.ron", "r"));
    problem.batching = GEMMSMITH_STRIDED, problem.batch = 2, problem.strides[2] = 4, operands.beta = 1;
    EXPECT(!gemmsmith_gemm(engine, queue, &problem, &operands, NULL) && C_IS(PRODUCT(2), PRODUCT(1)));
    problem.batching = GEMMSMITH_LISTED;
    FAILS(gemmsmith_gemm(engine, queue, &problem, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "list is null");
    const gemmsmith_list_entry list[] = {{3, 0, {0, 0, 4}}, {1, 2, {0, 0, 0}}};
    operands.list = list;
    EXPECT(!gemmsmith_gemm(engine, queue, &problem, &operands, NULL) && C_IS(PRODUCT(5), PRODUCT(3)));
    problem.batching = GEMMSMITH_SINGLE;

    /* A structure of an earlier header is shorter, and what lies behind it is not read. */
    gemmsmith_problem earlier = {.size = offsetof(gemmsmith_problem, element), .m = 2, .n = 2, .k = 2, .element = 99};
    gemmsmith_plan *short_plan;
    EXPECT(!gemmsmith_plan_create(engine, &earlier, &short_plan) && !gemmsmith_plan_destroy(short_plan));

    /* Refusals. */
    FAILS(gemmsmith_engine_create(NULL, device, NULL, &none), GEMMSMITH_ERROR_ARGUMENT, "context is null");
    EXPECT(none == NULL);
    FAILS(gemmsmith_engine_create(context, device, NULL, NULL), GEMMSMITH_ERROR_ARGUMENT, "null");
    options.cache = "program";
    FAILS(gemmsmith_engine_create(context, device, &options, &none), GEMMSMITH_ERROR_FILE, "program:");
    FAILS(gemmsmith_gemm(NULL, queue, &problem, &operands, NULL), GEMMSMITH_ERROR_HANDLE, "engine");
    FAILS(gemmsmith_gemm((gemmsmith_engine *)plan, queue, &problem, &operands, NULL), GEMMSMITH_ERROR_HANDLE, "engine");
    FAILS(gemmsmith_gemm(engine, NULL, &problem, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "queue is null");
    FAILS(gemmsmith_gemm(engine, queue, NULL, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "problem is null");
    FAILS(gemmsmith_gemm(engine, queue, &(gemmsmith_problem){0}, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "sizeof");
    FAILS(gemmsmith_tune(engine, &problem, -1), GEMMSMITH_ERROR_ARGUMENT, "negative");
    problem.k = 3;
    FAILS(gemmsmith_gemm(engine, queue, &problem, &operands, &done), GEMMSMITH_ERROR_ARGUMENT, "A needs a buffer of 6");
    problem.k = 2, problem.element = 9;
    FAILS(gemmsmith_gemm(engine, queue, &problem, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "element cannot be 9");
    EXPECT(done == NULL && C_IS(PRODUCT(5), PRODUCT(3)));

    /* A plan outlives its engine, and stale handles are recognised. */
    EXPECT(!gemmsmith_engine_destroy(engine) && !gemmsmith_engine_destroy(NULL));
    FAILS(gemmsmith_engine_destroy(engine), GEMMSMITH_ERROR_HANDLE, "destroyed");
    EXPECT(!gemmsmith_plan_enqueue(plan, queue, &operands, NULL) && !gemmsmith_plan_destroy(plan) && C_IS(PRODUCT(6)));
    FAILS(gemmsmith_plan_enqueue(plan, queue, &operands, NULL), GEMMSMITH_ERROR_HANDLE, "destroyed");
    puts("all is well");
}
