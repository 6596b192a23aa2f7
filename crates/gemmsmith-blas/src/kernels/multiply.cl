// ---- C = alpha * block * B + beta * C, for each diagonal block of a symmetric or a triangular matrix.

INLINE void multiply_rows(__local Sum *results, const __local Sum *block, const __local Sum *columns, uint first, uint rows, Sum alpha) {
    Sum sums[ROWS][LANES];
    sum_rows(sums, block, columns, first, SYMMETRIC ? rows : first);
    // The zeros above a triangle are left out, and not multiplied: they would make NaN of an Inf in B.
    UNROLL for (uint p = 0; p < ROWS; p++)
        EACH_ROW EACH_LANE
            if (!SYMMETRIC && p <= i) sums[i][lane] = multiply_add(block[BLOCK_AT(first + i, first + p)], columns[STRIP_AT(first + p, lane)], sums[i][lane]);
    EACH_ROW EACH_LANE results[STRIP_AT(first + i, lane)] = times(alpha, sums[i][lane]);
}

KERNEL(GROUP) void multiply_blocks(ARGUMENTS) {
    SHARED Sum block[BLOCK * BLOCK], strip[BLOCK * PITCH], results[BLOCK * PITCH];
    const Share share = share_of_group(job);
    const uint team = get_local_id(0) / TEAM, own = get_local_id(0) % TEAM * LANES;
    load_block(block, a, job, share);
    for (ulong first_column = share.first_column; first_column < share.end_column; first_column += STRIP) {
        const uint columns = LESSER(share.end_column - first_column, STRIP);
        load_strip(strip, b, moved(job.b, share.first_row, first_column), share.rows, columns);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (uint first = team * ROWS; first < share.rows; first += GROUP / TEAM * ROWS)
            multiply_rows(results + own, block, strip + own, first, share.rows, FACTOR(alpha));
        barrier(CLK_LOCAL_MEM_FENCE);
        store_strip(c, moved(job.c, share.first_row, first_column), results, share.rows, columns, FACTOR(beta));
    }
}
