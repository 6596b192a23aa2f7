// ---- A group takes strips of B's columns, and passes blocks of A by them in local memory.

// Steps may wrap round, to go backwards.
typedef struct {
    ulong start, down, across, stride, is_conjugated;
} Place;

typedef struct {
    Place a, b, c;
    ulong alpha, alpha_imaginary, beta, beta_imaginary;  // as bits
    ulong rows, columns, sharers;
    ulong matrix_groups;  // the groups that work on one matrix of the batch
    ulong is_unit, is_hermitian, has_pointers;
} Job;

// Left alone, NVIDIA's compiler takes so many registers that one group fills a compute unit.
#if COMPUTE_CAPABILITY
#define BLOCK_KERNEL CAPPED_KERNEL(GROUP, RESIDENT_GROUPS)
#else
#define BLOCK_KERNEL KERNEL(GROUP)
#endif
// A routine on 16-bit values keeps its results as whole sums until its last step.
#if B_HOLDS_SUMS
#define StoredB Accumulator
#define widen_b unchanged
#else
#define StoredB Stored
#define widen_b widen
#endif
#if C_HOLDS_SUMS
#define StoredC Accumulator
#define widen_c unchanged
#define narrow_c unchanged
#else
#define StoredC Stored
#define widen_c widen
#define narrow_c narrow
#endif

#define ARGUMENTS const __global Stored *a, const __global StoredB *b, __global StoredC *c, Job job
#define FACTOR(name) complex_of(REAL_FROM_BITS(job.name), REAL_FROM_BITS(job.name##_imaginary))
#define ONE complex_of((Real)1, 0)

// On a GPU, padding spreads the elements of a strip's column, and of a block's row, over the banks.
#define BLOCK_PITCH (BLOCK + (GROUP > 1 ? ROWS : 0))
#define PITCH (STRIP + (GROUP > 1))
#define STRIP_AT(row, column) ((row) * PITCH + (column))
#define BLOCK_AT(row, column) ((column) * BLOCK_PITCH + (row))

// Whether a group goes through several blocks of rows.
#define HAS_PANELS (PANEL > BLOCK && !SYMMETRIC)
#define LOCAL_ARRAYS \
    SHARED Accumulator block[BLOCK * BLOCK_PITCH] __attribute__((aligned(16))); \
    SHARED Accumulator strip[BLOCK * PITCH]; \
    SHARED Accumulator results[BLOCK * PITCH]

// A team is the work-items that cover a strip's width between them.
#define TEAM (STRIP / LANES)
#define OWN_COLUMN (get_local_id(0) % TEAM * LANES)
#define EACH_TURN_OF_TEAM(first, rows) \
    for (uint first = get_local_id(0) / TEAM * ROWS; first < (rows); first += GROUP / TEAM * ROWS)
#define EACH_ROW(i) UNROLL for (uint i = 0; i < ROWS; i++)
#define EACH_LANE(lane) UNROLL for (uint lane = 0; lane < LANES; lane++)

// Deals the elements of a matrix out to the group, so that neighbours in memory go to neighbouring work-items. A GPU
// has several turns' loads in flight. A CPU takes a line at a time, in vectors unless that would scatter them.
#if GROUP > 1
#define ABREAST(length) LESSER(length, GROUP)
#define EACH_IN_LINES(line, lines, along, length, manner, body) \
    for (uint along = get_local_id(0) % ABREAST(length); along < (length); along += GROUP) \
        UNROLL_BY_16 for (uint turn = 0; turn < DIVIDE_UP(lines, GROUP / ABREAST(length)); turn++) { \
            const uint line = get_local_id(0) / ABREAST(length) + turn * (GROUP / ABREAST(length)); \
            if ((lines) * (length) >= GROUP || line < (lines)) { \
                body; \
            } \
        }
#else
#define EACH_IN_LINES(line, lines, along, length, manner, body) \
    for (uint line = 0; line < (lines); line++) _Pragma(manner) for (uint along = 0; along < (length); along++) { \
            body; \
        }
