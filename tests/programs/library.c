/* Every function of gemmsmith.h. */
#include "common.h"

#include <gemmsmith.h>

#define C_IS(...) holds(queue, operands.buffers[2], (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
#define FAILS(call, status, cause) EXPECT((call) == (status) && strstr(gemmsmith_last_error(), cause))

int main(void) {
    const cl_device_id device = first_device();
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const float a[] = {A_VALUES};
    const float b[] = {B_VALUES};
    const float zeros[8] = {0};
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
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event done;
    cl_int state;
    EXPECT(!gemmsmith_plan_create(engine, &problem, &plan) && !gemmsmith_plan_workspace_bytes(plan, &bytes) &&
           bytes == 0);
    operands.waits = &gate;
    operands.wait_count = 1;
    operands.workspace = upload(context, zeros, sizeof zeros);
    EXPECT(!gemmsmith_plan_enqueue(plan, queue, &operands, &done));
    EXPECT(!clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) && state > CL_COMPLETE);
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE) && !clWaitForEvents(1, &done) && !clReleaseEvent(done));
    EXPECT(C_IS(PRODUCT(1), PRODUCT(0)));
    operands.wait_count = 0;
    operands.workspace = NULL;

    /* Tuning, and both kinds of batch. */
    EXPECT(!gemmsmith_tune(engine, &problem, 0) && fopen("tuned.ron", "r"));
    problem.batching = GEMMSMITH_STRIDED;
    problem.batch = 2;
    problem.strides[2] = 4;
    operands.beta = 1;
    EXPECT(!gemmsmith_gemm(engine, queue, &problem, &operands, NULL) && C_IS(PRODUCT(2), PRODUCT(1)));
    problem.batching = GEMMSMITH_LISTED;
    FAILS(gemmsmith_gemm(engine, queue, &problem, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "list is null");
    const gemmsmith_list_entry list[] = {{3, 0, {0, 0, 4}}, {1, 2, {0, 0, 0}}};
    operands.list = list;
    EXPECT(!gemmsmith_gemm(engine, queue, &problem, &operands, NULL) && C_IS(PRODUCT(5), PRODUCT(3)));

    /* A batch by pointers, with its factors on the device. A CPU device's addresses are the host's own. */
    float results[8] = {0};
    const uint64_t addresses[] = {(uintptr_t)a,      (uintptr_t)a, (uintptr_t)b, (uintptr_t)b, (uintptr_t)(results + 4),
                                  (uintptr_t)results};
    const cl_mem arrays = upload(context, addresses, sizeof addresses);
    const cl_mem factors = upload(context, (float[]){1, 4}, 8);
    gemmsmith_operands indirect = {.size = sizeof indirect, .buffers = {arrays, arrays, arrays}, .offsets = {0, 2, 4}};
    problem.batching = GEMMSMITH_POINTERS;
    problem.device_factors = 1;
    FAILS(gemmsmith_gemm(engine, queue, &problem, &indirect, NULL), GEMMSMITH_ERROR_ARGUMENT, "alpha is null");
    indirect.factors[0] = indirect.factors[1] = factors;
    indirect.factor_offsets[0] = 1;
    EXPECT(!gemmsmith_gemm(engine, queue, &problem, &indirect, NULL) && !clFinish(queue));
    EXPECT(!memcmp(results, (float[]){PRODUCT(4), PRODUCT(4)}, sizeof results));
    problem.device_factors = 0;
    problem.batching = GEMMSMITH_SINGLE;

    /* Complex values: i * conj(1 + 2i) * (5 + 6i), into a D of its own. */
    const cl_mem d = upload(context, zeros, sizeof zeros);
    const gemmsmith_problem complex = {.size = sizeof complex,
                                       .m = 1,
                                       .n = 1,
                                       .k = 1,
                                       .element = GEMMSMITH_C32,
                                       .conjugated = {1, 0},
                                       .separate_output = 1};
    const gemmsmith_operands turned = {
        .size = sizeof turned, .imaginary = {1, 0}, .buffers = {operands.buffers[0], operands.buffers[1]}, .output = d};
    EXPECT(!gemmsmith_gemm(engine, queue, &complex, &turned, NULL) && holds(queue, d, (float[]){4, 17}, 8));

    /* An A of f16, with a bias and ReLU, into the lower triangle. */
    gemmsmith_problem layer = {
        .size = sizeof layer,
        .m = 2,
        .n = 2,
        .k = 2,
        .mixed = 1,
        .input_elements = {GEMMSMITH_F16, GEMMSMITH_F32},
        .bias = GEMMSMITH_ROW_BIAS,
        .activation = GEMMSMITH_RELU,
        .triangle = GEMMSMITH_LOWER,
    };
    const gemmsmith_operands weights = {
        .size = sizeof weights,
        .alpha = 1,
        .bias = upload(context, (float[]){100, -40}, 8),
        .buffers = {upload(context, (cl_half[]){0x3c00, 0x4000, 0x4200, 0x4400}, 8), operands.buffers[1],
                    upload(context, b, sizeof b)},
    };
    EXPECT(!gemmsmith_gemm(engine, queue, &layer, &weights, NULL) &&
           holds(queue, weights.buffers[2], (float[]){123, 0, 7, 6}, 16));
    layer.n = 1;
    FAILS(gemmsmith_gemm(engine, queue, &layer, &weights, NULL), GEMMSMITH_ERROR_ARGUMENT, "needs a square C");

    /* The second of two blocks of q4_0, whose first weight is 2 * (11 - 8). */
    gemmsmith_problem small = {.size = sizeof small,
                               .m = 1,
                               .n = 1,
                               .k = 32,
                               .transposed = {1},
                               .mixed = 1,
                               .input_elements = {GEMMSMITH_Q4_0}};
    gemmsmith_operands few = {
        .size = sizeof few,
        .alpha = 1,
        .offsets = {32},
        .buffers = {upload(context, (uint8_t[36]){[19] = 0x40, 11}, 36), upload(context, (float[32]){5}, 128), d},
    };
    EXPECT(!gemmsmith_gemm(engine, queue, &small, &few, NULL) && holds(queue, d, (float[]){30}, 4));

    /* The byte 0x40 is 2 in e4m3, and here it has a scale of 3. */
    small.k = 1;
    small.input_elements[0] = GEMMSMITH_E4M3;
    small.scales = GEMMSMITH_MATRIX_SCALES;
    few.offsets[0] = 19;
    few.alpha = 0.5;
    FAILS(gemmsmith_gemm(engine, queue, &small, &few, NULL), GEMMSMITH_ERROR_ARGUMENT, "the scale of A is null");
    few.scales[0] = operands.buffers[0];
    few.scale_offsets[0] = 2;
    EXPECT(!gemmsmith_gemm(engine, queue, &small, &few, NULL) && holds(queue, d, (float[]){15}, 4));

    /* As an integer it is 64. */
    small.element = GEMMSMITH_I32;
    small.input_elements[0] = small.input_elements[1] = GEMMSMITH_I8;
    small.scales = 0;
    few.scales[0] = NULL;
    few.buffers[1] = few.buffers[0];
    few.offsets[1] = 20;
    FAILS(gemmsmith_gemm(engine, queue, &small, &few, NULL), GEMMSMITH_ERROR_ARGUMENT, "alpha is 0.5");
    few.alpha = -1;
    EXPECT(!gemmsmith_gemm(engine, queue, &small, &few, NULL) && holds(queue, d, (int32_t[]){-704}, 4));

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
    problem.k = 2;
    problem.element = 9;
    FAILS(gemmsmith_gemm(engine, queue, &problem, &operands, NULL), GEMMSMITH_ERROR_ARGUMENT, "element cannot be 9");
    EXPECT(done == NULL && C_IS(PRODUCT(5), PRODUCT(3)));

    /* A routine: B times the lower triangle of A, and back. */
    gemmsmith_routine routine = {.size = sizeof routine, .kind = GEMMSMITH_TRMM, .m = 2, .n = 2, .right_side = 1};
    const gemmsmith_operands plain = {
        .size = sizeof plain, .alpha = 1, .buffers = {operands.buffers[0], operands.buffers[1], operands.buffers[2]}};
    FAILS(gemmsmith_blas(engine, queue, &routine, &plain, NULL), GEMMSMITH_ERROR_ARGUMENT, "triangle cannot be 0");
    routine.triangle = GEMMSMITH_LOWER;
    EXPECT(!gemmsmith_blas(engine, queue, &routine, &plain, NULL));
    EXPECT(holds(queue, plain.buffers[1], (float[]){19, 22, 28, 32}, sizeof b));
    routine.kind = GEMMSMITH_TRSM;
    EXPECT(!gemmsmith_blas(engine, queue, &routine, &plain, &done) && !clWaitForEvents(1, &done) &&
           !clReleaseEvent(done));
    EXPECT(holds(queue, plain.buffers[1], b, sizeof b));
    /* The same buffers, as four solves of order 1. */
    gemmsmith_routine batch = {
        .size = sizeof batch, .kind = GEMMSMITH_TRSM, .m = 1, .n = 1, .triangle = GEMMSMITH_LOWER, .batch = 4};
    const gemmsmith_operands solves = {
        .size = sizeof solves,
        .alpha = 1,
        .buffers = {upload(context, (float[]){1, 2, 4, 8}, 16), upload(context, (float[]){8, 8, 8, 8}, 16)}};
    FAILS(gemmsmith_blas(engine, queue, &batch, &solves, NULL), GEMMSMITH_ERROR_ARGUMENT, "matrices of B overlap");
    batch.strides[0] = batch.strides[1] = 1;
    EXPECT(!gemmsmith_blas(engine, queue, &batch, &solves, NULL));
    EXPECT(holds(queue, solves.buffers[1], (float[]){8, 4, 2, 1}, 16));

    routine.element = GEMMSMITH_I8;
    FAILS(gemmsmith_blas(engine, queue, &routine, &plain, NULL), GEMMSMITH_ERROR_ARGUMENT, "and not i8");
    routine.element = GEMMSMITH_F32;
    routine.kind = GEMMSMITH_GEMV;
    routine.leading[1] = 4;
    FAILS(gemmsmith_blas(engine, queue, &routine, &plain, NULL), GEMMSMITH_ERROR_ARGUMENT, "x needs a buffer of 5");

    /* A plan outlives its engine, and stale handles are recognised. */
    EXPECT(!gemmsmith_engine_destroy(engine) && !gemmsmith_engine_destroy(NULL));
    FAILS(gemmsmith_engine_destroy(engine), GEMMSMITH_ERROR_HANDLE, "destroyed");
    EXPECT(!gemmsmith_plan_enqueue(plan, queue, &operands, NULL) && !gemmsmith_plan_destroy(plan) && C_IS(PRODUCT(6)));
    FAILS(gemmsmith_plan_enqueue(plan, queue, &operands, NULL), GEMMSMITH_ERROR_HANDLE, "destroyed");
    puts("all is well");
}
