// Values: uniform sums, Inf and NaN, and operands that must not be read.

// The elements of C for which `other` names one with other bits.
template <typename Other> size_t unequal(const Matrix &c, Other other) {
    const std::vector<float> values = c.read();
    size_t count = 0;
    for (size_t at = 0; at < values.size(); at++) count += values[at] != values[other(at)];
    return count;
}

SCENE(gram_matrices) {
    const Handle handle;
    const int shapes[][2] = {{1024, 4096}, {2176, 2048}, {300, 20000}, {4100, 515}};
    for (const auto &shape : shapes) {
        const size_t side = shape[0];
        const Product product(side, side, shape[1], FRACTIONS);
        MUST(cudaMemcpy(product.b.device, product.a.device, product.a.count * sizeof(float), cudaMemcpyDefault));
        MUST(product.call(handle));
        OBSERVE(unequal(product.c, [&](size_t at) { return at % side * side + at / side; }));
    }
}

// Where A and B are one matrix, only one triangle's sums are computed. The old C is not symmetric, and nor is the result.
SCENE(one_matrix_twice) {
    const Handle handle;
    const float two = 2;
    const int shapes[][3] = {{2048, 1024, 1}, {1531, 777, 1}, {300, 20000, 1}, {4100, 130, 1}, {333, 512, 40}};
    for (const auto &[side, k, batch] : shapes)
        for (const bool is_along_k : {false, true}) {
            const long long stride = (long long)side * k;
            const Matrix a(stride * batch);
            const Matrix c(size_t(side + 1) * side * batch);
            const int lda = is_along_k ? k : side;
            MUST(cublasSgemmStridedBatched(handle, is_along_k ? CUBLAS_OP_T : CUBLAS_OP_N,
                                           is_along_k ? CUBLAS_OP_N : CUBLAS_OP_T, side, side, k, &two, a.device, lda,
                                           stride, a.device, lda, stride, &ONE, c.device, side + 1, (side + 1) * side,
                                           batch));
            OBSERVE(c.digest());
        }
}

SCENE(equal_inputs) {
    const Handle handle;
    const Matrix a(2176 * 2048, FRACTIONS);
    const Matrix equal_columns(2176 * 2048, FRACTIONS, 2048);
    const Matrix c(2176 * 2176);
    MUST(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2176, 2176, 2048, &ONE, a.device, 2176, equal_columns.device,
                     2048, &ZERO, c.device, 2176));
    OBSERVE(unequal(c, [](size_t at) { return at % 2176; }));

    constexpr int STRIDE = 384 * 2048;
    const Matrix left(37 * STRIDE, FRACTIONS, STRIDE);
    const Matrix right(37 * STRIDE, FRACTIONS, STRIDE);
    const Matrix batch(37 * 384 * 384);
    MUST(cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 384, 384, 2048, &ONE, left.device, 384, STRIDE,
                                   right.device, 2048, STRIDE, &ZERO, batch.device, 384, 384 * 384, 37));
    OBSERVE(unequal(batch, [](size_t at) { return at % (384 * 384); }));
}

SCENE(one_special_row) {
    const Handle handle;
    const Product product(2048, 2048, 2048, FRACTIONS);
    MUST(product.call(handle));
    const std::vector<float> before = product.c.read();
    for (const float special : {NAN, -INFINITY, 1e35f}) {
        product.a.set(5 * 2048 + 77, special);
        MUST(product.call(handle));
        const std::vector<float> after = product.c.read();
        size_t changed = 0;
        for (size_t at = 0; at < after.size(); at++) changed += at % 2048 != 5 && after[at] != before[at];
        OBSERVE(changed);
    }
}

static void plant_special_values(const Product &product) {
    const float specials[] = {INFINITY, -INFINITY, NAN, INFINITY};
    for (size_t index = 0; index < 40; index++) {
        product.a.set(index * index * 1009 % product.a.count, specials[index % 4]);
        product.b.set(index * index * 2003 % product.b.count, specials[index % 4]);
    }
}

SCENE(special_values) {
    const Handle handle;
    const Product product(2176, 2176, 1500);
    product.c.poison();
    plant_special_values(product);
    MUST(product.call(handle));
    OBSERVE(product.c.digest());

    // With no factor, nothing of A and B shows.
    const Product untouched(2176, 2176, 1500);
    const float two = 2;
    untouched.a.poison();
    MUST(untouched.call(handle, &ZERO, &two));
    OBSERVE(untouched.c.digest());
}

SCENE(special_values_in_epilogues) {
    const Handle handle;
    const Product product(2048, 2048, 1024);
    plant_special_values(product);
    for (const cublasLtEpilogue_t epilogue : {CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_GELU}) {
        MUST(product.call_lt(handle, handle.workspace.device, 32 * MIB, epilogue));
        const std::vector<float> values = product.c.read();
        OBSERVE(std::count_if(values.begin(), values.end(), [](float value) { return std::isnan(value); }));
        OBSERVE(std::count_if(values.begin(), values.end(), [](float value) { return std::isinf(value); }));
    }
}
