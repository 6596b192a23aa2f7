// ---- Solves A * X = alpha * B for a panel, by substitution. Multiplying by inverses is not backward stable.

#if COMPONENTS == 2
// A complex pivot, divided by a power of two so that neither it nor its reciprocal is near the ends of the range. That
// power may itself be out of range, so its reciprocal comes in two factors.
typedef struct {
    Accumulator reciprocal;
    Real scales[2];
} Divisor;

INLINE Divisor divisor_for(Accumulator pivot) {
    // With the larger part under a half, a scaled dividend is smaller than the quotient, and so cannot overflow first.
    const Real largest = fmax(fabs(pivot.x), fabs(pivot.y));
    const int exponent = largest > 0 && largest < INFINITY ? ilogb(largest) + 2 : 0;
    const Real first_scale = ldexp((Real)1, -exponent / 2);
    const Real second_scale = ldexp((Real)1, exponent / 2 - exponent);
    const Accumulator scaled = pivot * first_scale * second_scale;

    // Smith's method, which gives 0 for an infinite pivot.
    const bool is_mostly_real = fabs(scaled.x) >= fabs(scaled.y);
    const Real large = is_mostly_real ? scaled.x : scaled.y;
    const Real small = is_mostly_real ? scaled.y : scaled.x;
    const Real ratio = small / large;
    const Real size = 1 / (large + small * ratio);
    const Accumulator reciprocal = is_mostly_real ? complex_of(size, -ratio * size) : complex_of(ratio * size, -size);
    const Divisor divisor = {reciprocal, {first_scale, second_scale}};
    return divisor;
}

INLINE Accumulator divided(Accumulator value, Divisor divisor) {
    return times(divisor.reciprocal, value * divisor.scales[0] * divisor.scales[1]);
}
#else
#define Divisor Real
#define divisor_for(pivot) (pivot)
#define divided(value, divisor) ((value) / (divisor))
#endif

INLINE void solve_rows(__local Accumulator *columns, const __local Accumulator *block,
                       const __local Accumulator *earlier, uint first, bool follows, Accumulator alpha) {
    Accumulator known[ROWS][LANES];
    sum_rows(known, block, columns, first, first);
    if (follows)
        EACH_ROW (i)
            EACH_LANE (lane) known[i][lane] += earlier[STRIP_AT(first + i, lane)];
    UNROLL for (uint p = 0; p < ROWS; p++) {
        const Divisor divisor = divisor_for(block[BLOCK_AT(first + p, first + p)]);
        Accumulator solved[LANES];
        EACH_LANE (lane)
            solved[lane] =
                divided(times(alpha, columns[STRIP_AT(first + p, lane)]) + known[p][lane] * (Real)-1, divisor);
        EACH_LANE (lane) columns[STRIP_AT(first + p, lane)] = solved[lane];
        EACH_ROW (i)
            EACH_LANE (lane)
                if (i > p)
                    known[i][lane] = multiply_add(block[BLOCK_AT(first + i, first + p)], solved[lane], known[i][lane]);
    }
}

BLOCK_KERNEL void solve_block(ARGUMENTS) {
    LOCAL_ARRAYS;
    TO_OWN_MATRICES;
    const Share share = share_of_group(job);
    for (ulong first_column = share.first; first_column < share.end; first_column += STRIP) {
        for (uint top = 0; top < (HAS_PANELS ? job.rows : 1); top += BLOCK) {
            const Piece piece = piece_at(job, share, top, first_column);
            open_piece(results, block, strip, a, b, job, share, piece, top > 0);
            // Each row needs those before it, so one team does them all.
            for (uint first = 0; first < piece.rows && get_local_id(0) < TEAM; first += ROWS)
                solve_rows(strip + OWN_COLUMN, block, results + OWN_COLUMN, first, top > 0, FACTOR(alpha));
            barrier(CLK_LOCAL_MEM_FENCE);
            store_strip(c, job, piece, strip, ZERO);
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        }
    }
}
