// ---- Solves block * X = alpha * B by substitution. Multiplying by the block's inverse would not be backward stable.

#if COMPONENTS == 2
// Smith's method, whose squares cannot overflow.
INLINE Sum reciprocal(Sum value) {
    const bool is_mostly_real = fabs(value.x) >= fabs(value.y);
    const Real large = is_mostly_real ? value.x : value.y, small = is_mostly_real ? value.y : value.x;
    const Real ratio = small / large, scale = 1 / (large + small * ratio);
    return is_mostly_real ? complex_of(scale, -ratio * scale) : complex_of(ratio * scale, -scale);
}
#define divisor_for(diagonal) reciprocal(diagonal)
#define divided(value, divisor) times(divisor, value)
#else
#define divisor_for(diagonal) (diagonal)
#define divided(value, divisor) ((value) / (divisor))
#endif

INLINE void solve_rows(__local Sum *columns, const __local Sum *block, uint first, Sum alpha) {
    Sum known[ROWS][LANES];
    sum_rows(known, block, columns, first, first);
    UNROLL for (uint p = 0; p < ROWS; p++) {
        const Sum divisor = divisor_for(block[BLOCK_AT(first + p, first + p)]);
        Sum solved[LANES];
        EACH_LANE solved[lane] = divided(times(alpha, columns[STRIP_AT(first + p, lane)]) + known[p][lane] * (Real)-1, divisor);
        EACH_LANE columns[STRIP_AT(first + p, lane)] = solved[lane];
        EACH_ROW EACH_LANE
            if (i > p) known[i][lane] = multiply_add(block[BLOCK_AT(first + i, first + p)], solved[lane], known[i][lane]);
    }
}

KERNEL(GROUP) void solve_block(ARGUMENTS) {
    SHARED Sum block[BLOCK * BLOCK], strip[BLOCK * PITCH];
    const Share share = share_of_group(job);
    load_block(block, a, job, share);
    for (ulong first_column = share.first_column; first_column < share.end_column; first_column += STRIP) {
        const uint columns = LESSER(share.end_column - first_column, STRIP);
        load_strip(strip, b, moved(job.b, 0, first_column), share.rows, columns);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        // Each row needs those before it, so one team does them all.
        for (uint first = 0; first < share.rows && get_local_id(0) < TEAM; first += ROWS)
            solve_rows(strip + get_local_id(0) * LANES, block, first, FACTOR(alpha));
        barrier(CLK_LOCAL_MEM_FENCE);
        store_strip(c, moved(job.c, 0, first_column), strip, share.rows, columns, ZERO);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
