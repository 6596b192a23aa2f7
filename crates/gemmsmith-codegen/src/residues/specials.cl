// ---- The sums of rows with an Inf or a NaN, which have no residues. Only their terms that are not finite matter.

INLINE bool is_finite(Accumulator value) {
    return exponent_field(part_of(value, 0)) != SPECIAL_FIELD &&
           exponent_field(part_of(value, COMPONENTS - 1)) != SPECIAL_FIELD;
}

INLINE bool is_all_nan(Accumulator value) {
    const Real first = part_of(value, 0);
    const Real last = part_of(value, COMPONENTS - 1);
    return first != first && last != last;
}

// A term with an Inf in both factors is added twice, which changes nothing.
INLINE Accumulator special_sum(Job job, Index matrix, Index row, Index column) {
    const Operand left = operand_of(job, false, matrix);
    const Operand right = operand_of(job, true, matrix);
    const Real nan = as_float(0x7fc00000u);
    if (left.norms[row].kind == ROW_WITH_NAN || right.norms[column].kind == ROW_WITH_NAN) return complex_of(nan, nan);
    Accumulator sum = ZERO;
    ROLLED for (uint side = 0; side < 2; side++) {
        const __global RowNorms *norms = side == 0 ? left.norms + row : right.norms + column;
        ROLLED for (uint p = norms->first_inf; p <= norms->last_inf && !is_all_nan(sum); p++) {
            const Accumulator from_a = value_at(left, row, p);
            const Accumulator from_b = value_at(right, column, p);
            if (!is_finite(from_a) || !is_finite(from_b)) sum = multiply_add(from_a, from_b, sum);
        }
    }
    return sum;
}
