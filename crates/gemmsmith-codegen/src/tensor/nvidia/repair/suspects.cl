// ---- The repair of sums that the matrix units cannot be trusted with. Whether a sum is repaired, and what it becomes,
// depend on its own row and column alone. All other sums keep their bits.

// The parts of Inf and NaN mean nothing, and near overflow the units round in their own way. So they do near underflow,
// which lifted and scaled values never reach.
#define LEAST_HUGE 0x1p126f
INLINE bool is_suspect(Real part) {
    return !(fabs(part) < LEAST_HUGE) | (TF32 & (part != 0) & (fabs(part) < 0x1p-100f));
}
INLINE bool is_finite(Real value) { return fabs(value) < INFINITY; }

// Stands in a sum's place until it is repaired. No trusted sum has this value.
#define PENDING 0x1p127f

#define EACH_SUM(block, i) \
    UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) \
        UNROLL for (uint i = 0; i < BLOCK_SUMS; i++)

// A warpgroup has no local memory of its own, so it borrows its rows of its last stage: eight pieces of 1 KiB.
#define PIECE_STRIDE (A_PACKED ? 16 * A_TILE : 1024)
#define BORROWED_ROW_BYTES (A_PACKED ? 16 : 128)

typedef struct {
    Index start, end;  // along k
    __local uchar *scratch;
    ThreadCoords coords;
    uint warpgroup;
    uint item;  // within the warpgroup
} Repair;

INLINE bool has_suspect(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    bool any = false;
    EACH_SUM (block, i) any |= is_suspect(sums[block][i]);
    return any;
}

// The two parts of a complex sum are repaired together.
INLINE void mark_pending(Real sums[ROW_BLOCKS][BLOCK_SUMS], bool marks_all) {
    EACH_SUM (block, i) {
        const Real other_part = sums[block][COMPONENTS == 2 ? i ^ 1 : i];
        if (marks_all | is_suspect(sums[block][i]) | is_suspect(other_part)) sums[block][i] = PENDING;
    }
}

// The search for Inf and NaN goes along k in windows of 32 chunks, each of eight real values.
#define CHUNK_DEPTH (8 / COMPONENTS)
#define WINDOW_DEPTH (32 * CHUNK_DEPTH)
// The loads that a lane has in flight.
#define SEARCH_LOADS (32 / COMPONENTS)

#if COMPONENTS == 2
INLINE bool is_all_finite(Accumulator value) { return is_finite(value.x) & is_finite(value.y); }
#else
#define is_all_finite is_finite
#endif
