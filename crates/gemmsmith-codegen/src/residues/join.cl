// ---- Joins each sum's residues into the exact integer, by the Chinese remainder theorem, and rounds that once.

#define MOST_PAIRS DIVIDE_UP(MOST_MODULI, 2)

// For one number of moduli, whose product is P. Large numbers are in limbs of 16 bits, from the lowest.
typedef struct {
    int product[LIMBS];  // P
    float shares[LIMBS];  // each limb's unit over P, or 0 where that does not matter
    uint weights[COMPONENTS][MOST_PAIRS][LIMBS];  // for each part of the sum, those of two moduli in one word
} Basis;

__constant Basis bases[] = BASIS_TABLE;

// An integer of 128 bits times 2^exponent, rounded once unless it is subnormal. It has no branches, so that the
// arithmetic of several sums overlaps.
INLINE Real rounded(Long high, ulong low, int exponent) {
    // The leading 63 bits are kept. The last of them also says whether any bit below is set.
    const bool is_short = high == (Long)low >> 63;
    const uint shift = 65 - (uint)clz(high ^ high >> 63);
    const ulong leading = (ulong)high << (64 - shift) | low >> shift | (low << (64 - shift) != 0);
    exponent += is_short ? 0 : shift;
    // Each half of the exponent is that of a normal number.
    return (Real)(Long)(is_short ? low : leading) * power_of_two(exponent >> 1) *
           power_of_two(exponent - (exponent >> 1));
}

// From the weighted sum of the residues to the number nearest 0 that has those residues, times 2^exponent.
INLINE Real reduced_sum(const uint limbs[LIMBS], uint basis, int exponent) {
    float estimate = 0.5f;
    UNROLL for (uint limb = 0; limb < LIMBS; limb++)
        if (bases[basis].shares[limb] != 0) estimate = fma((float)limbs[limb], bases[basis].shares[limb], estimate);
    const int quotient = (int)estimate;

    uint words[4];
    Long carried = 0;
    UNROLL for (uint word = 0; word < 4; word++) {
        UNROLL for (uint limb = 2 * word; limb < LESSER(2 * word + 2, LIMBS); limb++)
            carried += (Long)((int)limbs[limb] - quotient * bases[basis].product[limb]) * (limb % 2 ? 0x10000 : 1);
        words[word] = (uint)carried;
        carried >>= 32;
    }
    return rounded((Long)upsample(words[3], words[2]), upsample(words[1], words[0]), exponent);
}

// Adds four pairs of residues, each of which is a byte no larger than `modulus`. So is each result.
INLINE uint added_residues(uint left, uint right, uint modulus) {
    const uint tops = 0x80808080;
    const uint lower_bits = (left & ~tops) + (right & ~tops);
    const uint carries = (left & right | (left | right) & lower_bits) & tops;
    return (lower_bits ^ (left ^ right) & tops) + (carries >> 7) * (256 - modulus);
}

// Four sums' residues for one part. Those of x + jy and x - jy give 2x and 2jy, and the weights divide by 2 and 2j.
INLINE uint residues_of_part(const uint planes[COMPONENTS], uint index, uint part) {
    if (COMPONENTS == 1) return planes[0];
    // The i8 kernels reduce by the largest multiple of the modulus that is at most 256.
    const uint modulus = 256 / modulus_table[index].modulus * modulus_table[index].modulus;
    const uint minus = planes[COMPONENTS - 1];
    return added_residues(planes[0], part == 0 ? minus : 0x01010101 * modulus - minus, modulus);
}

