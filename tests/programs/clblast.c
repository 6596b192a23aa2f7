/* A user of CLBlast's C interface. Thirteen of its calls succeed. */
#include "common.h"

#include <clblast_c.h>

#define PLAIN CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo
#define C_IS(...) holds(queue, c, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static cl_command_queue queue;
static cl_mem window, digits, sums;

/* The lines of A overlap. It is called again at exit, when thread-local storage is gone. */
static void slide(void) {
    const size_t start = 0;
    EXPECT(!CLBlastSgemmBatched(PLAIN, 4, 1, 3, (float[]){1}, window, &start, 1, digits, &start, 3, (float[]){0}, sums,
                                &start, 4, 1, &queue, NULL));
    EXPECT(holds(queue, sums, (float[]){321, 432, 543, 654}, 16));
}

int main(void) {
    const cl_device_id device = first_device();
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    const cl_mem a = upload(context, (float[]){A_VALUES}, 16);
    const cl_mem b = upload(context, (float[]){B_VALUES}, 16);
    const cl_mem c = upload(context, (float[8]){0}, 32);
    cl_event event;
    size_t bytes = 1;

    EXPECT(!CLBlastSgemm(PLAIN, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 4, 2, &queue, &event));
    EXPECT(!clWaitForEvents(1, &event) && !clReleaseEvent(event) && C_IS(PRODUCT(0), PRODUCT(1)));
    EXPECT(!CLBlastSGemmTempBufferSize(PLAIN, 2, 2, 2, 0, 2, 0, 2, 0, 2, &queue, &bytes) && bytes == 0);
    /* A row-major product is the column-major one with A and B exchanged. */
    EXPECT(!CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, 2, 2, 2, 2, b, 0,
                                       2, a, 0, 2, 0, c, 0, 2, &queue, NULL, NULL));
    EXPECT(C_IS(PRODUCT(2), PRODUCT(1)));
    EXPECT(!CLBlastSgemmStridedBatched(PLAIN, 2, 2, 2, 1, a, 0, 2, 0, b, 0, 2, 0, 1, c, 0, 2, 4, 2, &queue, NULL));
    EXPECT(C_IS(PRODUCT(3), PRODUCT(2)) && !CLBlastClearCache());
    const size_t starts[] = {0, 0};
    const size_t places[] = {4, 0};
    EXPECT(!CLBlastSgemmBatched(PLAIN, 2, 2, 2, (float[]){5, 1}, a, starts, 2, b, starts, 2, (float[]){0, 1}, c, places,
                                2, 2, &queue, NULL));
    EXPECT(C_IS(PRODUCT(4), PRODUCT(5)));

    /* Sizes of zero follow BLAS. */
    EXPECT(!CLBlastSgemm(PLAIN, 0, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0, 2, &queue, NULL));
    EXPECT(!CLBlastSgemm(PLAIN, 2, 2, 0, 1, a, 0, 2, b, 0, 2, 2, c, 0, 2, &queue, NULL) &&
           C_IS(PRODUCT(8), PRODUCT(5)));

    EXPECT(CLBlastSgemm(PLAIN, 2, 2, 2, 1, a, 0, 1, b, 0, 2, 0, c, 0, 2, &queue, NULL) == CLBlastInvalidLeadDimA);
    EXPECT(CLBlastSgemm(PLAIN, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0, 1, &queue, NULL) == CLBlastInvalidLeadDimC);
    EXPECT(CLBlastSgemm(PLAIN, 2, 2, 2, 1, a, 0, 2, b, 1, 2, 0, c, 0, 2, &queue, NULL) == CLBlastInsufficientMemoryB);
    EXPECT(CLBlastSgemm(PLAIN, 2, 2, 2, 1, a, 0, 2, NULL, 0, 2, 0, c, 0, 2, &queue, NULL) == CLBlastInvalidMatrixB);
    EXPECT(CLBlastSgemm(PLAIN, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0, 2, NULL, NULL) == CLBlastInvalidCommandQueue);
    EXPECT(C_IS(PRODUCT(8), PRODUCT(5)));

    /* A transposed, against the first column of B. */
    EXPECT(!CLBlastSgemm(CLBlastLayoutColMajor, CLBlastTransposeYes, CLBlastTransposeNo, 2, 1, 2, 1, a, 0, 2, b, 0, 2,
                         0, c, 0, 2, &queue, NULL));
    EXPECT(C_IS(17, 39));

    /* 2 * 3 * 3 + 1 * 3 in the other types. */
    const cl_mem wide = upload(context, (double[]){3, 3}, 16);
    const cl_mem narrow = upload(context, (cl_half[]){0x4200, 0x4200}, 4);
    EXPECT(!CLBlastDgemm(PLAIN, 1, 1, 1, 2, wide, 1, 1, wide, 1, 1, 1, wide, 0, 1, &queue, NULL));
    EXPECT(!CLBlastHgemm(PLAIN, 1, 1, 1, 0x4000, narrow, 1, 1, narrow, 1, 1, 0x3c00, narrow, 0, 1, &queue, NULL));
    EXPECT(holds(queue, wide, (double[]){21, 3}, 16) && holds(queue, narrow, (cl_half[]){0x4d40, 0x4200}, 4));

    /* (1 + i) * conj(1 + 2i) * (3 + 4i) + i * (1 + 0i), and the same with no conjugate. */
    const cl_mem single = upload(context, (float[]){1, 0, 1, 2, 3, 4}, 24);
    const cl_mem twice = upload(context, (double[]){1, 0, 1, 2, 3, 4}, 48);
    EXPECT(!CLBlastCgemm(CLBlastLayoutColMajor, CLBlastTransposeConjugate, CLBlastTransposeNo, 1, 1, 1,
                         (cl_float2){{1, 1}}, single, 1, 1, single, 2, 1, (cl_float2){{0, 1}}, single, 0, 1, &queue,
                         NULL));
    EXPECT(!CLBlastZgemm(PLAIN, 1, 1, 1, (cl_double2){{1, 1}}, twice, 1, 1, twice, 2, 1, (cl_double2){{0, 1}}, twice, 0,
                         1, &queue, NULL));
    EXPECT(holds(queue, single, (float[]){13, 10}, 8) && holds(queue, twice, (double[]){-15, 6}, 16));

    window = upload(context, (float[]){1, 2, 3, 4, 5, 6, 7, 8}, 32);
    digits = upload(context, (float[]){1, 10, 100}, 12);
    sums = upload(context, (float[4]){0}, 16);
    slide();
    atexit(slide);
    puts("all is well");
}
