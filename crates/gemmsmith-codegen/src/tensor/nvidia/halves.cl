// ---- The scales of two f16 parts, and the test that f16's short range has cost nothing that shows.
// A row of a packed operand has one scale for all of k. Otherwise it gets a scale in each step, here.

// The lanes that hold the same rows, and those that hold the same columns.
#define EACH_LANE_OF_ROW(bit) UNROLL for (uint bit = 1; bit < 4; bit *= 2)
#define EACH_LANE_OF_COLUMN(bit) UNROLL for (uint bit = 4; bit < 32; bit *= 2)

INLINE float greater_across(float value, uint bit) {
    return fmax(value, as_float(from_lane_across(as_uint(value), bit)));
}
INLINE ulong united_across(ulong set, uint bit) {
    return set | upsample(from_lane_across(set >> 32, bit), from_lane_across(set, bit));
}

// What a lane has seen of its two rows: the greatest and the sum of the steps' largest magnitudes, and any deep value.
typedef struct {
    float largest[2];
    float total[2];
    bool is_deep;
} Gauge;

// Underflow in f16 costs a term at most 2^-39 of the largest that the two scales allow. Those errors add like a random
// walk. A sum that reaches this size, before the narrow operand's scale is undone, is 2^24 times as large as they are.
INLINE float trusted_size(Gauge gauge, uint row) {
    const float size = 4 * sqrt(gauge.largest[row]) * sqrt(gauge.total[row]);
    return gauge.largest[row] > 0 ? fmax(size, 0x1p-120f) : 0;
}

// The sizes of a lane's sums, from which it judges whether underflow may show in them. A sum's size counts the last
// step's share of it too, since terms that cancel leave as large an error in any arithmetic.
typedef struct {
    ulong trusted_columns;  // a bit for each of the lane's columns in which some sum has the trusted size
    ulong nonzero_columns;
    float row_sizes[2];  // the largest in each row, with the columns' scales undone
    float widest_scale;  // the largest of the columns' scales
    uint is_deep;  // whether any of the rows or columns has a deep value
} Evidence;

// Undoes the narrow operand's scale in one of the lane's columns, and adds that column's sizes to the evidence.
INLINE void unscale_column(float sums[BLOCK_SUMS], const float last_shares[BLOCK_SUMS], uint column, float signed_scale,
                           float column_floor, Evidence *evidence) {
    const float scale = fabs(signed_scale);
    float column_size = 0;
    UNROLL for (uint row = 0; row < 2; row++) {
        const uint at = column / 2 * 4 + row * 2 + column % 2;
        const float size = fmax(fabs(sums[at]), fabs(last_shares[at]));
        column_size = fmax(column_size, size);
        evidence->row_sizes[row] = fmax(evidence->row_sizes[row], size * scale);
        sums[at] *= scale;
    }
    const ulong column_bit = (ulong)1 << column / COMPONENTS;
    if (column_size >= column_floor || scale == 0) evidence->trusted_columns |= column_bit;
    if (column_size > 0) evidence->nonzero_columns |= column_bit;
    evidence->widest_scale = fmax(evidence->widest_scale, scale);
    evidence->is_deep |= signed_scale < 0;
}

// Gives each lane what the whole warp has seen of that lane's rows and columns.
INLINE void pool_evidence(Evidence *evidence) {
    EACH_LANE_OF_ROW (bit) {
        UNROLL for (uint row = 0; row < 2; row++)
            evidence->row_sizes[row] = greater_across(evidence->row_sizes[row], bit);
        evidence->widest_scale = greater_across(evidence->widest_scale, bit);
        evidence->is_deep |= from_lane_across(evidence->is_deep, bit);
    }
    EACH_LANE_OF_COLUMN (bit) {
        evidence->trusted_columns = united_across(evidence->trusted_columns, bit);
        evidence->nonzero_columns = united_across(evidence->nonzero_columns, bit);
    }
}

