// ---- Packs one step of one tile of an operand. Blocks lie as [matrix][tile][step], with zeros past the edges.

// The octets that each work-item packs.
#define SIDE_TURNS DIVIDE_UP(SIDE_PLANE_OCTETS, HELPER_GROUP)

// The (row of the planes, octet of k) that a work-item packs in a turn. Neighbours run along the contiguous side.
INLINE uint2 side_octet_place(bool along_k, uint turn) {
    const uint number = turn * HELPER_GROUP + get_local_id(0);
    return along_k ? pair(number / OCTETS, number % OCTETS) : pair(number % SIDE_PLANE_ROWS, number / SIDE_PLANE_ROWS);
}

INLINE void side_pack_as(Job job, bool along_k, Index block) {
    const Sizes sizes = job.sizes;
    const Index per_matrix = SIDE_PACKED_TILES(sizes) * sizes.steps;
    const Index matrix = block / per_matrix;
    const Index within = block % per_matrix;
    // Neighbouring groups read neighbouring memory.
    const Index tile = along_k ? within / sizes.steps : within % SIDE_PACKED_TILES(sizes);
    const Index step = along_k ? within % sizes.steps : within / SIDE_PACKED_TILES(sizes);
    const Problem problem = problem_of(job, matrix);
    if (problem.k == 0) return;
    const side_Unpacked source = side_unpacked(sizes, problem, along_k, tile, step);
    __global uchar *planes =
        job.workspace + sizes.side_copy + (matrix * per_matrix + tile * sizes.steps + step) * SIDE_PLANE_BYTES;

    // All loads come before any store, so that they overlap.
    side_Loaded values[SIDE_TURNS][OCTET_ELEMENTS];
#if HALVES
    float scales[SIDE_TURNS];
#endif
    UNROLL for (uint turn = 0; turn < SIDE_TURNS; turn++) {
        const uint2 place = side_octet_place(along_k, turn);
        const uint row = place.x / SIDE_UNFOLDED;
#if HALVES
        scales[turn] = row < source.rows ? side_scales_of(job, matrix)[tile * SIDE_TILE + row] : 0;
#endif
        side_load_octet(values[turn], source, row, place.y);
    }

    UNROLL for (uint turn = 0; turn < SIDE_TURNS; turn++) {
        if (turn * HELPER_GROUP + (uint)get_local_id(0) >= SIDE_PLANE_OCTETS) continue;
#if HALVES
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) values[turn][i] = scaled(values[turn][i], scales[turn]);
#endif
        const uint2 place = side_octet_place(along_k, turn);
        SIDE_WRITE_OCTET(__global, planes, place.x, place.y, values[turn], conjugates_of(sizes));
    }
}

// The operand's layout may be an argument of the kernel. Each has its own copy of the code, in which places are constants.
INLINE void side_pack(Job job, Index block) {
    if (job.sizes.side_along_k) side_pack_as(job, true, block);
    else side_pack_as(job, false, block);
}
