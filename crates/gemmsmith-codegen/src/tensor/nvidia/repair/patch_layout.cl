// ---- The patches in which a warpgroup computes sums again by FMA, and how their operands lie in its scratch.

// A patch is 64 rows by up to 64 real columns. A work-item has 4 of its rows, and every eighth of its columns.
#define PATCHES_ACROSS DIVIDE_UP(COLUMNS, 64)
#define PATCH_OCTETS DIVIDE_UP(B_TILE / 8, PATCHES_ACROSS)
#define PATCH_DEPTH (16 / COMPONENTS)
#define PATCH_LOADS (64 * PATCH_DEPTH / 128)

// The values of k lie over the pieces of the scratch: 64 of A's for each, and then 64 of B's. The swizzle spreads an
// operand that arrives along k over the banks, and keeps runs of four together.
INLINE __local Accumulator *patch_at(__local uchar *scratch, uint p, uint index) {
    const uint in_piece = PATCH_DEPTH / 8;
    return (__local Accumulator *)(scratch + p / in_piece * PIECE_STRIDE) + (p % in_piece * 128 + (index ^ p % 8 * 4));
}

// The (row, p) of a work-item's load. Neighbours run along the contiguous side.
INLINE uint2 patch_place(bool along_k, uint item, uint load) {
    return along_k ? pair(item / PATCH_DEPTH + 128 / PATCH_DEPTH * load, item % PATCH_DEPTH)
                   : pair(item % 64, item / 64 + 2 * load);
}
