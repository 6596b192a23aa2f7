// ---- Results on their way out through local memory. A warpgroup writes a strip of its sums as swizzled lines, and TMA
// stores that while the warpgroup goes on: to its next strip, and then to its next tile.

#define STAGED_BYTES (STAGING_BYTES / STAGED_SLOTS)
#define STAGED_SUMS (STAGED_COLUMNS / 2)
#define STAGED_STRIPS (SUM_COUNT / STAGED_SUMS)
// Where lines run down the rows, a strip may be several boxes long.
#define BOX_LENGTH (STAGED_LINE_BYTES / (uint)sizeof(c_Stored))
#define BOX_LINES LINE(C_TRANSPOSED, 64, STAGED_COLUMNS)
#define BOX_BYTES (BOX_LINES * STAGED_LINE_BYTES)
#define STAGED_WIDTH STORE_WIDTH(C_TRANSPOSED)
#define PLACE(i) place_of(C_TRANSPOSED, coords, i)

INLINE bool has_output_map(Job job) {
    const Sizes sizes = job.sizes;
    return IS_MAPPABLE(problem_of(job, 0).d_matrix, OF_D(sizes.d_leading, sizes.c_leading),
                       OF_D(sizes.d_stride, sizes.c_stride));
}

INLINE void write_output_map(Job job, __local uchar *staging, uint warpgroup) {
    const Sizes sizes = job.sizes;
    const Mapped batch =
        mapped(job, problem_of(job, 0).d_matrix, sizeof(c_Stored), ALONG(C_TRANSPOSED, sizes.a_rows, sizes.b_rows),
               LINE(C_TRANSPOSED, sizes.a_rows, sizes.b_rows), OF_D(sizes.d_leading, sizes.c_leading),
               OF_D(sizes.d_stride, sizes.c_stride));
    WRITE_MAP(map_of(job, INPUT_MAPS + warpgroup), (__local uint *)staging, batch, sizeof(c_Stored), false,
              STAGED_LINE_BYTES, BOX_LINES);
}

// TMA knows the edges of the matrix, but not those of a triangle, and it writes all 16 bytes of a line's last chunk.
INLINE bool can_stage(Job job, Output output) {
    return has_output_map(job) && output.lines > 0 && output.length % (16 / sizeof(c_Stored)) == 0 &&
           !crosses_diagonal(output);
}

// Whether the epilogue only multiplies by alpha; and the same output, with that known to the compiler.
INLINE bool only_scales(Output output) {
    return output.bias_kind == 0 && output.activation == 0 && equals(output.beta, 0);
}
INLINE Output as_only_scaling(Output output) {
    output.bias_kind = 0;
    output.activation = 0;
    output.beta = ZERO;
    return output;
}

// The byte at which an element lies in a strip.
INLINE uint staged_at(uint line, uint along) {
    const uint chunk_swizzle = line * STAGED_LINE_BYTES / 128 % (STAGED_LINE_BYTES / 16) * 16;
    return along / BOX_LENGTH * BOX_BYTES + line * STAGED_LINE_BYTES +
           (along % BOX_LENGTH * (uint)sizeof(c_Stored) ^ chunk_swizzle);
}

// `coords` counts rows from the top of the strip.
INLINE void stage_strip(__local uchar *strip, const Accumulator *sums, ThreadCoords coords) {
#if C_IS_SHORT && !IS_MODULAR && !PAIRED_ROWS
    // One instruction stores four 8 x 8 matrices, and transposes them if need be. Each lane gives the place of one
    // line.
    const uint row = coords.warp_row + coords.lane / 8 % 2 * 8;
    const uint within = coords.lane % 8;
    UNROLL for (uint first = 0; first < STAGED_SUMS; first += 8) {
        const uint column = 2 * first + coords.lane / 16 * 8;
        uint words[4];
        UNROLL for (uint i = 0; i < 4; i++)
            asm("cvt.rn." OUTPUT_TYPE "x2.f32 %0, %1, %2;"
                : "=r"(words[i])
                : "f"(sums[held_at(C_TRANSPOSED, first + 2 * i + 1)]), "f"(sums[held_at(C_TRANSPOSED, first + 2 * i)]));
#if C_TRANSPOSED
#define STORE_MATRICES "stmatrix.sync.aligned.m8n8.x4.shared.b16"
#else
#define STORE_MATRICES "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16"
#endif
        asm volatile(STORE_MATRICES " [%0], {%1, %2, %3, %4};"
                     :
                     : "r"(address_of(strip) +
                           staged_at(LINE(C_TRANSPOSED, row, column) + within, ALONG(C_TRANSPOSED, row, column))),
                       "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                     : "memory");
    }
#else
    UNROLL for (uint first = 0; first < STAGED_SUMS; first += STAGED_WIDTH) {
        c_Stored run[STAGED_WIDTH];
        UNROLL for (uint i = 0; i < STAGED_WIDTH; i++) run[i] = c_narrow(sums[first + i]);
        WRITE_RUN(__local, c_Stored, (__local c_Stored *)(strip + staged_at(PLACE(first).x, PLACE(first).y)), run,
                  STAGED_WIDTH);
    }
#endif
}

INLINE void send_strip(Job job, Tile tile, uint row, uint column, __local uchar *strip, uint warpgroup) {
    const uint first_row = tile.a_first + row;
    const uint first_column = tile.b_first + column;
    UNROLL for (uint box = 0; box < STAGED_BYTES / BOX_BYTES; box++) {
        const Corner corner = {ALONG(C_TRANSPOSED, first_row, first_column) + box * BOX_LENGTH,
                               LINE(C_TRANSPOSED, first_row, first_column), (uint)tile.batch};
        store_box(map_of(job, INPUT_MAPS + warpgroup), corner, address_of(strip) + box * BOX_BYTES);
    }
    close_bulk_copies();
}

// Sums past the edge are dropped later, so they may take C and the bias from any place that exists.
INLINE uint2 nearest_place(Output output, uint2 place) {
    return pair(min(place.x, output.lines - 1), min(place.y, output.length - 1));
}

INLINE void store_staged(Job job, Output output, Tile tile, const Accumulator *held, __local uchar *staging,
                         ThreadCoords coords, uint warpgroup, bool is_sender) {
    const ThreadCoords in_strip = {0, coords.warp_row - coords.group_row, coords.lane};
    Accumulator sums[SUM_COUNT];
    put_in_order_of_c(C_TRANSPOSED, sums, held);
    output.is_full = true;
    if (is_sender) AWAIT_BULK_READS(0);
    sync_warpgroup(warpgroup);
    UNROLL for (uint number = 0; number < STAGED_STRIPS; number++) {
        const uint first = number * STAGED_SUMS;
        const uint per_block = B_TILE / STAGED_COLUMNS;
        __local uchar *strip = staging + number % STAGED_SLOTS * STAGED_BYTES;
#define PLACE_OF_STAGED(i) nearest_place(output, PLACE(first + (i)))
        COMPLETE(output, sums + first, STAGED_SUMS, 1, PLACE_OF_STAGED);
        stage_strip(strip, sums + first, in_strip);
        fence_async_proxy();
        // One barrier says both that this strip is written, and that the next one's slot is free.
        if (is_sender && number + 1 >= STAGED_SLOTS && number + 1 < STAGED_STRIPS) AWAIT_BULK_READS(STAGED_SLOTS - 2);
        sync_warpgroup(warpgroup);
        if (is_sender)
            send_strip(job, tile, coords.group_row + number / per_block * 64, number % per_block * STAGED_COLUMNS,
                       strip, warpgroup);
        sync_warp();
    }
}
