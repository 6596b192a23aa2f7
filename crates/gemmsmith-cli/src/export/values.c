/* ---- The test values, and the result that they must give. */

enum { ALPHA = 2, BETA = -1, MOST_CHECKED = 4096 };
enum { A, B, C, D, BIAS, A_SCALES, B_SCALES, DEVICE_ALPHA, DEVICE_BETA };
typedef enum { F32, F64, F16, BF16 } Type;

/* Element (i, j) of matrix b is at b * stride + i * down + j * across. A complex one has two components of the type. */
typedef struct {
    Type type;
    int is_conjugated;
    size_t rows, columns, down, across, stride, length;
} Layout;
typedef struct {
    double real, imaginary;
} Value;

static const Layout layouts[] = {LAYOUTS};
static const size_t type_bytes[] = {4, 8, 2, 2};

static uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* An f16 has the bits of a float that is 2^112 times smaller, less the last 13. */
static void store(Type type, void *components, size_t at, double value) {
    const uint32_t sign = (uint32_t)(value < 0) << 15;
    const uint32_t bits = bits_of_float((float)(fabs(value) * (type == F16 ? 0x1p-112 : 1)));
    if (type == F64) ((double *)components)[at] = value;
    if (type == F32) ((float *)components)[at] = (float)value;
    if (type == BF16) ((uint16_t *)components)[at] = sign | (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    if (type == F16)
        ((uint16_t *)components)[at] = sign | (fabs(value) >= 65520 ? 0x7c00 : (bits + 0xfff + (bits >> 13 & 1)) >> 13);
}

static double load(Type type, const void *components, size_t at) {
    if (type == F64) return ((const double *)components)[at];
    if (type == F32) return ((const float *)components)[at];
    const uint32_t bits = ((const uint16_t *)components)[at];
    if (type == BF16) return float_of_bits(bits << 16);
    return float_of_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112;
}

static size_t bytes_of(int slot) { return layouts[slot].length * COMPONENTS * type_bytes[layouts[slot].type]; }

static size_t place(int slot, size_t matrix, size_t row, size_t column) {
    return matrix * layouts[slot].stride + row * layouts[slot].down + column * layouts[slot].across;
}

/* A component of a buffer before the call: a whole number from -3 to 3. */
static double component_at(int slot, size_t at) {
    return (double)(((at + slot + 1) * 0x9e3779b97f4a7c15ull >> 40) % 7) - 3;
}

static Value value_at(int slot, size_t matrix, size_t row, size_t column) {
    const size_t at = place(slot, matrix, row, column) * COMPONENTS;
    const double imaginary = COMPONENTS == 2 ? component_at(slot, at + 1) : 0;
    return (Value){component_at(slot, at), layouts[slot].is_conjugated ? -imaginary : imaginary};
}

#define none(x) (x)
#define relu(x) ((x) < 0 ? 0 : (x))
#define gelu(x) ((x) * (1 + erf((x) / sqrt(2))) / 2)
#define gelutanh(x) ((x) * (1 + tanh(0.7978845608028654 * ((x) + 0.044715 * (x) * (x) * (x)))) / 2)
#define silu(x) ((x) / (1 + exp(-(x))))

static Value expected_at(size_t matrix, size_t row, size_t column) {
    if ((LOWER && row < column) || (UPPER && row > column)) return value_at(OUTPUT, matrix, row, column);
    Value sum = {0, 0};
    for (size_t p = 0; p < layouts[A].columns; p++) {
        const Value a = value_at(A, matrix, row, p);
        const Value b = value_at(B, matrix, p, column);
        sum.real += a.real * b.real - a.imaginary * b.imaginary;
        sum.imaginary += a.real * b.imaginary + a.imaginary * b.real;
    }
    const Value c = value_at(C, matrix, row, column);
    const Value bias = HAS_BIAS ? value_at(BIAS, matrix, row, column) : (Value){0, 0};
    const double real = ALPHA * sum.real + BETA * c.real + bias.real;
    return (Value){ACTIVATION(real), ALPHA * sum.imaginary + BETA * c.imaginary + bias.imaginary};
}

/* Whole numbers must come out exactly, but for one rounding. An activation may be off by a little more. */
static int is_right(const void *output, size_t at, double expected) {
    const Type type = layouts[OUTPUT].type;
    const double found = load(type, output, at);
    const double allowed = HAS_ACTIVATION ? 1e-4 + fabs(expected) / 128 : 0;
    union {
        double f64;
        float f32;
        uint16_t bits;
    } rounded;
    store(type, &rounded, 0, expected);
    return fabs(found - load(type, &rounded, 0)) <= allowed;
}

/* Compares elements spread over all of the result, the first and the last among them, with sums done here. */
static size_t count_wrong(const void *output) {
    const size_t m = layouts[C].rows;
    const size_t n = layouts[C].columns;
    const size_t total = m * n * BATCH;
    const size_t checked = total < MOST_CHECKED ? total : MOST_CHECKED;
    size_t wrong = 0;
    for (size_t index = 0; index < checked; index++) {
        const size_t element = checked == total ? index : index * (total - 1) / (checked - 1);
        const size_t matrix = element / (m * n);
        const size_t row = element % m;
        const size_t column = element / m % n;
        const size_t at = place(OUTPUT, matrix, row, column) * COMPONENTS;
        const Value expected = expected_at(matrix, row, column);
        wrong +=
            !is_right(output, at, expected.real) || (COMPONENTS == 2 && !is_right(output, at + 1, expected.imaginary));
    }
    return wrong;
}
