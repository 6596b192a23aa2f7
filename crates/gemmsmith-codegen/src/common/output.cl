// ---- The epilogue. A place in a tile of C is a line, and a distance along that contiguous line.

#define ALONG(row, column) (C_TRANSPOSED ? (column) : (row))
#define LINE(row, column) (C_TRANSPOSED ? (row) : (column))
#define TILE_LENGTH ALONG(A_TILE, B_TILE)
#define TILE_ELEMENTS (A_TILE * B_TILE)

typedef struct {
    __global Stored *origin;
    Index leading;
    uint length, lines;
    Real alpha, beta;
} Output;

INLINE Output output_of(Sizes sizes, Problem problem, Tile tile) {
    const Index offset = LINE(tile.a_first, tile.b_first) * sizes.c_leading + ALONG(tile.a_first, tile.b_first);
    // A C that gains nothing is not written, so that even its NaNs keep their bits.
    const uint lines = problem.k == 0 && problem.beta == 1 ? 0 : LINE(tile.a_count, tile.b_count);
    const Output output = {problem.c_matrix + offset, sizes.c_leading, ALONG(tile.a_count, tile.b_count), lines, problem.alpha, problem.beta};
    return output;
}

INLINE bool exists(Output output, uint line, uint along) { return line < output.lines && along < output.length; }

// Whether the tile can be written in vectors, with no bounds.
INLINE bool is_whole(Output output, uint width) {
    return output.length * output.lines == TILE_ELEMENTS && is_aligned(output.origin, output.leading, width);
}

// beta * C. Callers read all that they need before they write, so that the loads overlap.
INLINE Real scaled_c(Output output, uint line, uint along) {
    return exists(output, line, along) ? output.beta * widen(output.origin[line * output.leading + along]) : 0;
}

INLINE void write_run(Output output, uint line, uint along, const Real *values, uint width, bool whole) {
    __global Stored *to = output.origin + (line * output.leading + along);
    Stored run[4];
    UNROLL for (uint i = 0; i < 4; i++) run[i] = i < width ? narrow(values[i]) : 0;
    if (whole) {
        WRITE_RUN(__global, Stored, to, run, width);
    } else {
        UNROLL for (uint i = 0; i < 4; i++)
            if (i < width && exists(output, line, along + i)) to[i] = run[i];
    }
}

// Stores `count` sums that lie in runs of `width`; the run that starts at sums[i] goes to place(i), a (line, along).
#define STORE_SUMS(output, sums, count, width, place) do { \
    UNROLL for (uint i = 0; i < (count); i++) (sums)[i] *= (output).alpha; \
    if ((output).beta != 0) { \
        UNROLL for (uint i = 0; i < (count); i++) \
            (sums)[i] += scaled_c(output, place(i - i % (width)).x, place(i - i % (width)).y + i % (width)); \
    } \
    if (is_whole(output, width)) { \
        UNROLL for (uint i = 0; i < (count); i += (width)) write_run(output, place(i).x, place(i).y, (sums) + i, width, true); \
    } else { \
        UNROLL for (uint i = 0; i < (count); i += (width)) write_run(output, place(i).x, place(i).y, (sums) + i, width, false); \
    } \
} while (0)

INLINE void store_sum(Output output, uint line, uint along, Real sum) {
    Real value = output.alpha * sum;
    if (output.beta != 0) value += scaled_c(output, line, along);
    write_run(output, line, along, &value, 1, false);
}
