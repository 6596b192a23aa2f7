// ---- The verdict: how many moduli the data need, or that the call falls back. docs/accuracy.md has the proof.
//
// With h bits for a row's norm, rounding the operands costs a sum at most 2^-h * demand * (the sum of its terms'
// magnitudes). Most data bound every sum's demand by their norms alone. Other data take a product of magnitudes.

// The first three words are gates: how many products other families' kernels are to compute.
typedef struct {
    uint magnitude_planes, residue_planes, fall_back_products;
    uint moduli;  // 0 if the call falls back, or if one operand has no ordinary row
    uint is_open;  // whether the norms have proved nothing, so that the magnitudes must
    uint demand;  // the bits of an f32: the largest demand that the magnitudes have shown so far
    uint unproved_rows;  // in `fast`, of both operands
    int largest_exponents[2];
} Verdict;

STATIC_ASSERT(the_host_has_room_for_the_verdict, sizeof(Verdict) <= VERDICT_BYTES);

INLINE __global Verdict *verdict_of(Job job) { return (__global Verdict *)(job.workspace + job.sizes.verdict); }

// It covers the f32 roundings in a demand, and the margins of the norms where those stand for lower bounds.
#define DEMAND_MARGIN 1.125f

// The fewest moduli that meet a demand, or 0 if there are not enough. One roundoff is kept for the sum's own rounding.
INLINE uint moduli_for(float demand, Index k) {
    const float tolerance = (fmin(sqrt((float)(uint)k), 64.0f) - 1) * UNIT_ROUNDOFF;
    UNROLL for (uint count = FEWEST_MODULI; count <= MOST_MODULI; count++)
        if (DEMAND_MARGIN * demand * small_power_of_two(-proved_bits[count - FEWEST_MODULI]) <= tolerance) return count;
    return 0;
}

// What the proof needs to know of all the rows of an operand. Positive f32s are kept as their bits, which have their order.
typedef struct {
    uint least_l1, largest_spread;
    int largest_exponent;
    uint ordinary_rows, unprovable_rows;
    uint steps_with_inf;  // from each row's first Inf to its last
} Survey;

#define NO_ROWS {0x7f800000, 0, -EXPONENT_BIAS, 0, 0, 0}

INLINE void survey_rows(__local Survey *survey, const __global RowNorms *rows, Index count) {
    Survey own = NO_ROWS;
    UNROLL_BY_4 for (Index row = get_local_id(0); row < count; row += GROUP) {
        const RowNorms norms = rows[row];
        own.unprovable_rows += norms.kind == UNPROVABLE_ROW;
        own.steps_with_inf += norms.kind == ROW_WITH_INF ? (norms.last_inf - norms.first_inf) / DEPTH : 0;
        if (norms.kind != ORDINARY_ROW) continue;
        own.ordinary_rows++;
        own.least_l1 = min(own.least_l1, as_uint(norms.l1[0] + norms.l1[1]));
        own.largest_spread = max(own.largest_spread, as_uint(norms.spread));
        own.largest_exponent = max(own.largest_exponent, norms.exponent);
    }
    atomic_min(&survey->least_l1, own.least_l1);
    atomic_max(&survey->largest_spread, own.largest_spread);
    atomic_max(&survey->largest_exponent, own.largest_exponent);
    atomic_add(&survey->ordinary_rows, own.ordinary_rows);
    atomic_add(&survey->unprovable_rows, own.unprovable_rows);
    atomic_add(&survey->steps_with_inf, own.steps_with_inf);
}

// Sums that meet an Inf are computed term by term, which the fall-back does faster if they are more than a few percent.
INLINE bool needs_fall_back(Survey survey, Index rows, Index steps) {
    return survey.unprovable_rows > 0 || survey.steps_with_inf > rows * steps / 64 + 4 * steps;
}

// By Cauchy and Schwarz, the terms' magnitudes add up to at least l1(a) * l1(b) / terms * (1 - spread(a) * spread(b)).
INLINE float demand_from_norms(Survey a, Survey b, float terms) {
    const float overlap = 1 - as_float(a.largest_spread) * as_float(b.largest_spread);
    return overlap > 0 ? 0.5f * terms * (1 / as_float(a.least_l1) + 1 / as_float(b.least_l1)) / overlap : INFINITY;
}

KERNEL(GROUP) void survey(RESIDUE_ARGUMENTS) {
    SHARED Survey surveys[2];
    const Survey no_rows = NO_ROWS;
    if (get_local_id(0) < 2) surveys[get_local_id(0)] = no_rows;
    barrier(CLK_LOCAL_MEM_FENCE);
    follow_earlier_kernels();
    const Job job = JOB;
    const Index a_rows = job.sizes.a_rows * job.sizes.a_matrices;
    const Index b_rows = job.sizes.b_rows * job.sizes.b_matrices;
    survey_rows(surveys, norms_of(job, false, 0), a_rows);
    survey_rows(surveys + 1, norms_of(job, true, 0), b_rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0) return;

    const Survey of_a = surveys[0];
    const Survey of_b = surveys[1];
    Verdict verdict = {0, 0, 0, 0, false, 0, 0, {of_a.largest_exponent, of_b.largest_exponent}};
    if (needs_fall_back(of_a, a_rows, job.sizes.steps) || needs_fall_back(of_b, b_rows, job.sizes.steps)) {
        verdict.fall_back_products = ~0u;
    } else if (of_a.ordinary_rows > 0 && of_b.ordinary_rows > 0) {
        verdict.moduli =
            moduli_for(demand_from_norms(of_a, of_b, (float)(COMPONENTS * (uint)job.sizes.k)), job.sizes.k);
        verdict.is_open = verdict.moduli == 0;
        verdict.magnitude_planes = verdict.is_open ? MAGNITUDE_PLANES : 0;
        verdict.unproved_rows = of_a.ordinary_rows + of_b.ordinary_rows;
    }
    *verdict_of(job) = verdict;
}

KERNEL(GROUP) void decide(RESIDUE_ARGUMENTS) {
    follow_earlier_kernels();
    if (get_local_id(0) != 0) return;
    const Job job = JOB;
    Verdict verdict = *verdict_of(job);
    if (verdict.is_open) {
        const uint proved =
            FAST ? (verdict.unproved_rows == 0 ? MOST_MODULI : 0) : moduli_for(as_float(verdict.demand), job.sizes.k);
        // A sample that has failed has shut the gate of the magnitudes.
        verdict.moduli = verdict.magnitude_planes > 0 ? proved : 0;
        verdict.fall_back_products = verdict.moduli == 0 ? ~0u : 0;
    }
    verdict.residue_planes = COMPONENTS * verdict.moduli;
    *verdict_of(job) = verdict;
    if (outcomes) atomic_add(outcomes + (verdict.fall_back_products == 0), 1u);
}
