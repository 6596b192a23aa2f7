// ---- Weights in blocks as the wide operand. They reach a stage as they are stored, and the consumers unpack them.
//
// A row of the stage has all the chunks that its step's blocks touch. Its last byte has their skew, plus the place in a
// large block at which the step starts.

#define ROW_PITCH (A_RAW_BYTES / A_TILE)
#define STEP_BLOCKS DIVIDE_UP(DEPTH, A_BLOCK_LENGTH)
#define ROW_CHUNKS DIVIDE_UP(STEP_BLOCKS *BLOCK_BYTES + LARGEST_SKEW, 16)

INLINE bool a_by_tma(Job job) { return false; }

INLINE Source a_open(Job job, Problem problem, Tile tile) {
    const Source source = {(const __global uchar *)(problem.a_matrix + tile.a_first * job.sizes.a_leading), 0,
                           tile.a_count, 0, false};
    return source;
}

// Past the edges the stage gets zeros, and a block of those has weights of 0.
INLINE void a_request(Job job, Source source, Index step, __local uchar *stage, uint mbarrier, bool by_tma,
                      bool multicast, uint item) {
    const __global WeightBlock *blocks = (const __global WeightBlock *)source.origin + step * DEPTH / A_BLOCK_LENGTH;
    const int step_bytes = DIVIDE_UP(min(job.sizes.k - step * DEPTH, (Index)DEPTH), A_BLOCK_LENGTH) * BLOCK_BYTES;
    UNROLL for (uint first = 0; first < A_TILE * ROW_CHUNKS; first += 128) {
        const uint row = (first + item) / ROW_CHUNKS;
        const uint at = (first + item) % ROW_CHUNKS * 16;
        if (A_TILE * ROW_CHUNKS % 128 != 0 && row >= A_TILE) break;
        const __global uchar *start = (const __global uchar *)(blocks + row * job.sizes.a_leading);
        const int skew = SKEW_OF(start);
        copy_chunk_of_line(address_of(stage) + row * ROW_PITCH + at, start, skew, at, step_bytes, row < source.count);
        if (at == 0) stage[(row + 1) * ROW_PITCH - 1] = skew + step * DEPTH % A_BLOCK_LENGTH;
    }
}

// A lane's word of each chunk, for its two rows.
INLINE void load_wide(uint words[2 * CHUNKS], const __local uchar *stage, ThreadCoords coords, uint block) {
    UNROLL for (uint second = 0; second < 2; second++) {
        const __local uchar *row = stage + row_of(coords, block, second) * ROW_PITCH;
        const uint note = stage[(row_of(coords, 0, ROWS_DIFFER_IN_SKEW ? second : 0) + 1) * ROW_PITCH - 1];
        const __local WeightBlock *blocks = (const __local WeightBlock *)(row + SKEW_OF(note));
        const uint start = note % A_BLOCK_LENGTH / DEPTH * DEPTH;
        UNROLL for (uint run = 0; run < DEPTH / 16; run++) {
            const uint2 pairs =
                unpack_weights(blocks + 16 * run / A_BLOCK_LENGTH, start | 16 * run % A_BLOCK_LENGTH, coords.lane);
            words[4 * run + second] = pairs.x;
            words[4 * run + 2 + second] = pairs.y;
        }
    }
}
