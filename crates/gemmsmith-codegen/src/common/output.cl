// ---- The epilogue. A place in a tile of C is a line, and a distance along that contiguous line.

#define ALONG(is_transposed, row, column) ((is_transposed) ? (column) : (row))
#define LINE(is_transposed, row, column) ((is_transposed) ? (row) : (column))
#define TILE_LENGTH(is_transposed) ALONG(is_transposed, A_TILE, B_TILE)
#define TILE_ELEMENTS (A_TILE * B_TILE)

#ifndef ACTIVATE
#define ACTIVATE(activation, values, count)
#endif

#if !IS_MODULAR
#define REDUCE(plane, values, count)
#endif

// Past every diagonal of a tile.
#define LAST_DIAGONAL 0x7fffffff

typedef struct {
    __global c_Stored *origin;  // in D
    const __global c_Stored *old, *bias;  // in C, and in the bias
    Index leading, old_leading;
    uint length, lines;
    int first_diagonal, last_diagonal;  // the range of `along - line` within the triangle
    Accumulator alpha, beta;
    uint bias_kind, activation;
    bool is_transposed;  // whether the lines are rows of the kernels' C
    bool is_full;  // set where every element is known to exist, so that the tests of bounds compile to nothing
    const __global float *a_scales, *b_scales;  // those of the tile's first row, and of its first column
    uint batch;
} Output;

// The (line, along) of a row and a column.
INLINE uint2 place_in_c(bool is_transposed, uint row, uint column) {
    return pair(LINE(is_transposed, row, column), ALONG(is_transposed, row, column));
}

// The (line, along) of an element of a tile that is laid out as C is.
INLINE uint2 place_in_order(bool is_transposed, uint at) {
    return is_transposed ? pair(at / B_TILE, at % B_TILE) : pair(at / A_TILE, at % A_TILE);
}