// A work-item's four sums in one column. `count` is a constant, and so are the weights.
INLINE void join_sums(Accumulator sums[SLOTS], const __global uchar *residues, uint plane_bytes, uint count,
                      const int exponents[SLOTS]) {
    const uint basis = count - FEWEST_MODULI;
    uint words[MOST_MODULI][COMPONENTS];
    UNROLL for (uint plane = 0; plane < COMPONENTS * MOST_MODULI; plane++)
        if (plane < COMPONENTS * count)
            words[plane / COMPONENTS][plane % COMPONENTS] = *(const __global uint *)(residues + plane * plane_bytes);

    Real parts[COMPONENTS][SLOTS];
    UNROLL for (uint part = 0; part < COMPONENTS; part++) {
        uint limbs[SLOTS][LIMBS] = {{0}};
        UNROLL for (uint index = 0; index < MOST_MODULI; index += 2) {
            if (index >= count) continue;
            const uint first = residues_of_part(words[index], index, part);
            const uint second = index + 1 < count ? residues_of_part(words[index + 1], index + 1, part) : 0;
            // Each of these has two sums' residues for both moduli.
            const uint paired[2] = {picked_bytes(first, second, 0x5140), picked_bytes(first, second, 0x7362)};
            UNROLL for (uint limb = 0; limb < LIMBS; limb++) {
                const uint weights = bases[basis].weights[part][index / 2][limb];
                UNROLL for (uint i = 0; i < SLOTS; i++)
                    if (weights != 0) limbs[i][limb] = dot_halves(weights, paired[i / 2], i % 2, limbs[i][limb]);
            }
        }
        UNROLL for (uint i = 0; i < SLOTS; i++)
            parts[part][i] = reduced_sum(limbs[i], basis, exponents[i] - 2 * norm_bits[basis]);
    }
    UNROLL for (uint i = 0; i < SLOTS; i++) sums[i] = complex_of(parts[0][i], parts[COMPONENTS - 1][i]);
}

// A Gram matrix has each sum in two places, and each place has its own old value and bias.
INLINE void store_sums(Job job, Tile tile, uint column, const Accumulator sums[SLOTS]) {
    ROLLED for (int image = job.sizes.is_mirrored; image >= 0; image--) {
        const Output output = image ? mirrored_output_of(job, tile) : output_of(job, tile);
        Accumulator results[SLOTS];
        UNROLL for (uint i = 0; i < SLOTS; i++) results[i] = sums[i];
#define PLACE(i) place_in_c(output.is_transposed, row_in_slot(i), column)
        FINISH(output, results, SLOTS, 1, PLACE, false);
    }
}

// Few warps fit a compute unit, so each starts its next column on its way to the cache before it works on this one.
INLINE void prefetch_planes(const __global uchar *first, uint plane_bytes, uint moduli) {
#if COMPUTE_CAPABILITY
    const uint lane = first_slot() / SLOTS;
    UNROLL for (uint part = 0; part < COMPONENTS; part++)
        if (lane < moduli)
            asm volatile("prefetch.global.L2 [%0];" : : "l"(first + (COMPONENTS * lane + part) * plane_bytes));
#endif
}

INLINE void join_tile(Job job, Panel panel, Tile tile, uint moduli) {
    int row_exponents[SLOTS];
    uint special_rows = 0;
    UNROLL for (uint i = 0; i < SLOTS; i++) {
        row_exponents[i] = norms_in_slot(job, tile, i)->exponent;
        special_rows |= (norms_in_slot(job, tile, i)->kind >= ROW_WITH_INF) << i;
    }
    EACH_COLUMN(column, tile) {
        const __global RowNorms *of_b = norms_in_column(job, tile, column);
        const uint specials = of_b->kind >= ROW_WITH_INF ? (1 << SLOTS) - 1 : special_rows;
        int exponents[SLOTS];
        Accumulator sums[SLOTS];
        UNROLL for (uint i = 0; i < SLOTS; i++) {
            exponents[i] = row_exponents[i] + of_b->exponent;
            sums[i] = ZERO;
        }
        const __global uchar *residues = job.workspace + panel.sums + first_sum(panel, tile, column);
        if (column + TURN_COLUMNS < tile.b_count)
            prefetch_planes(residues - first_slot() + TURN_COLUMNS * padded(panel.a_count), sums_in_plane(panel),
                            moduli);
        UNROLL for (uint count = FEWEST_MODULI; count <= MOST_MODULI; count++)
            if (count == moduli) join_sums(sums, residues, sums_in_plane(panel), count, exponents);

        ROLLED for (uint slot = 0; UNLIKELY(specials >> slot); slot++) {
            if ((specials >> slot & 1) == 0 || row_in_slot(slot) >= tile.a_count) continue;
            const Accumulator sum =
                special_sum(job, tile.batch, tile.a_first + row_in_slot(slot), tile.b_first + column);
            UNROLL for (uint i = 0; i < SLOTS; i++) sums[i] = i == slot ? sum : sums[i];
        }
        store_sums(job, tile, column, sums);
    }
}

CAPPED_KERNEL(GROUP, 2) void join(RESIDUE_ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (verdict_of(job)->fall_back_products > 0) return;
    const uint moduli = verdict_of(job)->moduli;
    EACH_TILE(number) {
        const Tile tile = tile_of(panel, number);
        if (row_in_slot(0) < tile.a_count) join_tile(job, panel, tile, moduli);
    }
}
