// ---- C = alpha * A * B + beta * C, for a triangular panel, or for each diagonal block of a symmetric matrix.

INLINE void multiply_rows(__local Accumulator *results, const __local Accumulator *block,
                          const __local Accumulator *columns, uint first, uint rows, bool follows, Accumulator alpha) {
    Accumulator sums[ROWS][LANES];
    sum_rows(sums, block, columns, first, SYMMETRIC ? rows : first);
    // The zeros above a triangle are left out, and not multiplied: they would make NaN of an Inf in B.
    UNROLL for (uint p = 0; p < ROWS; p++)
        EACH_ROW (i)
            EACH_LANE (lane)
                if (!SYMMETRIC && p <= i)
                    sums[i][lane] = multiply_add(block[BLOCK_AT(first + i, first + p)],
                                                 columns[STRIP_AT(first + p, lane)], sums[i][lane]);
    EACH_ROW (i)
        EACH_LANE (lane)
            results[STRIP_AT(first + i, lane)] =
                times(alpha, follows ? results[STRIP_AT(first + i, lane)] + sums[i][lane] : sums[i][lane]);
}

BLOCK_KERNEL void multiply_blocks(ARGUMENTS) {
    LOCAL_ARRAYS;
    const Share share = share_of_group(job);
    const ulong top = get_group_id(0) / job.sharers * BLOCK;
    for (ulong first_column = share.first; first_column < share.end; first_column += STRIP) {
        // C may be B, and a block needs the rows above it as they were.
        for (uint blocks = HAS_PANELS ? DIVIDE_UP(job.rows, BLOCK) : 1; blocks > 0; blocks--) {
            const Piece piece = piece_at(job, share, top + (blocks - 1) * BLOCK, first_column);
            open_piece(results, block, strip, a, b, job, share, piece, blocks > 1);
            EACH_TURN_OF_TEAM (first, piece.rows)
                multiply_rows(results + OWN_COLUMN, block, strip + OWN_COLUMN, first, piece.rows, blocks > 1,
                              FACTOR(alpha));
            barrier(CLK_LOCAL_MEM_FENCE);
            store_strip(c, job, piece, results, FACTOR(beta));
        }
    }
}
