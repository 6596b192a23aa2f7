// ---- Sums of finite values that are still pending. A warpgroup computes them again by FMA, as a tiled kernel would, in
// the patches of its tile that have any.

INLINE void stash_patches(__local uchar *scratch, Sizes sizes, const Accumulator *wide, const Accumulator *narrow,
                          uint item) {
    UNROLL for (uint load = 0; load < PATCH_LOADS; load++) {
        const uint2 row = patch_place(sizes.a_along_k, item, load);
        const uint2 column = patch_place(sizes.b_along_k, item, load);
        *patch_at(scratch, row.y, row.x) = conjugate_if(sizes.a_conjugated, wide[load]);
        *patch_at(scratch, column.y, 64 + column.x % 8 * 8 + column.x / 8) =
            conjugate_if(sizes.b_conjugated, narrow[load]);
    }
}

// Adding short stretches to the totals keeps a deep k as accurate as the FMA kernels that split it. A kernel that is short
// of registers takes half of its columns at a time.
#define STRETCH_OCTETS (SPARE_REGISTERS >= 64 && HELD_COUNT <= 96 ? 8 : 4)
INLINE void add_stretch(Accumulator *totals, __local uchar *scratch, uint item) {
    UNROLL for (uint first = 0; first < PATCH_OCTETS; first += STRETCH_OCTETS) {
        const uint octets = LESSER(STRETCH_OCTETS, PATCH_OCTETS - first);
        Accumulator stretch[4 * STRETCH_OCTETS] = {ZERO};
        // Unrolled further, this needs so many registers that the compiler spills the sums, in the main loop too.
        UNROLL_BY_4 for (uint p = 0; p < PATCH_DEPTH; p++) {
            Accumulator left[4];
            Accumulator right[STRETCH_OCTETS];
            READ_RUN(__local, Accumulator, left, patch_at(scratch, p, item % 16 * 4), 4);
            UNROLL for (uint i = 0; i < STRETCH_OCTETS; i += 4)
                if (i < octets)
                    READ_RUN(__local, Accumulator, right + i, patch_at(scratch, p, 64 + item / 16 * 8 + first + i), 4);
            UNROLL for (uint i = 0; i < 4 * STRETCH_OCTETS; i++)
                if (i < 4 * octets) stretch[i] = multiply_add(left[i % 4], right[i / 4], stretch[i]);
        }
        UNROLL for (uint i = 0; i < 4 * STRETCH_OCTETS; i++)
            if (i < 4 * octets) totals[4 * first + i] += stretch[i];
    }
}

// `corner` is the patch's first row and column in the tile.
INLINE void sum_patch(Accumulator *totals, Job job, Tile tile, Repair repair, uint2 corner) {
    const uint item = repair.item;
    const Problem problem = problem_of(job, tile.batch);
    const int rows = (int)tile.a_count - (int)corner.x;
    const int columns = min((int)tile.b_count - (int)corner.y, 8 * PATCH_OCTETS);
    Accumulator wide[PATCH_LOADS] = {ZERO};
    Accumulator narrow[PATCH_LOADS] = {ZERO};
    // Each turn's loads are in flight during the arithmetic on those of the turn before.
    ROLLED for (Index p = repair.start; p < repair.end + PATCH_DEPTH; p += PATCH_DEPTH) {
        sync_warpgroup(repair.warpgroup);
        stash_patches(repair.scratch, job.sizes, wide, narrow, item);
        const int depth = min(repair.end - min(p, repair.end), (Index)PATCH_DEPTH);
        a_fetch_patch(wide, job, problem, tile.a_first + corner.x, rows, p, depth, item);
        b_fetch_patch(narrow, job, problem, tile.b_first + corner.y, columns, p, depth, item);
        sync_warpgroup(repair.warpgroup);
        if (p > repair.start) add_stretch(totals, repair.scratch, item);
    }
}

// Where sum `i` of a block lies: in which patch, and in which octet of that patch's columns.
INLINE uint patch_of(uint block, uint i) { return block * PATCHES_ACROSS + i / (4 * COMPONENTS) / PATCH_OCTETS; }
INLINE uint octet_in_patch(uint i) { return i / (4 * COMPONENTS) % PATCH_OCTETS; }

// The totals pass through the scratch, an octet of columns at a time, to the lanes whose pending sums they replace.
INLINE void replace_pending(Real sums[ROW_BLOCKS][BLOCK_SUMS], const Accumulator *totals, Repair repair, uint patch) {
    const ThreadCoords in_patch = {0, repair.coords.warp_row - repair.coords.group_row, repair.coords.lane};
    UNROLL for (uint octet = 0; octet < PATCH_OCTETS; octet++) {
        sync_warpgroup(repair.warpgroup);
        WRITE_RUN(__local, Accumulator, patch_at(repair.scratch, repair.item / 16, repair.item % 16 * 4),
                  totals + 4 * octet, 4);
        sync_warpgroup(repair.warpgroup);
        EACH_SUM (block, i) {
            if (octet_in_patch(i) != octet) continue;
            const uint real_column = i / 4 % COMPONENTS * 8 + in_patch.lane % 4 * 2 + i % 2;
            const __local Accumulator *total =
                patch_at(repair.scratch, real_column / COMPONENTS, row_of(in_patch, 0, i / 2 % 2));
            const Real part = ((const __local Real *)total)[real_column % COMPONENTS];
            if (patch_of(block, i) == patch && sums[block][i] == PENDING) sums[block][i] = part;
        }
    }
}

INLINE void sum_pending(Real sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, Repair repair) {
    uint pending_patches = 0;
    EACH_SUM (block, i)
        if (sums[block][i] == PENDING) pending_patches |= 1u << patch_of(block, i);
    ROLLED for (uint patch = 0; patch < ROW_BLOCKS * PATCHES_ACROSS; patch++) {
        const uint2 corner =
            pair(repair.coords.group_row + patch / PATCHES_ACROSS * 64, patch % PATCHES_ACROSS * 8 * PATCH_OCTETS);
        if (corner.x >= tile.a_count || corner.y >= tile.b_count) continue;
        if (!any_in_warpgroup(repair.warpgroup, pending_patches >> patch & 1)) continue;
        Accumulator totals[4 * PATCH_OCTETS] = {ZERO};
        sum_patch(totals, job, tile, repair, corner);
        replace_pending(sums, totals, repair, patch);
    }
}
