// ---- Finds the norms of every row, in one pass over both operands.

// Rows whose largest value is outside this range of exponent fields are left to the fall-back. Within it every scale is a
// normal number, and every subnormal value rounds to the integer 0.
#define LEAST_FIELD (IS_DOUBLE ? 80 : 48)
#define LARGEST_FIELD (SPECIAL_FIELD - 17)
// It covers the roundings in a row's f32 sums, which stay below 2^-9 of them.
#define NORM_MARGIN (1 + 0x1p-7f)

// What is known of some of a row's values. The sums are in units of the largest one's power of two, so they can neither
// overflow nor lose anything that matters to underflow.
typedef struct {
    uint field;  // the largest exponent field
    float magnitudes[2], squares, largest;
    uint flags;
    uint first_inf, last_inf;
} Tally;

#define HAS_NONZERO(part) (1u << (part))
#define HAS_INF 4u
#define HAS_NAN 8u

INLINE int exponent_of(Tally tally) { return (int)min(tally.field, (uint)LARGEST_FIELD) - EXPONENT_BIAS; }

INLINE Tally in_larger_units(Tally tally, uint field) {
    const uint larger = max(tally.field, field);
    const float factor = small_power_of_two((int)tally.field - (int)larger);
    tally.field = larger;
    tally.magnitudes[0] *= factor;
    tally.magnitudes[1] *= factor;
    tally.squares *= factor * factor;
    tally.largest *= factor;
    return tally;
}

INLINE Tally with_specials(Tally tally, const Accumulator values[LANE_VALUES], uint first_p) {
    UNROLL for (uint i = 0; i < LANE_VALUES * COMPONENTS; i++) {
        const Real value = part_of(values[i / COMPONENTS], i % COMPONENTS);
        if (exponent_field(value) != SPECIAL_FIELD) continue;
        tally.flags |= value != value ? HAS_NAN : HAS_INF;
        tally.first_inf = min(tally.first_inf, first_p + i / COMPONENTS * LANES);
        tally.last_inf = first_p + i / COMPONENTS * LANES;
    }
    return tally;
}

INLINE Tally with_step(Tally tally, const Accumulator values[LANE_VALUES], uint first_p) {
    uint field = 0;
    UNROLL for (uint i = 0; i < LANE_VALUES * COMPONENTS; i++)
        field = max(field, exponent_field(part_of(values[i / COMPONENTS], i % COMPONENTS)));
    if (UNLIKELY(field == SPECIAL_FIELD)) return with_specials(tally, values, first_p);

    tally = in_larger_units(tally, field);
    // A step is summed by itself first, so that a long row has few roundings of its totals.
    float squares = 0;
    UNROLL for (uint part = 0; part < COMPONENTS; part++) {
        float magnitudes = 0;
        UNROLL for (uint i = 0; i < LANE_VALUES; i++) {
            const Real value = part_of(values[i], part);
            const float magnitude = scaled_magnitude(value, exponent_of(tally));
            magnitudes += magnitude;
            squares = fma(magnitude, magnitude, squares);
            tally.largest = fmax(tally.largest, magnitude);
            tally.flags |= value != 0 ? HAS_NONZERO(part) : 0;
        }
        tally.magnitudes[part] += magnitudes;
    }
    tally.squares += squares;
    return tally;
}

INLINE Tally merged(Tally one, Tally other) {
    one = in_larger_units(one, other.field);
    other = in_larger_units(other, one.field);
    one.magnitudes[0] += other.magnitudes[0];
    one.magnitudes[1] += other.magnitudes[1];
    one.squares += other.squares;
    one.largest = fmax(one.largest, other.largest);
    one.flags |= other.flags;
    one.first_inf = min(one.first_inf, other.first_inf);
    one.last_inf = max(one.last_inf, other.last_inf);
    return one;
}

INLINE uint kind_of(Tally tally) {
    if (tally.flags & HAS_NAN) return ROW_WITH_NAN;
    if (tally.flags & HAS_INF) return ROW_WITH_INF;
    if (tally.flags == 0) return ZERO_ROW;
    // A row with a lone value, as the identity has, picks single values out of the other operand. Those must not be rounded.
    const bool has_lone_value = !FAST && tally.magnitudes[0] + tally.magnitudes[1] <= tally.largest;
    return tally.field < LEAST_FIELD || tally.field > LARGEST_FIELD || has_lone_value ? UNPROVABLE_ROW : ORDINARY_ROW;
}

__constant int norm_bits[] = NORM_BITS_TABLE;
__constant int proved_bits[] = PROVED_BITS_TABLE;

INLINE RowNorms norms_from(Tally tally, float terms) {
    RowNorms norms = {kind_of(tally), 0, {0, 0}, 0, 0, tally.first_inf, tally.last_inf, false};
    if (norms.kind != ORDINARY_ROW) return norms;
    const float l2 = sqrt(tally.squares);
    const int shift = (int)(as_uint(NORM_MARGIN * l2) >> 23) - 126;
    const float unit = small_power_of_two(-shift);
    norms.exponent = exponent_of(tally) + shift;

    // Rounding to integers may add half a unit to each magnitude.
    const float rounding = terms * small_power_of_two(-norm_bits[0] - 1);
    UNROLL for (uint part = 0; part < COMPONENTS; part++)
        if (tally.flags & HAS_NONZERO(part)) norms.l1[part] = fma(NORM_MARGIN * unit, tally.magnitudes[part], rounding);
    const float l1 = tally.magnitudes[0] + tally.magnitudes[1];
    norms.spread = sqrt(NORM_MARGIN * terms * tally.squares / (l1 * l1) - 1);
    // To bound every sum, ordinary values must count, and the largest may be clipped. To bound a row's largest sum, the
    // largest values matter most.
    norms.gain = (FAST ? LARGEST_MAGNITUDE / tally.largest : 16 * sqrt(terms) / l2) / unit;
    return norms;
}

KERNEL(GROUP) void measure(RESIDUE_ARGUMENTS) {
    SHARED Tally tallies[BUNDLE_ROWS][LANES];
    follow_earlier_kernels();
    const Job job = JOB;
    const uint a_bundles = DIVIDE_UP((uint)job.sizes.a_rows, BUNDLE_ROWS);
    const uint a_groups = a_bundles * (uint)job.sizes.a_matrices;
    const bool is_b = get_group_id(0) >= a_groups;
    const uint bundles = is_b ? DIVIDE_UP((uint)job.sizes.b_rows, BUNDLE_ROWS) : a_bundles;
    const uint number = get_group_id(0) - (is_b ? a_groups : 0);
    const Operand operand = operand_of(job, is_b, number / bundles);
    const uint first_row = number % bundles * BUNDLE_ROWS;

    const uint2 place = place_in_bundle(operand.is_along_k);
    const uint row = first_row + place.x;
    Tally tally = {0, {0, 0}, 0, 0, 0, ~0u, 0};
    ROLLED for (uint first_p = place.y; first_p < operand.k; first_p += DEPTH) {
        Accumulator values[LANE_VALUES];
        load_step(values, operand, row, first_p, row < operand.rows);
        tally = with_step(tally, values, first_p);
    }
    tallies[place.x][place.y] = tally;
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint item = get_local_id(0);
    if (item >= BUNDLE_ROWS || first_row + item >= operand.rows) return;
    Tally whole = tallies[item][0];
    ROLLED for (uint lane = 1; lane < LANES; lane++) whole = merged(whole, tallies[item][lane]);
    operand.norms[first_row + item] = norms_from(whole, (float)(COMPONENTS * (uint)job.sizes.k));
}
