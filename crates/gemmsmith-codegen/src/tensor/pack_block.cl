// ---- Packs one step of one tile of an operand. Blocks lie as [matrix][tile][step], with zeros past the edges.

// The octets that each work-item packs.
#define SIDE_TURNS DIVIDE_UP(SIDE_PLANE_OCTETS, HELPER_GROUP)

// The part of the operand that a group packs.
typedef struct {
    const __global side_Stored *origin;
    Index leading;
    bool along_k;
    uint rows, depth;  // those that exist
    bool has_vectors;  // whether every octet is whole, and aligned for vector loads
} side_Unpacked;

// The (row of the planes, octet of k) that a work-item packs in a turn. Neighbours run along the contiguous side.
INLINE uint2 side_octet_place(bool along_k, uint turn) {
    const uint number = turn * HELPER_GROUP + get_local_id(0);
    return along_k ? pair(number / OCTETS, number % OCTETS) : pair(number % SIDE_PLANE_ROWS, number / SIDE_PLANE_ROWS);
}

INLINE void side_load_octet(side_Loaded values[OCTET_ELEMENTS], side_Unpacked source, uint row, uint octet) {
    const uint first = OCTET_ELEMENTS * octet;
    const __global side_Stored *from =
        source.origin + offset_of(source.along_k, source.leading, row, first / SIDE_BLOCK_LENGTH);
#if SIDE_BLOCK_LENGTH > 1
    UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) values[i] = 0;
    if (row < source.rows && first < source.depth) {
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) values[i] = side_value_at(from, first + i);
    }
#else
    if (source.has_vectors && row < source.rows) {
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i += SIDE_OCTET_RUN)
            READ_RUN(__global, side_Stored, values + i, from + i, SIDE_OCTET_RUN);
    } else {
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) {
            const bool is_inside = row < source.rows && first + i < source.depth;
            values[i] = is_inside ? from[offset_of(source.along_k, source.leading, 0, i)] : (side_Stored)0;
        }
    }
#endif
}

INLINE side_Unpacked side_unpacked(Sizes sizes, Problem problem, bool along_k, Index tile, Index step) {
    const Index first_row = tile * SIDE_TILE;
    const Index start = step * DEPTH;
    side_Unpacked source;
    source.leading = sizes.side_leading;
    source.along_k = along_k;
    source.origin =
        problem.side_matrix + offset_of(source.along_k, source.leading, first_row, start / SIDE_BLOCK_LENGTH);
    source.rows = min(sizes.side_rows - min(first_row, sizes.side_rows), (Index)SIDE_TILE);
    source.depth = min(problem.k - start, (Index)DEPTH);
    source.has_vectors = along_k && source.depth == DEPTH && IS_ALIGNED(source.origin, source.leading, SIDE_OCTET_RUN);
    return source;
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
#if IS_SCALED
    float scales[SIDE_TURNS];
#endif
    UNROLL for (uint turn = 0; turn < SIDE_TURNS; turn++) {
        const uint2 place = side_octet_place(along_k, turn);
        const uint row = place.x / SIDE_UNFOLDED;
#if IS_SCALED
        scales[turn] = row < source.rows ? side_scales_of(job, matrix)[tile * SIDE_TILE + row] : 0;
#endif
        side_load_octet(values[turn], source, row, place.y);
    }

    UNROLL for (uint turn = 0; turn < SIDE_TURNS; turn++) {
        if (turn * HELPER_GROUP + (uint)get_local_id(0) >= SIDE_PLANE_OCTETS) continue;
        const uint2 place = side_octet_place(along_k, turn);
#if SCALED_TF32
        add_loss(side_losses_of(job, matrix) + tile * SIDE_TILE + place.x, values[turn], scales[turn]);
#endif
#if IS_SCALED
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) values[turn][i] = scaled(values[turn][i], scales[turn]);
#endif
        SIDE_WRITE_OCTET(__global, planes, place.x, place.y, values[turn], conjugates_of(sizes));
    }
}

// The operand's layout may be an argument of the kernel. Each has its own copy of the code, in which places are constants.
INLINE void side_pack(Job job, Index block) {
    if (job.sizes.side_along_k) side_pack_as(job, true, block);
    else side_pack_as(job, false, block);
}
