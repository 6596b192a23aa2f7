// ---- One operand's way to a stage, where its lines lie as they are stored. Lines past the edge keep whatever was
// there, and their sums are never stored. If k ends within a warp's part of a step, the rest of the stage gets zeros. A
// block of those has weights of 0.

#define SIDE_BYTES_OF(depth) ((depth) / SIDE_BLOCK_LENGTH * (uint)sizeof(side_Stored))

// The lines from a step on.
INLINE Lines side_lines(Job job, const __global side_Stored *matrix, Tile tile, Index step) {
    const ulong pitch = (ulong)job.sizes.side_leading * sizeof(side_Stored);
    const __global uchar *start = (const __global uchar *)matrix;
    const Lines lines = {start + tile.side_first * pitch + (ulong)step * SIDE_BYTES_OF(DEPTH), pitch, tile.side_count,
                         start + (job.sizes.side_rows - 1) * pitch + SIDE_BYTES_OF((ulong)job.sizes.k)};
    return lines;
}

// How far into its line of the stage a line of the operand starts.
#if SIDE_BLOCK_LENGTH > 1
#define side_skew(lines, line) SKEW_OF(line_at(lines, line))
#else
#define side_skew(lines, line) 0
#endif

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
INLINE bool side_request(__local uchar *block, uint mbarrier, Lines lines, uint depth, uint warp, uint item) {
#if HAS_TMA
    // TMA moves whole chunks. So it takes a little more of skewed lines than they have, unless that would pass the matrix's end.
    const uint own_bytes = SIDE_BYTES_OF(depth);
    const bool is_aligned = are_aligned(lines) && own_bytes % 16 == 0;
    const uint bytes = is_aligned ? own_bytes : min(DIVIDE_UP(own_bytes + 15, 16), (uint)SIDE_CHUNKS) * 16;
    const bool may_overrun = SIDE_BLOCK_LENGTH > 1 && line_at(lines, lines.count - 1) + bytes <= lines.end;
    if (depth % WARP_DEPTH == 0 && (is_aligned || may_overrun)) {
        request_lines_of_tma(address_of(block), SIDE_PITCH, mbarrier, lines, bytes, warp);
        sync_warp();
        return false;
    }
#endif
    side_copy_chunks(block, lines, depth, item);
    return true;
}
