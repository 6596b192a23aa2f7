// ---- One operand's values for the search for Inf and NaN, straight from global memory.

// A lane's two real values of the chunk that starts at `first`. Four neighbouring lanes have all of that chunk. Lines past
// the edge repeat the last, and their sums are never stored.
INLINE void side_read_chunk(Real values[2], Job job, Tile tile, Repair repair, uint line, Index first) {
    const Index row = tile.side_first + min(line, tile.side_count - 1);
    UNROLL for (uint i = 0; i < 2 / COMPONENTS; i++) {
        const Index p = first + repair.coords.lane % 4 + 4 * i;
        const Index at = offset_of(job.sizes.side_along_k, job.sizes.side_leading, row, p / SIDE_BLOCK_LENGTH);
        const Accumulator value =
            p < repair.end ? side_value_at(problem_of(job, tile.batch).side_matrix + at, p, 0) : ZERO;
#if COMPONENTS == 2
        values[0] = value.x;
        values[1] = value.y;
#else
        values[i] = value;
#endif
    }
}

// A warp searches the window from `first` on, in eight neighbouring lines. Returns the set of the window's chunks in which
// this lane has seen an Inf or a NaN.
INLINE uint side_search_window_as(Job job, bool along_k, Tile tile, Repair repair, uint first_line, Index first) {
    // Neighbouring lanes run along the contiguous side, and each load is a (line, p) further on than the first.
    const uint lane = repair.coords.lane;
    const uint2 own = along_k ? pair(0, lane) : pair(lane % 8, lane / 8);
#define SIDE_LOAD_SHIFT(load) (along_k ? pair((load) % 8, (load) / 8 * 32) : pair(0, 4 * (load)))
    const size_t leading = job.sizes.side_leading;
    const int lines_left = (int)tile.side_count - (int)(first_line + own.x);
    const int depth = min(repair.end - first, (Index)WINDOW_DEPTH);
    uint chunks = 0;
    ROLLED for (int done = own.y; done < depth; done += 4 * SEARCH_LOADS) {
        const __global side_Stored *from =
            problem_of(job, tile.batch).side_matrix +
            offset_of(along_k, leading, tile.side_first + first_line + own.x, (first + done) / SIDE_BLOCK_LENGTH);
        Accumulator values[SEARCH_LOADS];
        UNROLL for (uint load = 0; load < SEARCH_LOADS; load++) {
            const uint2 shift = SIDE_LOAD_SHIFT(load);
            const size_t at = along_k ? shift.x * leading : shift.y * leading;
            const bool exists = (int)shift.x < lines_left && (int)shift.y < depth - done;
            values[load] = exists ? side_value_at(from + at, first + done, along_k ? shift.y : 0) : ZERO;
        }
        uint found = 0;
        UNROLL for (uint load = 0; load < SEARCH_LOADS; load++)
            if (!is_all_finite(values[load])) found |= 1u << SIDE_LOAD_SHIFT(load).y / CHUNK_DEPTH;
        chunks |= found << done / CHUNK_DEPTH;
    }
    return chunks;
}

INLINE uint side_search_window(Job job, Tile tile, Repair repair, uint first_line, Index first) {
    if (job.sizes.side_along_k) return side_search_window_as(job, true, tile, repair, first_line, first);
    return side_search_window_as(job, false, tile, repair, first_line, first);
}