#endif

#define EACH_ELEMENT(place, height, width, body) \
    do { \
        if ((place).across == 1) { \
            EACH_IN_LINES(row, height, column, width, "clang loop vectorize(assume_safety)", body) \
        } else { \
            EACH_IN_LINES(column, width, row, height, "clang loop vectorize(disable) unroll_count(8)", body) \
        } \
    } while (0)

INLINE ulong offset_in(Place place, ulong row, ulong column) {
    return place.start + row * place.down + column * place.across;
}

INLINE Place moved(Place place, ulong rows, ulong columns) {
    place.start = offset_in(place, rows, columns);
    return place;
}

INLINE Accumulator read_a(const __global Stored *a, Place place, uint row, uint column) {
    return conjugate_if(place.is_conjugated, widen(a[offset_in(place, row, column)]));
}

INLINE Accumulator read_b(const __global StoredB *b, Place place, uint row, uint column) {
    return conjugate_if(place.is_conjugated, widen_b(b[offset_in(place, row, column)]));
}

// Moves an argument to the group's own matrix of the batch. In a batch by pointers, it is an array of addresses. The matrix is
// still reached from the argument, so that CUDA's compiler knows that it lies in global memory.
#define TO_OWN_MATRIX(Type, argument) \
    do { \
        const uint matrix = (uint)get_group_id(0) / (uint)job.matrix_groups; \
        const size_t bytes = job.has_pointers ? ((const __global ulong *)argument)[matrix] - (size_t)argument \
                                              : matrix * job.argument.stride * sizeof *argument; \
        argument = (Type *)((const __global uchar *)argument + bytes); \
    } while (0)
#define TO_OWN_MATRICES \
    TO_OWN_MATRIX(const __global Stored, a); \
    TO_OWN_MATRIX(const __global StoredB, b); \
    TO_OWN_MATRIX(__global StoredC, c)

// A group's columns.
typedef struct {
    ulong first, end;
} Share;

INLINE Share share_of_group(Job job) {
    const ulong sharer = (uint)get_group_id(0) % (uint)job.sharers;
    const ulong strips = DIVIDE_UP(job.columns, STRIP);
    const ulong first = strips * sharer / job.sharers * STRIP;
    const ulong end = strips * (sharer + 1) / job.sharers * STRIP;
    const Share share = {first, LESSER(end, job.columns)};
    return share;
}

// The part of B and of C that is at hand: a strip's columns, and the rows of one block.
typedef struct {
    ulong first_row, first_column;
    uint rows, columns;
} Piece;

INLINE Piece piece_at(Job job, Share share, ulong first_row, ulong first_column) {
    const Piece piece = {first_row, first_column, (uint)LESSER(job.rows - first_row, BLOCK),
                         (uint)LESSER(share.end - first_column, STRIP)};
    return piece;
}

// Only the lower triangle is read. Past its last row, the block is the identity.
INLINE Accumulator element_of_block(const __global Stored *a, Place place, Job job, uint rows, uint row, uint column) {
    const uint stored_row = SYMMETRIC ? max(row, column) : row;
    const uint stored_column = SYMMETRIC ? min(row, column) : column;
    const __global Stored *from = a + offset_in(place, stored_row, stored_column);
    const bool is_stored = (stored_row < rows) & (stored_row >= stored_column + (uint)job.is_unit);
    const Accumulator stored = is_stored ? widen(*from) : row == column ? ONE : ZERO;
    const Accumulator value = conjugate_if(place.is_conjugated != (job.is_hermitian & (row < column)), stored);
#if COMPONENTS == 2
    if (row == column && job.is_hermitian) return complex_of(value.x, 0);
#endif
    return value;
}

INLINE void load_diagonal_block(__local Accumulator *block, const __global Stored *a, Job job, Piece piece) {
    const Place place = moved(job.a, piece.first_row, piece.first_row);
    EACH_ELEMENT(place, BLOCK, BLOCK,
                 block[BLOCK_AT(row, column)] = element_of_block(a, place, job, piece.rows, row, column));
}

