// ---- Weights in blocks as the wide operand. They reach a stage as they are stored, and the consumers unpack them.
//
// A row of the stage has all the chunks that its step touches, and in its last byte that step's skew.

#define ROW_PITCH (A_RAW_BYTES / A_TILE)
#define STEP_BLOCKS (DEPTH / A_BLOCK_LENGTH)
#define ROW_CHUNKS DIVIDE_UP(STEP_BLOCKS *(uint)sizeof(WeightBlock) + 14, 16)

INLINE bool a_by_tma(Job job) { return false; }

INLINE Source a_open(Job job, Problem problem, Tile tile) {
    const Source source = {(const __global uchar *)(problem.a_matrix + tile.a_first * job.sizes.a_leading), 0,
                           tile.a_count, 0, false};
    return source;
}

// Past the edges the stage gets zeros, and a block of those has weights of 0.
INLINE void a_request(Job job, Source source, Index step, __local uchar *stage, uint mbarrier, bool by_tma,
                      bool multicast, uint item) {
    const __global WeightBlock *blocks = (const __global WeightBlock *)source.origin + step * STEP_BLOCKS;
    const int step_bytes = min(job.sizes.k - step * DEPTH, (Index)DEPTH) / A_BLOCK_LENGTH * sizeof(WeightBlock);
    UNROLL for (uint first = 0; first < A_TILE * ROW_CHUNKS; first += 128) {
        const uint row = (first + item) / ROW_CHUNKS;
        const uint at = (first + item) % ROW_CHUNKS * 16;
        if (A_TILE * ROW_CHUNKS % 128 != 0 && row >= A_TILE) break;
        const __global uchar *start = (const __global uchar *)(blocks + row * job.sizes.a_leading);
        const int skew = skew_of(start);
        copy_chunk_of_line(address_of(stage) + row * ROW_PITCH + at, start, skew, at, step_bytes, row < source.count);
        if (at == 0) stage[(row + 1) * ROW_PITCH - 1] = skew;
    }
}

// A lane's word of each chunk, for its two rows. Those are eight apart, and so have the same skew.
INLINE void load_wide(uint words[2 * CHUNKS], const __local uchar *stage, ThreadCoords coords, uint block) {
    const uint skew = stage[(row_of(coords, 0, 0) + 1) * ROW_PITCH - 1];
    UNROLL for (uint i = 0; i < 2 * CHUNKS; i++) {
        const __local WeightBlock *row =
            (const __local WeightBlock *)(stage + row_of(coords, block, i % 2) * ROW_PITCH + skew);
        const __local WeightBlock *stored = row + i / 2 * 8 / A_BLOCK_LENGTH;
        words[i] = unpack_pair(stored, i / 2 * 8 % A_BLOCK_LENGTH + coords.lane % 4 * 2);
    }
}
