/* ---- The call. */

/* Offsets, in elements for the matrices and in bytes for the workspace, and the bits of the two factors. */
typedef struct {
    uint64_t CALL_FIELDS;
} Call;

static const Launch launches[] = {LAUNCHES{NULL, 0, 0, 0}};
static const INDEX sizes[] = {SIZES};
static const int first = EXCHANGE_A_AND_B ? B : A, second = EXCHANGE_A_AND_B ? A : B;

static uint64_t bits_of_factor(double factor) {
    uint64_t bits;
    memcpy(&bits, &factor, sizeof bits);
    return layouts[C].type == F64 ? bits : bits_of_float((float)factor);
}

static Call call_of(size_t matrix) {
    Call call = {.a = place(first, matrix, 0, 0), .b = place(second, matrix, 0, 0), .c = place(C, matrix, 0, 0)};
#if TAKES_D
    call.d = place(OUTPUT, matrix, 0, 0);
#endif
    call.alpha = bits_of_factor(ALPHA);
    call.beta = bits_of_factor(BETA);
    return call;
}

static Memory upload_slot(int slot) {
    void *components = allocate(bytes_of(slot));
    for (size_t at = 0; at < layouts[slot].length * COMPONENTS; at++)
        store(layouts[slot].type, components, at, component_at(slot, at));
    const Memory buffer = upload(components, bytes_of(slot));
    free(components);
    return buffer;
}

int main(int count, char **words) {
    open_device(read_file(count > 1 ? words[1] : SOURCE_FILE));

    Memory buffers[COUNT_OF(layouts)];
    for (size_t slot = 0; slot < COUNT_OF(layouts); slot++) buffers[slot] = upload_slot((int)slot);
    const Call call = call_of(0);
    Call *calls = allocate(BATCH * sizeof(Call));
    for (size_t matrix = 0; LISTED && matrix != BATCH; matrix++) calls[matrix] = call_of(matrix);
    const Memory list = upload(calls, BATCH * sizeof(Call));
    /* The workspace must start as zeros. The kernels leave it fit for the next call. */
    const Memory workspace = upload(allocate(WORKSPACE_BYTES), WORKSPACE_BYTES);

#define OF(variable) \
    { \
        &(variable), sizeof(variable) \
    }
    const Argument arguments[] = {
        OF(buffers[first]),
        OF(buffers[second]),
        OF(buffers[C]),
        OF(workspace),
        OF(list),
        OF(call),
        OF(sizes),
#if TAKES_D
        OF(buffers[OUTPUT]),
#endif
#if TAKES_BIAS
        OF(buffers[BIAS]),
#endif
#if TAKES_DEVICE_FACTORS
        OF(buffers[DEVICE_ALPHA]),
        OF(buffers[DEVICE_BETA]),
#endif
    };
    for (const Launch *launch = launches; launch->kernel; launch++) enqueue(launch, arguments, COUNT_OF(arguments));

    void *output = allocate(bytes_of(OUTPUT));
    download(buffers[OUTPUT], output, bytes_of(OUTPUT));
    const size_t wrong = count_wrong(output);
    if (wrong) printf("%zu elements are wrong\n", wrong);
    else puts("the result is right");
    return wrong != 0;
}
