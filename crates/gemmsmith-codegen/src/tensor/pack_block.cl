// Packs one step of one tile of an operand. Blocks lie as [matrix][tile][step], with zeros past the edges.
INLINE void side_pack(Job job, Index block) {
    const Sizes sizes = job.sizes;
    // Neighbouring groups read neighbouring memory.
    const Index per_matrix = sizes.side_tiles * sizes.steps, matrix = block / per_matrix, within = block % per_matrix;
    const Index tile = SIDE_ALONG_K ? within / sizes.steps : within % sizes.side_tiles;
    const Index step = SIDE_ALONG_K ? within % sizes.steps : within / sizes.side_tiles;
    const Problem problem = problem_of(job, matrix);
    if (problem.k == 0) return;
    const __global side_Stored *origin =
        problem.side_matrix +
        offset_of(SIDE_ALONG_K, sizes.side_leading, tile * SIDE_TILE, step * DEPTH / SIDE_BLOCK_LENGTH);
    const uint rows = min(sizes.side_rows - tile * SIDE_TILE, (Index)SIDE_TILE);
    const uint depth = min(problem.k - step * DEPTH, (Index)DEPTH);
#if SIDE_BLOCK_LENGTH == 1
    const bool vectors = SIDE_ALONG_K && depth == DEPTH && IS_ALIGNED(origin, sizes.side_leading, SIDE_OCTET_RUN);
#endif
    __global uchar *planes =
        job.workspace + sizes.side_copy + (matrix * per_matrix + tile * sizes.steps + step) * SIDE_PLANE_BYTES;

    side_Loaded values[DIVIDE_UP(SIDE_PLANE_OCTETS, HELPER_GROUP)][OCTET_ELEMENTS];
#if HALVES
    float scales[DIVIDE_UP(SIDE_PLANE_OCTETS, HELPER_GROUP)];
#endif
    UNROLL for (uint pass = 0; pass < 2; pass++)  // all the loads, and then all the stores
        UNROLL for (uint turn = 0; turn * HELPER_GROUP < SIDE_PLANE_OCTETS; turn++) {
            const uint unit = turn * HELPER_GROUP + get_local_id(0);
            const uint plane_row = SIDE_ALONG_K ? unit / OCTETS : unit % SIDE_PLANE_ROWS;
            const uint row = plane_row / SIDE_UNFOLDED;
            const uint octet = SIDE_ALONG_K ? unit % OCTETS : unit / SIDE_PLANE_ROWS;
            const __global side_Stored *from =
                origin + offset_of(SIDE_ALONG_K, sizes.side_leading, row, OCTET_ELEMENTS * octet / SIDE_BLOCK_LENGTH);
            if (pass == 1) {
                if (unit >= SIDE_PLANE_OCTETS) continue;
#if HALVES
                UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++)
                    values[turn][i] = scaled(values[turn][i], scales[turn]);
#endif
                SIDE_WRITE_OCTET(__global, planes, plane_row, octet, values[turn]);
                continue;
            }
#if HALVES
            scales[turn] = row < rows ? side_scales_of(job, matrix)[tile * SIDE_TILE + row] : 0;
#endif
#if SIDE_BLOCK_LENGTH > 1
            UNROLL for (uint i = 0; i < 8; i++) values[turn][i] = 0;
            if (row < rows && 8 * octet < depth) {
                UNROLL for (uint i = 0; i < 8; i++) values[turn][i] = side_value_at(from, 8 * octet + i);
            }
#else
            if (vectors && row < rows) {
                UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i += SIDE_OCTET_RUN)
                    READ_RUN(__global, side_Stored, values[turn] + i, from + i, SIDE_OCTET_RUN);
            } else {
                UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) {
                    const bool is_inside = row < rows && OCTET_ELEMENTS * octet + i < depth;
                    values[turn][i] =
                        is_inside ? from[offset_of(SIDE_ALONG_K, sizes.side_leading, 0, i)] : (side_Stored)0;
                }
            }
#endif
        }
}
