// ---- A group holds a diagonal block of A in local memory, and passes strips of B's columns by it.

// Steps may wrap round, to go backwards.
typedef struct { ulong start, down, across, is_conjugated; } Place;

typedef struct {
    Place a, b, c;
    ulong alpha, alpha_imaginary, beta, beta_imaginary;  // as bits
    ulong rows, columns, sharers, is_unit, is_hermitian;
} Job;

#define ARGUMENTS const __global Stored *a, const __global Stored *b, __global Stored *c, Job job
#define FACTOR(name) complex_of(REAL_FROM_BITS(job.name), REAL_FROM_BITS(job.name##_imaginary))
#define ONE complex_of((Real)1, 0)

// On a GPU, an odd pitch puts the elements of a column in different banks.
#define PITCH (STRIP + (GROUP > 1))
#define STRIP_AT(row, column) ((row) * PITCH + (column))
#define BLOCK_AT(row, column) ((column) * BLOCK + (row))

// A team is the work-items that cover a strip's width between them.
#define TEAM (STRIP / LANES)
#define EACH_ROW UNROLL for (uint i = 0; i < ROWS; i++)
#define EACH_LANE UNROLL for (uint lane = 0; lane < LANES; lane++)

// Deals the elements of a matrix out to the group, so that neighbours in memory go to neighbouring work-items.
#define EACH_ELEMENT(place, height, width, body) do { \
    if ((place).across == 1) { \
        for (uint at = get_local_id(0); at < (height) * (width); at += GROUP) { const uint row = at / (width), column = at % (width); body; } \
    } else { \
        for (uint at = get_local_id(0); at < (height) * (width); at += GROUP) { const uint row = at % (height), column = at / (height); body; } \
    } \
} while (0)

INLINE ulong offset_in(Place place, ulong row, ulong column) { return place.start + row * place.down + column * place.across; }

INLINE Place moved(Place place, ulong rows, ulong columns) {
    place.start = offset_in(place, rows, columns);
    return place;
}

INLINE Sum read_at(const __global Stored *memory, Place place, uint row, uint column) {
    return conjugate_if(place.is_conjugated, widen(memory[offset_in(place, row, column)]));
}

// A group's part of the work: one block, and a range of columns.
typedef struct { ulong first_row, first_column, end_column; uint rows; } Share;

INLINE Share share_of_group(Job job) {
    const ulong first_row = get_group_id(0) / job.sharers * BLOCK, sharer = get_group_id(0) % job.sharers;
    const ulong strips = DIVIDE_UP(job.columns, STRIP);
    const ulong first = strips * sharer / job.sharers * STRIP, end = strips * (sharer + 1) / job.sharers * STRIP;
    const Share share = {first_row, first, LESSER(end, job.columns), (uint)LESSER(job.rows - first_row, BLOCK)};
    return share;
}

// Only the lower triangle is read. Past its last row, the block is the identity.
INLINE void load_element(__local Sum *block, const __global Stored *a, Place place, Job job, uint rows, uint row, uint column) {
    if (row < column) return;
    const bool is_stored = row < rows && !(row == column && job.is_unit);
    const Sum value = is_stored ? read_at(a, place, row, column) : row == column ? ONE : ZERO;
#if COMPONENTS == 2
    block[BLOCK_AT(row, column)] = row == column && job.is_hermitian ? complex_of(value.x, 0) : value;
#else
    block[BLOCK_AT(row, column)] = value;
#endif
    if (SYMMETRIC && row > column) block[BLOCK_AT(column, row)] = conjugate_if(job.is_hermitian, value);
}

INLINE void load_block(__local Sum *block, const __global Stored *a, Job job, Share share) {
    const Place place = moved(job.a, share.first_row, share.first_row);
    EACH_ELEMENT(place, BLOCK, BLOCK, load_element(block, a, place, job, share.rows, row, column));
}

// What lies outside B is zero.
INLINE void load_strip(__local Sum *strip, const __global Stored *b, Place place, uint rows, uint columns) {
    EACH_ELEMENT(place, BLOCK, STRIP, strip[STRIP_AT(row, column)] = row < rows && column < columns ? read_at(b, place, row, column) : ZERO);
}

INLINE void store_element(__global Stored *to, Sum value, Sum beta) {
    *to = narrow(equals(beta, 0) ? value : value + times(beta, widen(*to)));
}

INLINE void store_strip(__global Stored *c, Place place, const __local Sum *strip, uint rows, uint columns, Sum beta) {
    EACH_ELEMENT(place, BLOCK, STRIP, if (row < rows && column < columns) store_element(c + offset_in(place, row, column), strip[STRIP_AT(row, column)], beta));
}

// The products of ROWS rows of the block, from `first` on, with a work-item's columns of the strip, over `depth` terms.
INLINE void sum_rows(Sum sums[ROWS][LANES], const __local Sum *block, const __local Sum *columns, uint first, uint depth) {
    EACH_ROW EACH_LANE sums[i][lane] = ZERO;
    for (uint p = 0; p < depth; p++)
        EACH_ROW EACH_LANE sums[i][lane] = multiply_add(block[BLOCK_AT(first + i, p)], columns[STRIP_AT(p, lane)], sums[i][lane]);
}
