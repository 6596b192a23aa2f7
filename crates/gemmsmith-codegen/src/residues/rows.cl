// ---- The rows of the operands: how a group reads them, and what is known of each.

// The part of the product that a launch works on. `a_planes`, `b_planes` and `sums` are places in the workspace.
typedef struct {
    ulong PANEL_FIELDS;
} Panel;

// `outcomes` is null, or counts the calls that have fallen back, and then those that have not.
#define RESIDUE_ARGUMENTS ARGUMENTS, Panel panel, __global uint *outcomes

// The kinds of row. Only an ordinary one has norms and residues, and takes part in the proof.
#define ORDINARY_ROW 0
#define ZERO_ROW 1
#define UNPROVABLE_ROW 2  // it makes the call fall back
#define ROW_WITH_INF 3
#define ROW_WITH_NAN 4

// The norms are in units of 2^exponent. A complex row counts as a real one of twice the length.
typedef struct {
    uint kind;
    int exponent;  // 2^exponent exceeds the row's 2-norm
    float l1[2];  // at least the 1-norm of each part, and 0 only if that is all zeros
    float spread;  // at least the magnitudes' standard deviation over their mean
    float gain;  // what the magnitudes are multiplied by before they are rounded down to bytes
    uint first_inf, last_inf;  // places along k
    uint is_proved;  // in `fast`, whether one of its sums has proved it accurate
} RowNorms;

STATIC_ASSERT(the_host_has_room_for_the_norms, sizeof(RowNorms) == NORMS_BYTES);

#if IS_DOUBLE
#define EXPONENT_BIAS 1023
#define UNIT_ROUNDOFF 0x1p-53f
INLINE uint exponent_field(double value) { return (uint)(as_ulong(value) >> 52) & 0x7ff; }
INLINE double power_of_two(int exponent) { return as_double((ulong)(exponent + EXPONENT_BIAS) << 52); }
#else
#define EXPONENT_BIAS 127
#define UNIT_ROUNDOFF 0x1p-24f
INLINE uint exponent_field(float value) { return as_uint(value) >> 23 & 0xff; }
INLINE float power_of_two(int exponent) { return as_float((uint)(exponent + EXPONENT_BIAS) << 23); }
#endif
// That of Inf and NaN.
#define SPECIAL_FIELD (2 * EXPONENT_BIAS + 1)

// A power of two as an f32, or 0 if it is too small.
INLINE float small_power_of_two(int exponent) { return as_float((uint)max(exponent + 127, 0) << 23); }

#if COMPONENTS == 2
INLINE Real part_of(Accumulator value, uint part) { return part == 0 ? value.x : value.y; }
#else
#define part_of(value, part) (value)
#endif

// One matrix of A or of B.
typedef struct {
    const __global Accumulator *values;
    __global RowNorms *norms;
    Index rows, k, row_step, p_step;
    bool is_along_k, is_conjugated;
} Operand;

INLINE __global RowNorms *norms_of(Job job, bool is_b, Index matrix) {
    const Sizes sizes = job.sizes;
    const Index own_matrix = min(matrix, (is_b ? sizes.b_matrices : sizes.a_matrices) - 1);
    __global RowNorms *all = (__global RowNorms *)(job.workspace + (is_b ? sizes.b_norms : sizes.a_norms));
    return all + own_matrix * (is_b ? sizes.b_rows : sizes.a_rows);
}

INLINE Operand operand_of(Job job, bool is_b, Index matrix) {
    const Sizes sizes = job.sizes;
    const Problem problem = problem_of(job, matrix);
    const bool is_along_k = is_b ? sizes.b_along_k : sizes.a_along_k;
    const Index leading = is_b ? sizes.b_leading : sizes.a_leading;
    const Operand operand = {
        is_b ? problem.b_matrix : problem.a_matrix,
        norms_of(job, is_b, matrix),
        is_b ? sizes.b_rows : sizes.a_rows,
        problem.k,
        is_along_k ? leading : 1,
        is_along_k ? 1 : leading,
        is_along_k,
        (is_b ? sizes.b_conjugated : sizes.a_conjugated) != 0,
    };
    return operand;
}

INLINE Accumulator value_at(Operand operand, Index row, Index p) {
    return conjugate_if(operand.is_conjugated, operand.values[row * operand.row_step + p * operand.p_step]);
}

// Sixteen lanes share a row. Each takes every sixteenth value of a step, whichever way the operand lies, so equal rows
// have equal norms to the bit.
#define LANES 16
#define LANE_VALUES (DEPTH / LANES)

// A work-item's (row, lane) in a bundle. A warp reads whole sectors of memory, and writes whole sectors of planes.
INLINE uint2 place_in_bundle(bool is_along_k) {
    const uint item = get_local_id(0);
    return is_along_k ? pair(item / LANES, item % LANES) : pair(item / (4 * LANES) * 4 + item % 4, item / 4 % LANES);
}

// A lane's values in one step, without their conjugation. They are zeros past the end of k, or unless `is_wanted`.
INLINE void load_step(Accumulator values[LANE_VALUES], Operand operand, Index row, Index first_p, bool is_wanted) {
    const __global Accumulator *first = operand.values + row * operand.row_step + first_p * operand.p_step;
    const int remaining = is_wanted ? (int)operand.k - (int)first_p : 0;
    UNROLL for (int i = 0; i < LANE_VALUES; i++)
        values[i] = LANES * i < remaining ? first[i * (LANES * operand.p_step)] : ZERO;
}

// A magnitude in units of 2^exponent.
INLINE float scaled_magnitude(Real value, int exponent) { return (float)(fabs(value) * power_of_two(-exponent)); }

// The largest byte that a part's magnitude becomes. The sum of a complex value's two must be an i8 too.
#define LARGEST_MAGNITUDE (127 / COMPONENTS)
