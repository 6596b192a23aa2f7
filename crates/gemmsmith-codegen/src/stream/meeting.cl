// ---- The meeting of the warps' sums, in the memory that held the stages.

#define SHARE_SUMS (B_TILE * SUM_PITCH)
#define STORED_RUN (C_TRANSPOSED ? 1 : 4)

INLINE void hand_in(__local float *meeting, float sums[ROW_ATOMS][COLUMN_ATOMS][4], ThreadCoords coords) {
#if SCALES_SUMS
    join_slots(sums);
#endif
    EACH_SUM (i, j, r) {
        const uint row = coords.row + 16 * i + r / 2 * 8 + coords.lane / 4;
        const uint column = 8 * j + coords.lane % 4 * 2 + r % 2;
        if (column < B_TILE) meeting[coords.depth_warp * SHARE_SUMS + column * SUM_PITCH + row] = sums[i][j][r];
    }
}

INLINE void deliver_totals(const __local float *meeting, Job job, Tile tile, Work work, uint item) {
    const Output output = output_of(job, tile);
    ROLLED for (uint at = item * STORED_RUN; at < TILE_ELEMENTS; at += GROUP * STORED_RUN) {
        const uint line = at / TILE_LENGTH(C_TRANSPOSED);
        const uint along = at % TILE_LENGTH(C_TRANSPOSED);
        const __local float *first = meeting + (C_TRANSPOSED ? along * SUM_PITCH + line : line * SUM_PITCH + along);
        float totals[STORED_RUN] = {0};
        float parts[STORED_RUN];
        UNROLL for (uint part = 0; part < DEPTH_WARPS; part++) {
            READ_RUN(__local, float, parts, first + part * SHARE_SUMS, STORED_RUN);
            UNROLL for (uint i = 0; i < STORED_RUN; i++) totals[i] += parts[i];
        }
#if SCALES_SUMS
        UNROLL for (uint i = 0; i < STORED_RUN; i++)
            totals[i] =
                repaired(totals[i], job, tile, work, C_TRANSPOSED ? line : along + i, C_TRANSPOSED ? along : line);
#endif
#define PLACE(i) pair(line, along)
        const bool whole =
            exists_whole(output, line, along, STORED_RUN) && IS_ALIGNED(output.origin, output.leading, STORED_RUN);
        if (IS_SPLIT(job.sizes)) STORE_PARTIALS(slot_of_work(job, work), totals, STORED_RUN, STORED_RUN, PLACE);
        else FINISH(output, totals, STORED_RUN, STORED_RUN, PLACE, whole);
    }
}
