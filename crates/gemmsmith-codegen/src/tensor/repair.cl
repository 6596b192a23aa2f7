// ---- The FMA path, for sums that the matrix units cannot be trusted with. A warpgroup computes its rows of the tile
// again, 64 at a time, as a tiled kernel would. It has no local memory of its own, so it borrows its rows of a stage.

// The parts of Inf and NaN mean nothing, and near overflow the units round in their own way. So they do near underflow,
// which lifted and scaled values never reach.
INLINE bool is_suspect_part(Real part) {
    return !(fabs(part) < 0x1p126f) | (TF32 & (part != 0) & (fabs(part) < 0x1p-100f));
}
#if COMPONENTS == 2
INLINE bool is_suspect(Sum sum) { return is_suspect_part(sum.x) | is_suspect_part(sum.y); }
#else
#define is_suspect is_suspect_part
#endif

// A patch is 64 rows by up to 64 real columns. A work-item has 4 of its rows, and every eighth of its columns.
#define PATCHES_ACROSS DIVIDE_UP(COLUMNS, 64)
#define PATCH_OCTETS DIVIDE_UP(B_TILE / 8, PATCHES_ACROSS)
#define PATCH_DEPTH (16 / COMPONENTS)
#define PATCH_LOADS (64 * PATCH_DEPTH / 128)

// The borrowed rows are eight pieces of 1 KiB, over which lie the values of k: 64 of A's for each, and then 64 of B's.
#define PIECE_STRIDE (A_PACKED ? 16 * A_TILE : 1024)
#define BORROWED_ROW_BYTES (A_PACKED ? 16 : 128)

// The swizzle spreads an operand that arrives along k over the banks, and keeps runs of four together.
INLINE __local Sum *patch_at(__local uchar *scratch, uint p, uint index) {
    const uint in_piece = PATCH_DEPTH / 8;
    return (__local Sum *)(scratch + p / in_piece * PIECE_STRIDE) + (p % in_piece * 128 + (index ^ p % 8 * 4));
}

// The (row, p) of a work-item's load. Neighbours run along the contiguous side.
INLINE uint2 patch_place(bool along_k, uint item, uint load) {
    return along_k ? pair(item / PATCH_DEPTH + 128 / PATCH_DEPTH * load, item % PATCH_DEPTH)
                   : pair(item % 64, item / 64 + 2 * load);
}

// A work-item keeps its place in the line, so that its loads share one test and one address.
#define FETCH_PATCH(held, side, along_k, block_length, first_row, rows, first_p, depth) \
    do { \
        const uint2 place = patch_place(along_k, item, 0); \
        const int rows_left = (rows) - (int)place.x, depth_left = (depth) - (int)place.y, \
                  apart = along_k ? 128 / PATCH_DEPTH : 2; \
        const int lines_left = (along_k ? depth_left : rows_left) > 0 ? (along_k ? rows_left : depth_left) : 0; \
        const Index leading = job.sizes.side##_leading; \
        const __global side##_Stored *from = \
            problem.side##_matrix + \
            offset_of(along_k, leading, (first_row) + place.x, ((first_p) + place.y) / (block_length)); \
        UNROLL for (int load = 0; load < PATCH_LOADS; load++, from += apart * (size_t)leading) \
            held[load] = load * apart < lines_left ? side##_value_at(from, (first_p) + place.y) : ZERO; \
    } while (0)

INLINE void stash_patches(__local uchar *scratch, const Sum *wide, const Sum *narrow, uint item) {
    UNROLL for (uint load = 0; load < PATCH_LOADS; load++) {
        const uint2 row = patch_place(A_ALONG_K, item, load), column = patch_place(B_ALONG_K, item, load);
        *patch_at(scratch, row.y, row.x) = wide[load];
        *patch_at(scratch, column.y, 64 + column.x % 8 * 8 + column.x / 8) = narrow[load];
    }
}

