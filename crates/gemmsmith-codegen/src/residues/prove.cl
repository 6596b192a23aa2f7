// ---- The proof for data whose norms prove nothing, from a lower bound on each sum of its terms' magnitudes.

INLINE bool is_computed(Sizes sizes, Index row, Index column) {
    return sizes.triangle == LOWER ? row >= column : sizes.triangle != UPPER || row <= column;
}

// The demand of one sum, whose terms' magnitudes add up to at least `magnitudes`: one for each part of the sum. Each
// value of a row may be off by half a unit, unless it belongs to a part that is all zeros.
INLINE float demand_of(RowNorms a, RowNorms b, const float magnitudes[COMPONENTS]) {
    float demand = 0;
    UNROLL for (uint part = 0; part < COMPONENTS; part++) {
        float error = 0;
        UNROLL for (uint a_part = 0; a_part < COMPONENTS; a_part++) {
            const float of_a = a.l1[a_part];
            const float of_b = b.l1[a_part ^ part];
            error += of_a > 0 && of_b > 0 ? 0.5f * (of_a + of_b) : 0;
        }
        if (error > 0) demand = fmax(demand, magnitudes[part] > 0 ? error / magnitudes[part] : INFINITY);
    }
    return demand;
}

// Most data that fail do so in most of their sums. Each group adds up the magnitudes of one, and if that is far from
// enough, it shuts the gate of the product of magnitudes. That product would have failed too, so the verdict does not
// depend on which rows are sampled.
KERNEL(GROUP) void sample(RESIDUE_ARGUMENTS) {
    SHARED float partial_sums[GROUP][COMPONENTS];
    follow_earlier_kernels();
    const Job job = JOB;
    const Operand left = operand_of(job, false, 0);
    const Operand right = operand_of(job, true, 0);
    const Index row = get_group_id(0) % SAMPLED_ROWS * (left.rows - 1) / (SAMPLED_ROWS - 1);
    const Index column = get_group_id(0) / SAMPLED_ROWS * (right.rows - 1) / (SAMPLED_ROWS - 1);
    const RowNorms of_a = left.norms[row];
    const RowNorms of_b = right.norms[column];
    // Every work-item reaches the barrier even if there is nothing to do. With a return before it, PoCL's code hangs.
    const bool counts = verdict_of(job)->is_open && of_a.kind == ORDINARY_ROW && of_b.kind == ORDINARY_ROW &&
                        is_computed(job.sizes, row, column);

    float magnitudes[COMPONENTS] = {0};
    UNROLL_BY_8 for (Index p = get_local_id(0); p < (counts ? left.k : 0); p += GROUP) {
        const Accumulator from_a = value_at(left, row, p);
        const Accumulator from_b = value_at(right, column, p);
        UNROLL for (uint i = 0; i < COMPONENTS * COMPONENTS; i++)
            magnitudes[i % 2 ^ i / 2] += scaled_magnitude(part_of(from_a, i % 2), of_a.exponent) *
                                         scaled_magnitude(part_of(from_b, i / 2), of_b.exponent);
    }
    UNROLL for (uint part = 0; part < COMPONENTS; part++) partial_sums[get_local_id(0)][part] = magnitudes[part];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0 || !counts) return;

    UNROLL_BY_8 for (uint item = 1; item < GROUP; item++)
        UNROLL for (uint part = 0; part < COMPONENTS; part++) magnitudes[part] += partial_sums[item][part];
    if (moduli_for(0.9f * demand_of(of_a, of_b, magnitudes), job.sizes.k) == 0)
        atomic_min(&verdict_of(job)->magnitude_planes, 0u);
}

// What the proof needs of a row. Other work-items may be marking it as proved meanwhile.
INLINE RowNorms unmarked(const __global RowNorms *norms) {
    const RowNorms copy = {norms->kind, norms->exponent, {norms->l1[0], norms->l1[1]}, 0, norms->gain, 0, 0, false};
    return copy;
}

