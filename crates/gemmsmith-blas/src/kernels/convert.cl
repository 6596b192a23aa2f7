// ---- C = B + beta * C, between 16-bit values and whole sums.

KERNEL(GROUP) void convert_blocks(ARGUMENTS) {
    TO_OWN_MATRICES;
    const Share share = share_of_group(job);
    const ulong top = get_group_id(0) % job.matrix_groups / job.sharers * BLOCK;
    for (ulong left = share.first; left < share.end; left += STRIP) {
        const Piece piece = piece_at(job, share, top, left);
        const Place from = moved(job.b, top, left);
        const Place to = moved(job.c, top, left);
#define IS_WANTED (row < piece.rows && column < piece.columns && (!LOWER_ONLY || left + column <= top + row))
#define CONVERT store_element(c + offset_in(to, row, column), read_b(b, from, row, column), FACTOR(beta))
        EACH_ELEMENT(to, BLOCK, STRIP, if (IS_WANTED) CONVERT);
    }
}
