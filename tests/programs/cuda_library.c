/* Uses the C interface to CUDA on the mock of its driver, which prints each launch. */

#include "../mocks/mocks.h"

#include <gemmsmith.h>
#include <string.h>

static int refuses(gemmsmith_status status, const char *cause) {
    return status == GEMMSMITH_ERROR_ARGUMENT && strstr(gemmsmith_last_error(), cause);
}

int main(void) {
    gemmsmith_engine *engine, *current;
    gemmsmith_plan *plan;
    const gemmsmith_problem problem = {.size = sizeof problem, .m = 2048, .n = 1024, .k = 3072};
    const gemmsmith_cuda_operands operands = {.size = sizeof operands, .alpha = 2, .beta = 3, .a = A, .b = B, .c = C};
    EXPECT(refuses(gemmsmith_cuda_engine_create(2, NULL, &engine), "cuda:0, cuda:1") && !engine);
    EXPECT(gemmsmith_cuda_engine_create(GEMMSMITH_CURRENT_CONTEXT, NULL, &current) == GEMMSMITH_ERROR_CUDA);
    EXPECT(!gemmsmith_cuda_engine_create(1, NULL, &engine));
    EXPECT(!gemmsmith_cuda_gemm(engine, (void *)0x51, &problem, &operands));

    cuCtxSetCurrent(FIRST_CONTEXT);
    EXPECT(!gemmsmith_cuda_engine_create(GEMMSMITH_CURRENT_CONTEXT, NULL, &current));
    EXPECT(!gemmsmith_plan_create(current, &problem, &plan) && !gemmsmith_engine_destroy(current));
    gemmsmith_cuda_operands changed = operands;
    EXPECT(!gemmsmith_plan_workspace_bytes(plan, &changed.workspace_bytes) && changed.workspace_bytes > 0);
    const size_t before = mock_live_bytes();
    changed.workspace = D;
    EXPECT(!gemmsmith_cuda_plan_enqueue(plan, NULL, &changed) && mock_live_bytes() == before);

    changed.workspace_bytes /= 2;
    EXPECT(refuses(gemmsmith_cuda_plan_enqueue(plan, NULL, &changed), "workspace needs"));
    changed = operands;
    changed.b = NULL;
    EXPECT(refuses(gemmsmith_cuda_plan_enqueue(plan, NULL, &changed), "B"));
    changed = operands;
    changed.c = (float *)A + 1;
    EXPECT(refuses(gemmsmith_cuda_plan_enqueue(plan, NULL, &changed), "C overlaps A"));
    changed = operands;
    changed.a = (char *)A + 2;
    EXPECT(refuses(gemmsmith_cuda_plan_enqueue(plan, NULL, &changed), "align"));
    EXPECT(refuses(gemmsmith_cuda_plan_enqueue(plan, FOREIGN_STREAM, &operands), "another context"));
    const gemmsmith_routine update = {
        .size = sizeof update, .kind = GEMMSMITH_SYRK, .triangle = GEMMSMITH_UPPER, .n = 2048, .k = 3072};
    EXPECT(!gemmsmith_cuda_blas(engine, (void *)0x52, &update, &operands));
    changed = operands;
    changed.c = A;
    EXPECT(refuses(gemmsmith_cuda_blas(engine, NULL, &update, &changed), "C overlaps A"));
    const gemmsmith_operands for_opencl = {.size = sizeof for_opencl};
    EXPECT(refuses(gemmsmith_gemm(engine, NULL, &problem, &for_opencl, NULL), "is for CUDA"));

    EXPECT(!gemmsmith_plan_destroy(plan) && !gemmsmith_engine_destroy(engine) && mock_live_bytes() == 0);
}