#if FAST
// Whether a sum with these magnitudes shows its row to be accurate, with the most moduli. The row has `length` sums. Their
// errors are independent, and each has a standard deviation of at most sqrt(2 / 12) units. Together they must stay
// within two roundoffs of this sum's magnitudes. The sum's column lies `shortfall` powers of two below the largest.
INLINE bool proves_row(float magnitudes, Index length, int shortfall) {
    const float error = 0.41f * sqrt((float)(uint)length) * small_power_of_two(-norm_bits[MOST_MODULI - FEWEST_MODULI]);
    return error <= 2 * UNIT_ROUNDOFF * magnitudes * small_power_of_two(-shortfall);
}

INLINE void mark_as_proved(__global RowNorms *norms, __global Verdict *verdict) {
    if (atomic_xchg(&norms->is_proved, 1u) == 0) atomic_add(&verdict->unproved_rows, ~0u);
}
#endif

// Returns the largest demand among a work-item's sums of a tile. In `fast` it marks the rows that they prove instead.
// The i8 products' sums may have wrapped, which only makes them smaller as unsigned numbers.
INLINE float prove_tile(Job job, Panel panel, Tile tile) {
    RowNorms rows[SLOTS];
    UNROLL for (uint i = 0; i < SLOTS; i++) rows[i] = unmarked(norms_in_slot(job, tile, i));
    float demand = 0;
    EACH_COLUMN(column, tile) {
        RowNorms of_b = unmarked(norms_in_column(job, tile, column));
        const __global uint *sums =
            (const __global uint *)(job.workspace + panel.sums) + first_sum(panel, tile, column);
        uint planes[MAGNITUDE_PLANES][SLOTS];
        UNROLL for (uint plane = 0; plane < MAGNITUDE_PLANES; plane++)
            READ_RUN(__global, uint, planes[plane], sums + plane * sums_in_plane(panel), SLOTS);
        UNROLL for (uint i = 0; i < SLOTS; i++) {
            const bool is_wanted = row_in_slot(i) < tile.a_count &&
                                   is_computed(job.sizes, tile.a_first + row_in_slot(i), tile.b_first + column);
            if (!is_wanted || rows[i].kind != ORDINARY_ROW || of_b.kind != ORDINARY_ROW) continue;
            const float unit = 1 / (rows[i].gain * of_b.gain);
#if FAST
            const __global int *largest = verdict_of(job)->largest_exponents;
            const float magnitudes = unit * (float)planes[0][i];
            rows[i].is_proved |= proves_row(magnitudes, job.sizes.b_rows, largest[1] - of_b.exponent);
            of_b.is_proved |= proves_row(magnitudes, job.sizes.a_rows, largest[0] - rows[i].exponent);
#elif COMPONENTS == 2
            const float magnitudes[2] = {0.5f * unit * (float)(planes[0][i] + planes[1][i]),
                                         0.5f * unit * (float)(planes[0][i] - planes[1][i])};
            demand = fmax(demand, demand_of(rows[i], of_b, magnitudes));
#else
            const float magnitudes[1] = {unit * (float)planes[0][i]};
            demand = fmax(demand, demand_of(rows[i], of_b, magnitudes));
#endif
        }
#if FAST
        if (of_b.is_proved) mark_as_proved(norms_in_column(job, tile, column), verdict_of(job));
#endif
    }
#if FAST
    UNROLL for (uint i = 0; i < SLOTS; i++)
        if (rows[i].is_proved) mark_as_proved(norms_in_slot(job, tile, i), verdict_of(job));
#endif
    return demand;
}

KERNEL(GROUP) void prove(RESIDUE_ARGUMENTS) {
    SHARED uint largest_demand;
    if (get_local_id(0) == 0) largest_demand = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    follow_earlier_kernels();
    const Job job = JOB;
    if (verdict_of(job)->magnitude_planes > 0) {
        float demand = 0;
        EACH_TILE(number) {
            const Tile tile = tile_of(panel, number);
            if (row_in_slot(0) < tile.a_count) demand = fmax(demand, prove_tile(job, panel, tile));
        }
        atomic_max(&largest_demand, as_uint(demand));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && largest_demand > 0) atomic_max(&verdict_of(job)->demand, largest_demand);
}
