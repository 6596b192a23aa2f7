// ---- A few pending sums, which a warp computes one at a time. On ordinary data, scaled TF32 has one now and then whose
// terms happen to cancel, and a whole patch for that would take longer than its tile did. The terms are added in a patch's
// order, so the bits do not depend on how many sums are pending.

// A warp takes about as long for this many sums as its warpgroup does for a patch.
#define MOST_LONE_SUMS 12
#define NO_SUM 0xffffffffu

// `place` is the sum's row and column in the tile. Each lane takes one stretch of k at a time.
INLINE float sum_by_warp(Job job, Tile tile, Repair repair, uint2 place) {
    const Sizes sizes = job.sizes;
    const Problem problem = problem_of(job, tile.batch);
    const Index row = tile.a_first + min(place.x, tile.a_count - 1);
    const Index column = tile.b_first + min(place.y, tile.b_count - 1);
    float total = 0;
    ROLLED for (Index first = repair.start; first < repair.end; first += 32 * PATCH_DEPTH) {
        float wide[PATCH_DEPTH];
        float narrow[PATCH_DEPTH];
        UNROLL for (uint i = 0; i < PATCH_DEPTH; i++) {
            const Index p = first + repair.coords.lane * PATCH_DEPTH + i;
            wide[i] = p < repair.end ? problem.a_matrix[offset_of(sizes.a_along_k, sizes.a_leading, row, p)] : 0;
            narrow[i] = p < repair.end ? problem.b_matrix[offset_of(sizes.b_along_k, sizes.b_leading, column, p)] : 0;
        }
        float stretch = 0;
        UNROLL for (uint i = 0; i < PATCH_DEPTH; i++) stretch = multiply_add(wide[i], narrow[i], stretch);
        UNROLL for (uint lane = 0; lane < 32; lane++) total += as_float(from_lane(as_uint(stretch), lane));
    }
    return total;
}

// Replaces a warp's pending sums, if they are few.
INLINE void sum_lone_pending(float sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, Repair repair) {
    uint own_count = 0;
    EACH_SUM (block, i) own_count += sums[block][i] == PENDING;
    const uint count = total_in_warp(own_count);
    if (count > MOST_LONE_SUMS) return;

    // A sum is known by its number among its lane's, and by that lane.
#define NAME_OF_SUM(block, i) (((block) * BLOCK_SUMS + (i)) * 32 + repair.coords.lane)
    ROLLED for (uint done = 0; done < count; done++) {
        uint own_first = NO_SUM;
        EACH_SUM (block, i)
            if (sums[block][i] == PENDING) own_first = min(own_first, NAME_OF_SUM(block, i));
        const uint chosen = least_in_warp(own_first);
        const ThreadCoords owner = {repair.coords.group_row, repair.coords.warp_row, chosen % 32};
        const float total = sum_by_warp(job, tile, repair, row_and_column(owner, chosen / 32));
        EACH_SUM (block, i)
            if (NAME_OF_SUM(block, i) == chosen) sums[block][i] = total;
    }
}