// What lies outside B is zero.
INLINE void load_strip(__local Accumulator *strip, const __global StoredB *b, Job job, Piece piece) {
    const Place place = moved(job.b, piece.first_row, piece.first_column);
    if (piece.rows == BLOCK && piece.columns == STRIP)
        EACH_ELEMENT(place, BLOCK, STRIP, strip[STRIP_AT(row, column)] = read_b(b, place, row, column));
    else
        EACH_ELEMENT(place, BLOCK, STRIP,
                     strip[STRIP_AT(row, column)] =
                         row < piece.rows && column < piece.columns ? read_b(b, place, row, column) : ZERO);
}

INLINE void store_element(__global StoredC *to, Accumulator value, Accumulator beta) {
    *to = narrow_c(equals(beta, 0) ? value : value + times(beta, widen_c(*to)));
}

INLINE void store_strip(__global StoredC *c, Job job, Piece piece, const __local Accumulator *strip, Accumulator beta) {
    const Place place = moved(job.c, piece.first_row, piece.first_column);
#define STORE_AT(factor) store_element(c + offset_in(place, row, column), strip[STRIP_AT(row, column)], factor)
    if (piece.rows == BLOCK && piece.columns == STRIP && equals(beta, 0))
        EACH_ELEMENT(place, BLOCK, STRIP, STORE_AT(ZERO));
    else EACH_ELEMENT(place, BLOCK, STRIP, if (row < piece.rows && column < piece.columns) STORE_AT(beta));
}

// The products of ROWS rows of the block, from `first` on, with a work-item's columns of the strip, over `depth` terms.
INLINE void sum_rows(Accumulator sums[ROWS][LANES], const __local Accumulator *block,
                     const __local Accumulator *columns, uint first, uint depth) {
    EACH_ROW (i)
        EACH_LANE (lane) sums[i][lane] = ZERO;
    for (uint p = 0; p < depth; p++)
        EACH_ROW (i)
            EACH_LANE (lane)
                sums[i][lane] = multiply_add(block[BLOCK_AT(first + i, p)], columns[STRIP_AT(p, lane)], sums[i][lane]);
}

// Sets `results` to the products of the blocks to the left of a piece's diagonal one with the rows of B above it.
INLINE void sum_earlier_blocks(__local Accumulator *results, __local Accumulator *block, __local Accumulator *strip,
                               const __global Stored *a, const __global StoredB *b, Job job, Piece piece) {
    for (Piece above = {0, piece.first_column, BLOCK, piece.columns}; above.first_row < piece.first_row;
         above.first_row += BLOCK) {
        const Place place = moved(job.a, piece.first_row, above.first_row);
        EACH_ELEMENT(place, BLOCK, BLOCK,
                     block[BLOCK_AT(row, column)] = row < piece.rows ? read_a(a, place, row, column) : ZERO);
        load_strip(strip, b, job, above);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_TURN_OF_TEAM (first, piece.rows) {
            Accumulator sums[ROWS][LANES];
            sum_rows(sums, block, strip + OWN_COLUMN, first, BLOCK);
            __local Accumulator *own = results + STRIP_AT(first, OWN_COLUMN);
            EACH_ROW (i)
                EACH_LANE (lane)
                    own[STRIP_AT(i, lane)] =
                        above.first_row == 0 ? sums[i][lane] : own[STRIP_AT(i, lane)] + sums[i][lane];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Brings a piece and its diagonal block to local memory. If it `follows` other blocks, `results` gets their share.
INLINE void open_piece(__local Accumulator *results, __local Accumulator *block, __local Accumulator *strip,
                       const __global Stored *a, const __global StoredB *b, Job job, Share share, Piece piece,
                       bool follows) {
    if (follows) sum_earlier_blocks(results, block, strip, a, b, job, piece);
    if (piece.first_column == share.first || (HAS_PANELS && job.rows > BLOCK))
        load_diagonal_block(block, a, job, piece);
    load_strip(strip, b, job, piece);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
