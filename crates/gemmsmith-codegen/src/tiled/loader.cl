// ---- Where a group finds its tile of one operand, and how a work-item reads the local one, laid out as [p][row].

INLINE Index side_leading_of(Job job) {
#if SIDE_PREPARED
    return SIDE_NORMAL_FORM ? SIDE_TILE : job.sizes.side_copy_leading;
#else
    return job.sizes.side_leading;
#endif
}

INLINE const __global side_Stored *side_origin(Job job, Problem problem, Tile tile) {
    const Index offset = SIDE_NORMAL_FORM ? tile.side_first * job.sizes.k
                                          : offset_of(SIDE_ALONG_K, side_leading_of(job), tile.side_first, 0);
#if SIDE_PREPARED
    return (const __global side_Stored *)(job.workspace + job.sizes.side_copy) +
           min(tile.batch, job.sizes.side_matrices - 1) * job.sizes.side_copy_elements + offset;
#else
    return problem.side_matrix + offset;
#endif
}

// The row of the tile that is element `i` of a lane's micro tile.
INLINE uint side_row(uint lane, uint i) {
    return SIDE_INTERLEAVED_MICRO ? lane * SIDE_RUN + (i / SIDE_RUN * SIDE_LANES * SIDE_RUN + i % SIDE_RUN)
                                  : lane * SIDE_MICRO + i;
}

INLINE void side_read(Accumulator *values, const __local Accumulator *tile, uint lane, uint p) {
    tile += side_row(lane, 0);
    UNROLL for (uint i = 0; i < SIDE_MICRO; i += SIDE_RUN)
        READ_RUN(__local, Accumulator, values + i, tile + (p * SIDE_PITCH + side_row(0, i)), SIDE_RUN);
}
