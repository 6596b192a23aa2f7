// ---- Undoes the scales of TF32 by f16, and finds the sums in which f16's short range may show.
//
// No scaled value is larger than 2^15. So a sum has lost at most that times the losses of its row and its column. The
// sum is trusted if this is within 2^-11 of its own size, which is what TF32's rounding of one operand may cost.

#define TRUSTED_SIZE_PER_UNIT (LOSS_UNIT * (2 << TOP_EXPONENT) * 0x1p11f)

// What the epilogue needs to know of a row or a column.
typedef struct {
    float scale;
    float trusted_size;  // its share of the least size at which a sum is trusted
} ScaledLine;

INLINE ScaledLine scaled_line(float signed_scale, uint loss) {
    // A line of zeros makes its sums exact, whatever the other line has lost.
    const ScaledLine line = {fabs(signed_scale), signed_scale == 0 ? -INFINITY : loss * TRUSTED_SIZE_PER_UNIT};
    return line;
}

// The product of the two scales may leave the range of f32 where the result does not. With the greater one first, a sum
// underflows only if its result does. It may overflow too soon, and is then repaired.
INLINE float unscaled(float sum, ScaledLine row, ScaledLine column) {
    const float result = sum * fmax(row.scale, column.scale) * fmin(row.scale, column.scale);
    return fabs(sum) < row.trusted_size + column.trusted_size ? PENDING : result;
}

// The scales of a lane's rows and columns, as packing has marked them.
typedef struct {
    Index a_matrix, b_matrix, first_column;
    float of_rows[2 * ROW_BLOCKS];
    float of_columns[COLUMNS / 4];
} LaneScales;

// Returns whether any lane of the warp has a line that is marked.
INLINE bool read_scales(LaneScales *scales, Job job, Tile tile, ThreadCoords coords) {
    scales->a_matrix = min(tile.batch, job.sizes.a_matrices - 1);
    scales->b_matrix = min(tile.batch, job.sizes.b_matrices - 1);
    scales->first_column = tile.b_first + coords.lane % 4 * 2;
    uint bits = 0;
    UNROLL for (uint i = 0; i < 2 * ROW_BLOCKS; i++) {
        scales->of_rows[i] = a_scales_of(job, scales->a_matrix)[tile.a_first + row_of(coords, i / 2, i % 2)];
        bits |= as_uint(scales->of_rows[i]);
    }
    const __global float *of_columns = b_scales_of(job, scales->b_matrix) + scales->first_column;
    UNROLL for (uint i = 0; i < COLUMNS / 4; i += 2) {
        READ_RUN(__global, float, scales->of_columns + i, of_columns + 4 * i, 2);
        bits |= as_uint(scales->of_columns[i]) | as_uint(scales->of_columns[i + 1]);
    }
    return united_in_warp(bits) >> 31;
}

INLINE void unscale_with_care(float sums[ROW_BLOCKS][BLOCK_SUMS], const LaneScales *scales, Job job, Tile tile,
                              ThreadCoords coords) {
    ScaledLine rows[2 * ROW_BLOCKS];
    const __global uint *row_losses = a_losses_of(job, scales->a_matrix) + tile.a_first;
    UNROLL for (uint i = 0; i < 2 * ROW_BLOCKS; i++)
        rows[i] = scaled_line(scales->of_rows[i], row_losses[row_of(coords, i / 2, i % 2)]);
    const __global float *column_scales = b_scales_of(job, scales->b_matrix) + scales->first_column;
    const __global uint *column_losses = b_losses_of(job, scales->b_matrix) + scales->first_column;
    UNROLL for (uint octet = 0; octet < COLUMNS / 8; octet++) {
        // To read the scales again takes fewer registers than to keep them beside the losses.
        float of_columns[2];
        uint losses[2];
        READ_RUN(__global, float, of_columns, column_scales + 8 * octet, 2);
        READ_RUN(__global, uint, losses, column_losses + 8 * octet, 2);
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            UNROLL for (uint i = 0; i < 4; i++) {
                float *sum = &sums[block][4 * octet + i];
                *sum = unscaled(*sum, rows[2 * block + i / 2], scaled_line(of_columns[i % 2], losses[i % 2]));
            }
    }
}

// Returns whether the lane then has a suspect sum. With no line marked, two multiplications give the same bits as all the
// care would, and no sum can be suspect.
INLINE bool unscale_sums(float sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, ThreadCoords coords) {
    LaneScales scales;
    if (read_scales(&scales, job, tile, coords)) {
        unscale_with_care(sums, &scales, job, tile, coords);
        return has_suspect(sums);
    }
    EACH_SUM (block, i)
        sums[block][i] = sums[block][i] * scales.of_rows[2 * block + i / 2 % 2] * scales.of_columns[i / 4 * 2 + i % 2];
    return false;
}
