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

INLINE void unscale_sums(float sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, ThreadCoords coords) {
    const Index a_matrix = min(tile.batch, job.sizes.a_matrices - 1);
    const Index b_matrix = min(tile.batch, job.sizes.b_matrices - 1);
    ScaledLine rows[ROW_BLOCKS][2];
    UNROLL for (uint i = 0; i < 2 * ROW_BLOCKS; i++) {
        const Index row = tile.a_first + row_of(coords, i / 2, i % 2);
        rows[i / 2][i % 2] = scaled_line(a_scales_of(job, a_matrix)[row], a_losses_of(job, a_matrix)[row]);
    }

    const Index first_column = tile.b_first + coords.lane % 4 * 2;
    const __global float *b_scales = b_scales_of(job, b_matrix) + first_column;
    const __global uint *b_losses = b_losses_of(job, b_matrix) + first_column;
    UNROLL for (uint octet = 0; octet < COLUMNS / 8; octet++) {
        float scales[2];
        uint losses[2];
        READ_RUN(__global, float, scales, b_scales + 8 * octet, 2);
        READ_RUN(__global, uint, losses, b_losses + 8 * octet, 2);
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++)
            UNROLL for (uint i = 0; i < 4; i++) {
                float *sum = &sums[block][4 * octet + i];
                *sum = unscaled(*sum, rows[block][i / 2], scaled_line(scales[i % 2], losses[i % 2]));
            }
    }
}
