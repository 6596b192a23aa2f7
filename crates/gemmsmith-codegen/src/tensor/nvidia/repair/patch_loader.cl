// ---- One operand's values for a patch, straight from global memory.

// Loads a work-item's values of the part that starts at `first_row` and `start`, with zeros past `rows` and `depth`.
// A work-item keeps its place in the line, so that its loads share one test and one address.
INLINE void side_fetch_patch(Accumulator held[PATCH_LOADS], Job job, Problem problem, Index first_row, int rows,
                             Index start, int depth, uint item) {
    const bool along_k = job.sizes.side_along_k;
    const uint2 place = patch_place(along_k, item, 0);
    const int rows_left = rows - (int)place.x;
    const int depth_left = depth - (int)place.y;
    const bool is_within_line = (along_k ? depth_left : rows_left) > 0;
    const int lines_left = is_within_line ? (along_k ? rows_left : depth_left) : 0;
    const int lines_apart = along_k ? 128 / PATCH_DEPTH : 2;

    const Index leading = job.sizes.side_leading;
    const Index p = start + place.y;
    const __global side_Stored *from =
        problem.side_matrix + offset_of(along_k, leading, first_row + place.x, p / SIDE_BLOCK_LENGTH);
    UNROLL for (int load = 0; load < PATCH_LOADS; load++) {
        held[load] = load * lines_apart < lines_left ? side_value_at(from, p, 0) : ZERO;
        from += lines_apart * (size_t)leading;
    }
}
