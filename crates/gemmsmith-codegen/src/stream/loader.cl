// ---- One operand's way to a stage, where its lines lie as they are stored. Lines past the edge keep whatever was
// there, and their sums are never stored. Past k the stage gets zeros, and a block of those has weights of 0.

#define SIDE_BYTES_OF(depth) ((depth) / SIDE_BLOCK_LENGTH * (uint)sizeof(side_Stored))

INLINE Lines side_lines(Job job, Problem problem, Tile tile) {
    const __global side_Stored *first = problem.side_matrix + tile.side_first * job.sizes.side_leading;
    const Lines lines = {(const __global uchar *)first, (ulong)job.sizes.side_leading * sizeof(side_Stored),
                         tile.side_count};
    return lines;
}

// How far into its line of the stage a line of the operand starts.
INLINE uint side_skew(Lines lines, uint line) { return SIDE_BLOCK_LENGTH == 1 ? 0 : skew_of(line_at(lines, line)); }

INLINE void side_copy_chunks(__local uchar *block, Lines lines, uint depth, uint item) {
    UNROLL_BY_4 for (uint number = item; number < lines.count * SIDE_CHUNKS; number += PRODUCER_ITEMS) {
        const uint line = number / SIDE_CHUNKS;
        const uint at = number % SIDE_CHUNKS * 16;
        const __global uchar *from = line_at(lines, line);
        const int length = SIDE_BYTES_OF(depth);
        __local uchar *to = block + line * SIDE_PITCH + at;
        if (SIDE_BLOCK_LENGTH > 1 || are_aligned(lines))
            copy_chunk_of_line(address_of(to), from, side_skew(lines, line), at, length, true);
        else copy_misaligned_chunk(to, from + at, clamp(length - (int)at, 0, 16));
    }
}

// Starts a step of `depth` values on its way to `block`. Returns whether the work-items copy it themselves.
INLINE bool side_request(__local uchar *block, uint mbarrier, Lines lines, Index step, uint depth, uint item) {
    lines.first += (ulong)step * SIDE_BYTES_OF(DEPTH);
#if HAS_TMA
    if (depth == DEPTH && are_aligned(lines)) {
        request_lines_of_tma(address_of(block), SIDE_PITCH, mbarrier, lines, SIDE_BYTES_OF(DEPTH), item);
        return false;
    }
#endif
    side_copy_chunks(block, lines, depth, item);
    return true;
}