// Adding short stretches to the totals keeps a deep k as accurate as the FMA kernels that split it.
INLINE void add_stretch(Sum *totals, __local uchar *scratch, uint item) {
    Sum stretch[4 * PATCH_OCTETS] = {ZERO};
    UNROLL_BY_8 for (uint p = 0; p < PATCH_DEPTH; p++) {
        Sum left[4], right[8];
        READ_RUN(__local, Sum, left, patch_at(scratch, p, item % 16 * 4), 4);
        UNROLL for (uint i = 0; i < PATCH_OCTETS; i += 4)
            READ_RUN(__local, Sum, right + i, patch_at(scratch, p, 64 + item / 16 * 8 + i), 4);
        UNROLL for (uint i = 0; i < 4 * PATCH_OCTETS; i++)
            stretch[i] = multiply_add(left[i % 4], right[i / 4], stretch[i]);
    }
    UNROLL for (uint i = 0; i < 4 * PATCH_OCTETS; i++) totals[i] += stretch[i];
}

// What a warpgroup computes again, and where the sums go: to C, or to a slot if the tile is shared.
typedef struct {
    Index start, end;  // along k
    bool is_shared;
    Index slot;
} Repair;

// `corner` is the patch's first row and column in the tile.
INLINE void sum_patch(Sum *totals, Job job, Tile tile, Repair repair, uint2 corner, __local uchar *scratch,
                      uint warpgroup, uint item) {
    const Problem problem = problem_of(job, tile.batch);
    const int rows = (int)tile.a_count - (int)corner.x;
    const int columns = min((int)tile.b_count - (int)corner.y, 8 * PATCH_OCTETS);
    Sum wide[PATCH_LOADS] = {ZERO}, narrow[PATCH_LOADS] = {ZERO};
    // Each turn's loads are in flight during the arithmetic on those of the turn before.
    ROLLED for (Index p = repair.start; p < repair.end + PATCH_DEPTH; p += PATCH_DEPTH) {
        sync_warpgroup(warpgroup);
        stash_patches(scratch, wide, narrow, item);
        const int depth = min(repair.end - min(p, repair.end), (Index)PATCH_DEPTH);
        FETCH_PATCH(wide, a, A_ALONG_K, A_BLOCK_LENGTH, tile.a_first + corner.x, rows, p, depth);
        FETCH_PATCH(narrow, b, B_ALONG_K, B_BLOCK_LENGTH, tile.b_first + corner.y, columns, p, depth);
        sync_warpgroup(warpgroup);
        if (p > repair.start) add_stretch(totals, scratch, item);
    }
}

INLINE void repair_rows(Job job, Tile tile, Repair repair, __local uchar *stage, uint warpgroup, uint item) {
    const uint first_row = warpgroup * 64 * ROW_BLOCKS;
    ROLLED for (uint patch = 0; patch < ROW_BLOCKS * PATCHES_ACROSS; patch++) {
        const uint2 corner = pair(first_row + patch / PATCHES_ACROSS * 64, patch % PATCHES_ACROSS * 8 * PATCH_OCTETS);
        Sum totals[4 * PATCH_OCTETS] = {ZERO};
        if (corner.x < tile.a_count && corner.y < tile.b_count)
            sum_patch(totals, job, tile, repair, corner, stage + first_row * BORROWED_ROW_BYTES, warpgroup, item);

        // Moving the sums down one by one keeps them in registers, with one copy of the code that stores.
        const Output output = output_of(job, tile);
        ROLLED for (uint i = 0; i < 4 * PATCH_OCTETS; i++) {
            const uint row = corner.x + item % 16 * 4 + i % 4, column = corner.y + item / 16 + i / 4 * 8;
            if (column < B_TILE && repair.is_shared) slot_of(job, repair.slot)[index_in_slot(row, column)] = totals[0];
            else if (column < B_TILE) finish(output, LINE(row, column), ALONG(row, column), totals[0]);
            UNROLL for (uint j = 1; j < 4 * PATCH_OCTETS; j++) totals[j - 1] = totals[j];
        }
    }
}
