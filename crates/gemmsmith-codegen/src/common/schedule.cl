// ---- The problem, C[row, column] = sum over p of A[row, p] * B[column, p], and which group takes which part of it.

typedef struct { ulong a, b, c, workspace, alpha, beta; } Call;  // offsets, and the bits of the two factors
typedef struct { Index SIZE_FIELDS; } Sizes;

typedef struct {
    const __global Stored *a, *b;
    __global Stored *c;
    __global uchar *workspace;
    const __global Call *list;
    Call call;
    Sizes sizes;
} Job;

#define KERNEL(items) __kernel __attribute__((reqd_work_group_size(items, 1, 1)))
#define ARGUMENTS const __global Stored *restrict a, const __global Stored *restrict b, __global Stored *c, \
                  __global uchar *workspace, const __global Call *list, Call call, Sizes sizes
#define JOB {a, b, c, workspace + call.workspace, list, call, SIZES}

// One product of the batch.
typedef struct {
    const __global Stored *a_matrix, *b_matrix;
    __global Stored *c_matrix;
    Real alpha, beta;
    Index k;  // 0 if A and B must not be read
} Problem;

// The factor that makes a sum of no products vanish. Only adding -0 leaves every beta * C as it is, -0 included.
INLINE Real vanishing_alpha(Real beta) { return beta == 0 ? 0.0f : -0.0f; }

INLINE Problem problem_of(Job job, Index batch) {
    const Call call = LISTED ? job.list[batch] : job.call;
    const Real alpha = REAL_FROM_BITS(call.alpha), beta = REAL_FROM_BITS(call.beta);
    const Index k = alpha == 0 ? 0 : job.sizes.k;
    const Problem problem = {
        job.a + call.a + batch * job.sizes.a_stride,
        job.b + call.b + batch * job.sizes.b_stride,
        job.c + call.c + batch * job.sizes.c_stride,
        k == 0 ? vanishing_alpha(beta) : alpha, beta, k,
    };
    return problem;
}

#ifndef A_BLOCK
#define A_BLOCK(sizes) A_TILE
#define B_BLOCK(sizes) B_TILE
#endif

typedef struct {
    Index batch;
    Index a_index, b_index;  // counted in tiles
    Index a_first, b_first;  // the first row and column
    uint a_count, b_count;   // the rows and columns that exist
} Tile;

// Tiles go down bands of C, so that those in flight share operands in the cache.
INLINE Tile locate(Sizes sizes, Index number) {
    const Index per_matrix = sizes.a_tiles * sizes.b_tiles, per_band = sizes.a_tiles * sizes.band;
    const Index within_matrix = number % per_matrix, within_band = within_matrix % per_band;
    const Index band_start = within_matrix / per_band * sizes.band, width = min(sizes.band, sizes.b_tiles - band_start);
    Tile tile;
    tile.batch = number / per_matrix;
    tile.a_index = within_band / width;
    tile.b_index = band_start + within_band % width;
    tile.a_first = tile.a_index * A_BLOCK(sizes);
    tile.b_first = tile.b_index * B_BLOCK(sizes);
    tile.a_count = min(sizes.a_rows - tile.a_first, (Index)A_BLOCK(sizes));
    tile.b_count = min(sizes.b_rows - tile.b_first, (Index)B_BLOCK(sizes));
    return tile;
}

// A group's part of the work, when there is one group for each slice of each tile.
typedef struct { Index tile, slice, first_step, steps; } Share;

INLINE Share share_of_group(Sizes sizes) {
    const Index group = get_group_id(0), slice = group / sizes.tile_count;
    const Index least = sizes.steps / sizes.slices, longer = sizes.steps % sizes.slices;
    const Share share = {group % sizes.tile_count, slice, slice * least + min(slice, longer), least + (slice < longer)};
    return share;
}

INLINE Index offset_of(bool along_k, Index leading, Index row, Index p) {
    return along_k ? row * leading + p : p * leading + row;
}