// A batch that shares an operand shares its scales.
#define SCALES_OF_TILE(side) \
    (job.side##_scales + \
     (LISTED || job.sizes.has_pointers || job.sizes.side##_stride != 0 ? tile.batch : 0) * \
         (SCALED_BY_ROWS ? job.sizes.side##_rows : 1) + \
     (SCALED_BY_ROWS ? tile.side##_first : 0))

INLINE Output output_of(Job job, Tile tile) {
    const Problem problem = problem_of(job, tile.batch);
    const bool is_transposed = job.sizes.c_transposed;
    const Index line = LINE(is_transposed, tile.a_first, tile.b_first);
    const Index along = ALONG(is_transposed, tile.a_first, tile.b_first);
    const Index leading = OF_D(job.sizes.d_leading, job.sizes.c_leading);
    const Index old_leading = job.sizes.c_leading;
    const int diagonal = (int)(line - along);
    // A C that gains nothing is not written, so that even its NaNs keep their bits.
    const bool stays = !job.sizes.has_epilogue && problem.k == 0 && equals(problem.beta, 1);
    const Output output = {
        problem.d_matrix + (line * leading + along),
        problem.c_matrix + (line * old_leading + along),
        job.bias + (job.sizes.bias == BIAS_ALONG_LINES ? along : line),
        leading,
        old_leading,
        ALONG(is_transposed, tile.a_count, tile.b_count),
        stays ? 0 : LINE(is_transposed, tile.a_count, tile.b_count),
        job.sizes.triangle == LOWER ? diagonal : ~LAST_DIAGONAL,
        job.sizes.triangle == UPPER ? diagonal : LAST_DIAGONAL,
        IS_MODULAR ? complex_of((Real)1, 0) : problem.alpha,
        problem.beta,
        (uint)job.sizes.bias,
        (uint)job.sizes.activation,
        is_transposed,
        false,
        A_SCALED ? SCALES_OF_TILE(a) : job.a_scales,
        B_SCALED ? SCALES_OF_TILE(b) : job.b_scales,
        (uint)tile.batch,
    };
    return output;
}

// Where the mirror image of a tile of the lower triangle belongs. It leaves the diagonal to the tile itself.
INLINE Output mirrored_output_of(Job job, Tile tile) {
    job.sizes.c_transposed = !job.sizes.c_transposed;
    job.sizes.triangle = UPPER;
    Output output = output_of(job, tile);
    output.last_diagonal--;
    return output;
}

INLINE bool exists(Output output, uint line, uint along) {
    if (output.is_full) return true;
    const int diagonal = (int)along - (int)line;
    return (line < output.lines) & (along < output.length) & (diagonal >= output.first_diagonal) &
           (diagonal <= output.last_diagonal);
}

// Whether a run along a line has no element that is missing.
INLINE bool exists_whole(Output output, uint line, uint along, uint width) {
    return exists(output, line, along + width - 1) && (int)along - (int)line >= output.first_diagonal;
}

INLINE bool crosses_diagonal(Output output) {
    return 1 - (int)output.lines < output.first_diagonal || (int)output.length - 1 > output.last_diagonal;
}

// Whether the tile can be written with no bounds, in vectors of this width.
INLINE bool is_whole(Output output, uint width) {
    return output.length * output.lines == TILE_ELEMENTS && !crosses_diagonal(output) &&
           IS_ALIGNED(output.origin, output.leading, width);
}

// A general program has the code of every activation. To unroll the long ones over a whole tile would double the time to
// compile, so such tiles go through the loop that stores the tiles at the edges.
INLINE bool needs_rolled_epilogue(Output output) { return IS_GENERAL && output.activation > RELU; }

// Tells the compiler what is known of a whole tile that does not need that loop.
INLINE Output as_whole(Output output) {
    output.is_full = true;
    if (IS_GENERAL) output.activation = output.activation == RELU ? RELU : 0;
    return output;
}

// Only the load is guarded. Arithmetic under the guard would make each load wait for the one before it.
INLINE Accumulator old_c(Output output, uint line, uint along) {
    const c_Stored old = exists(output, line, along) ? output.old[line * output.old_leading + along] : c_narrow(ZERO);
    return c_widen(old);
}

// The bias at one of `count` places. It does not ask whether the element exists, so that the sums of a row or a column share
// one load.
INLINE Accumulator bias_at(Output output, uint at, uint count) {
    return c_widen(output.bias[output.is_full ? at : min(at, count - 1)]);
}

#if A_SCALED || B_SCALED
// Each scale meets the sum by itself, since their product might leave the range of f32 where the result does not. The
// lesser goes first, so that it makes no difference which is the row's and which the column's.
INLINE Accumulator with_scales(Output output, uint line, uint along, Accumulator sum) {
    if (equals(output.alpha, 0)) return sum;
    const uint its_line = SCALED_BY_ROWS ? min(line, output.lines - 1) : 0;
    const uint its_along = SCALED_BY_ROWS ? min(along, output.length - 1) : 0;
    const float of_a = A_SCALED ? output.a_scales[output.is_transposed ? its_line : its_along] : 1;
    const float of_b = B_SCALED ? output.b_scales[output.is_transposed ? its_along : its_line] : 1;
    const bool a_is_first = !A_SCALED || !B_SCALED || of_a < of_b;
    return sum * (a_is_first ? of_a : of_b) * (a_is_first ? of_b : of_a);
}
#else
#define with_scales(output, line, along, sum) (sum)
#endif

INLINE Accumulator scaled_and_biased(Output output, uint bias_kind, uint line, uint along, Accumulator sum) {
    const Accumulator scaled = with_scales(output, line, along, sum);
    if (bias_kind == BIAS_ALONG_LINES) return times_plus(output.alpha, scaled, bias_at(output, along, output.length));
    if (bias_kind == BIAS_ACROSS_LINES) return times_plus(output.alpha, scaled, bias_at(output, line, output.lines));
    return times(output.alpha, scaled);
}

INLINE void write_run(Output output, uint line, uint along, const Accumulator *values, uint width, bool whole) {
    __global c_Stored *to = output.origin + (line * output.leading + along);
    c_Stored run[4];
    UNROLL for (uint i = 0; i < 4; i++) run[i] = c_narrow(i < width ? values[i] : ZERO);
    if (whole) {
        WRITE_RUN(__global, c_Stored, to, run, width);
    } else {
        UNROLL for (uint i = 0; i < 4; i++)
            if (i < width && exists(output, line, along + i)) to[i] = run[i];
    }
}

// Every whole sum goes through this: D = activate(alpha * scales * sum + bias + beta * C). `count` sums lie in runs of
// `width`, and the run that starts at sums[i] belongs at place(i), a (line, along). Every addition is an explicit fma,
// which leaves the compiler nothing to fuse in one copy of this code and not in another.
#define PLACE_IN_RUN(place, i, width) place(i - i % (width)).x, place(i - i % (width)).y + i % (width)
#define SCALE_AND_BIAS(kind, output, sums, count, width, place) \
    UNROLL for (uint i = 0; i < (count); i++) \
    (sums)[i] = scaled_and_biased(output, kind, PLACE_IN_RUN(place, i, width), (sums)[i])
#define COMPLETE(output, sums, count, width, place) \
    do { \
        if ((output).bias_kind == BIAS_ALONG_LINES) { \
            SCALE_AND_BIAS(BIAS_ALONG_LINES, output, sums, count, width, place); \
        } else if ((output).bias_kind == BIAS_ACROSS_LINES) { \
            SCALE_AND_BIAS(BIAS_ACROSS_LINES, output, sums, count, width, place); \
        } else { \
            SCALE_AND_BIAS(0, output, sums, count, width, place); \
        } \
        if (!equals((output).beta, 0)) { \
            UNROLL for (uint i = 0; i < (count); i++) \
                (sums)[i] = times_plus((output).beta, old_c(output, PLACE_IN_RUN(place, i, width)), (sums)[i]); \
        } \
        ACTIVATE((output).activation, sums, count); \
        REDUCE((output).batch, sums, count); \
    } while (0)

// Completes sums, rounds them once and stores them. `whole` says that all the runs exist and are aligned. All loads
// come before any store, so that they overlap.
#define FINISH(output, sums, count, width, place, whole) \
    do { \
        COMPLETE(output, sums, count, width, place); \
        if (whole) { \
            UNROLL for (uint i = 0; i < (count); i += (width)) \
                write_run(output, place(i).x, place(i).y, (sums) + i, width, true); \
        } else { \
            UNROLL for (uint i = 0; i < (count); i += (width)) \
                write_run(output, place(i).x, place(i).y, (sums) + i, width, false); \
        } \
    } while (0)

// The same, for one sum.
INLINE void finish(Output output, uint line, uint along, Accumulator sum) {
#define ITS_PLACE(i) pair(line, along)
    FINISH(output, &sum, 1, 1, ITS_PLACE, false);
}
