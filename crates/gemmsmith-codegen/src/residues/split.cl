// ---- Turns a pair of panels into planes of bytes, laid out as [plane][row][k], with zeros past the edges.
//
// Within a step, a lane's values become neighbours. That changes the order of k alike for A and B, and so no sum.

// A work-item that joins reads one word of each plane of sums: four neighbouring slots. With A's rows in this order, those
// are rows 4 apart, so that neighbouring work-items store neighbouring results. The order is its own inverse.
INLINE uint slot_of(uint row) { return row / 16 * 16 + row % 4 * 4 + row / 4 % 4; }

INLINE uint padded(Index rows) { return DIVIDE_UP((uint)rows, ROW_UNIT) * ROW_UNIT; }

// A work-item's share of one step of one bundle.
typedef struct {
    Accumulator values[LANE_VALUES];
    int exponent;
    float gain;
    bool is_conjugated;
    __global uchar *place;  // in the first plane
    uint plane_bytes;
} Share;

INLINE uint shares_in(Panel panel, bool is_b) {
    return padded(is_b ? panel.b_count : panel.a_count) / BUNDLE_ROWS * (uint)panel.steps;
}

INLINE Share load_share(Job job, Panel panel, uint number) {
    const bool is_b = number >= shares_in(panel, false);
    const Operand operand = operand_of(job, is_b, panel.matrix);
    const uint count = is_b ? panel.b_count : panel.a_count;
    const uint bundles = padded(count) / BUNDLE_ROWS;
    const uint steps = panel.steps;
    // Neighbouring groups read neighbouring memory.
    const uint own = number - (is_b ? shares_in(panel, false) : 0);
    const uint step = operand.is_along_k ? own % steps : own / bundles;
    const uint bundle = operand.is_along_k ? own / steps : own % bundles;
    const uint2 place = place_in_bundle(operand.is_along_k);
    const uint row = bundle * BUNDLE_ROWS + place.x;
    const Index first_row = is_b ? panel.b_first : panel.a_first;

    Share share;
    load_step(share.values, operand, first_row + row, (panel.first_step + step) * DEPTH + place.y, row < count);
    const __global RowNorms *norms = operand.norms + first_row + min(row, count - 1);
    share.exponent = norms->exponent;
    share.gain = norms->gain;
    if (norms->kind != ORDINARY_ROW) {
        UNROLL for (uint i = 0; i < LANE_VALUES; i++) share.values[i] = ZERO;
    }
    share.is_conjugated = operand.is_conjugated;
    const uint offset = ((is_b ? row : slot_of(row)) * steps + step) * DEPTH + place.y * LANE_VALUES;
    share.place = job.workspace + (is_b ? panel.b_planes : panel.a_planes) + offset;
    share.plane_bytes = padded(count) * steps * DEPTH;
    return share;
}

INLINE void store_bytes(const Share *share, uint plane, const int bytes[LANE_VALUES]) {
    *(__global uint2 *)(share->place + plane * share->plane_bytes) = pair(lowest_bytes(bytes), lowest_bytes(bytes + 4));
}

#define EACH_SHARE(number) \
    ROLLED for (uint number = get_group_id(0); number < shares_in(panel, false) + shares_in(panel, true); \
                number += get_num_groups(0))

// The planes of complex values are the sums of the parts' magnitudes, and their differences.
KERNEL(GROUP) void split_magnitudes(RESIDUE_ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    if (verdict_of(job)->magnitude_planes == 0) return;
    EACH_SHARE(number) {
        const Share share = load_share(job, panel, number);
        int bytes[2][LANE_VALUES];
        UNROLL for (uint i = 0; i < LANE_VALUES; i++) {
            int parts[2] = {0, 0};
            UNROLL for (uint part = 0; part < COMPONENTS; part++) {
                const float magnitude = scaled_magnitude(part_of(share.values[i], part), share.exponent);
                parts[part] = (int)fmin(magnitude * share.gain, (float)LARGEST_MAGNITUDE);
            }
            bytes[0][i] = parts[0] + parts[1];
            bytes[1][i] = parts[0] - parts[1];
        }
        UNROLL for (uint plane = 0; plane < MAGNITUDE_PLANES; plane++) store_bytes(&share, plane, bytes[plane]);
    }
}

// An integer plus 2^63 is read as eight digits in base 256. These give a small number with the residue of the integer
// times a factor: the weights of the four low digits and of the four high ones, and what takes the 2^63 off again.
typedef struct {
    uint low, high, offset;
} DigitWeights;

typedef struct {
    int modulus, reciprocal;  // 2^32 over the modulus
    DigitWeights of_part[COMPONENTS];  // the imaginary part's factor is the square root of -1
} Modulus;

__constant Modulus modulus_table[] = MODULUS_TABLE;

INLINE int digit_sum(ulong digits, DigitWeights weights) {
    return dot_bytes((uint)digits, weights.low, dot_bytes((uint)(digits >> 32), weights.high, weights.offset));
}

// The residue that is nearest to 0, which is an i8.
INLINE int centred_residue(int value, Modulus modulus) {
    const int quotient = (int)(((Long)value * modulus.reciprocal + 0x80000000u) >> 32);
    return value - quotient * modulus.modulus;
}

// The planes of a modulus are x for real values; and x + jy and x - jy for complex ones.
INLINE void store_residues(const Share *share, ulong digits[LANE_VALUES][COMPONENTS], uint index) {
    const Modulus modulus = modulus_table[index];
    int bytes[COMPONENTS][LANE_VALUES];
    UNROLL for (uint i = 0; i < LANE_VALUES; i++) {
        const int real = digit_sum(digits[i][0], modulus.of_part[0]);
        const int imaginary =
            COMPONENTS == 2 ? digit_sum(digits[i][COMPONENTS - 1], modulus.of_part[COMPONENTS - 1]) : 0;
        UNROLL for (uint plane = 0; plane < COMPONENTS; plane++)
            bytes[plane][i] = centred_residue(plane == 0 ? real + imaginary : real - imaginary, modulus);
    }
    UNROLL for (uint plane = 0; plane < COMPONENTS; plane++)
        store_bytes(share, COMPONENTS * index + plane, bytes[plane]);
}

KERNEL(GROUP) void split_residues(RESIDUE_ARGUMENTS) {
    follow_earlier_kernels();
    const Job job = JOB;
    const uint count = verdict_of(job)->moduli;
    if (count == 0) return;
    const int bits = norm_bits[count - FEWEST_MODULI];
    EACH_SHARE(number) {
        const Share share = load_share(job, panel, number);
        const Real scale = power_of_two(bits - share.exponent);
        ulong digits[LANE_VALUES][COMPONENTS];
        UNROLL for (uint i = 0; i < LANE_VALUES; i++)
            UNROLL for (uint part = 0; part < COMPONENTS; part++) {
                const Real factor = part == 1 && share.is_conjugated ? -scale : scale;
                digits[i][part] = (ulong)convert_long_rte(part_of(share.values[i], part) * factor) ^ (ulong)1 << 63;
            }
        UNROLL for (uint index = 0; index < MOST_MODULI; index++)
            if (index < FEWEST_MODULI || index < count) store_residues(&share, digits, index);
    }
}