// Underflow cannot show in a row or a column in which one sum has the trusted size. Sums that are exactly 0 are right
// too, unless a value is deep.
INLINE bool may_show_underflow(const Evidence *evidence, const float row_floors[2]) {
    const ulong all_columns = ((ulong)1 << BLOCK_SUMS / 2 / COMPONENTS) - 1;
    const ulong exposed_columns = evidence->is_deep ? all_columns : evidence->nonzero_columns;
    bool may_show = (exposed_columns & ~evidence->trusted_columns) != 0;
    UNROLL for (uint row = 0; row < 2; row++) {
        const float size = evidence->row_sizes[row];
        may_show |= (evidence->is_deep || size > 0) && size < row_floors[row] * evidence->widest_scale;
    }
    return may_show;
}

// Undoes the narrow operand's scales. Returns whether underflow may show in a row of the tile, or in the warp's part of
// a column.
INLINE bool unscale(float sums[BLOCK_SUMS], const float last_shares[BLOCK_SUMS], Gauge gauge,
                    const __global float *scales, ThreadCoords coords) {
    const float row_floors[2] = {trusted_size(gauge, 0), trusted_size(gauge, 1)};
    float column_floor = fmax(row_floors[0], row_floors[1]);
    EACH_LANE_OF_COLUMN (bit) column_floor = greater_across(column_floor, bit);

    Evidence evidence = {0, 0, {0, 0}, 0, gauge.is_deep};
    UNROLL for (uint column = 0; column < BLOCK_SUMS / 2; column++) {
        const uint in_tile =
            column / 2 * (8 / COMPONENTS) + coords.lane % 4 * (2 / COMPONENTS) + column % 2 / COMPONENTS;
        unscale_column(sums, last_shares, column, scales[in_tile], column_floor, &evidence);
    }
    pool_evidence(&evidence);
    return may_show_underflow(&evidence, row_floors);
}

#if A_PACKED
// Undoes the scales of a packed wide operand after `steps` steps, and reads the gauge off those scales.
INLINE void unscale_rows(float sums[BLOCK_SUMS], float last_shares[BLOCK_SUMS], Gauge *gauge, const float row_scales[2],
                         Index steps) {
    UNROLL for (uint row = 0; row < 2; row++) {
        gauge->largest[row] = fabs(row_scales[row]) * (2 << TOP_EXPONENT);
        gauge->total[row] = gauge->largest[row] * steps;
        gauge->is_deep |= row_scales[row] < 0;
    }
    UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) {
        sums[i] *= fabs(row_scales[i / 2 % 2]);
        last_shares[i] *= row_scales[i / 2 % 2];
    }
}
#else
// Scales a lane's values of one step. `scales` gets the powers of two that undo that.
INLINE void scale_step(float values[2][8], float scales[2], Gauge *gauge) {
    float largest[2] = {0, 0};
    UNROLL for (uint i = 0; i < 16; i++) largest[i % 2] = fmax(largest[i % 2], fabs(values[i % 2][i / 2]));
    EACH_LANE_OF_ROW (bit)
        UNROLL for (uint row = 0; row < 2; row++) largest[row] = greater_across(largest[row], bit);
    UNROLL for (uint row = 0; row < 2; row++) {
        // The least normal scale is enough to make every f32 a multiple of the least f16.
        const uint exponent_bits = max(as_uint(largest[row]) & 0x7f800000, (TOP_EXPONENT + 1u) << 23);
        scales[row] = as_float(exponent_bits - (TOP_EXPONENT << 23));
        uint least_key = ~0u;
        UNROLL for (uint i = 0; i < 8; i++) {
            least_key = min(least_key, key_of(values[row][i]));
            values[row][i] *= reciprocal_of_power(scales[row]);
        }
        gauge->largest[row] = fmax(gauge->largest[row], largest[row]);
        gauge->total[row] += largest[row];
        gauge->is_deep |= has_deep_value(largest[row], least_key);
    }
}
#endif
