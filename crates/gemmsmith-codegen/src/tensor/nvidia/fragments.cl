// ---- Fragments. In each block a warp has 16 rows. A lane has two of them, and two columns of every eight
// ("Matrix Fragments for mma.m16n8k16"; wgmma has the same for each of its warps).

#define BLOCK_SUMS (COLUMNS / 2)
// Where lanes pick single elements out of the raw block, taking neighbouring rows avoids bank conflicts.
#define PAIRED_ROWS (!A_PACKED && !IS_SHORT)

// Where a consumer's work-item lies in the tile.
typedef struct {
    uint group_row;  // the first row of its warpgroup
    uint warp_row;  // the first row of its warp
    uint lane;
} ThreadCoords;

// The same coordinates. Addresses that are made from them are computed after this point, and hold no registers before it.
INLINE ThreadCoords fresh(ThreadCoords coords) {
    const ThreadCoords same = {coords.group_row, opaque(coords.warp_row), opaque(coords.lane)};
    return same;
}

INLINE uint row_of(ThreadCoords coords, uint block, uint second) {
    return coords.warp_row + (PAIRED_ROWS ? coords.lane / 4 * 2 : coords.lane / 4) +
           (64 * block + (PAIRED_ROWS ? 1 : 8) * second);
}

#if PAIRED_ROWS && !IS_DOUBLE
// The real values p and p + 1 of a lane's two rows.
INLINE void read_square(Real *first, Real *second, const __local uchar *stage, uint row, uint p) {
    const bool by_rows = A_ALONG_K || COMPONENTS == 2;
    const JOIN(Real, 2) one = *(const __local JOIN(Real, 2) *)(stage + a_raw_at(row, p / COMPONENTS));
    const JOIN(Real, 2) other =
        *(const __local JOIN(Real, 2) *)(stage + (by_rows ? a_raw_at(row + 1, p / COMPONENTS) : a_raw_at(row, p + 1)));
    first[0] = one.x;
    first[1] = by_rows ? one.y : other.x;
    second[0] = by_rows ? other.x : one.y;
    second[1] = other.y;
}
#endif

#if WIDE_IN_REGISTERS && !IS_DOUBLE && !UNPACKS_WEIGHTS
#if PAIRED_ROWS
// A lane's share of a step, for its two rows. Four neighbouring lanes hold all of those rows.
INLINE void read_wide(Real values[2][8], const __local uchar *stage, ThreadCoords coords, uint block) {
#if ROUNDS_BY_TMA
    // The narrow operand keeps its order along k, so a lane must take one value of each chunk.
    UNROLL for (uint chunk = 0; chunk < 8; chunk++) {
        const uint width = A_ALONG_K ? 1 : 2;
        const uint p = 4 * chunk + coords.lane % 4;
        Real both[2];
        UNROLL for (uint i = 0; i < 2; i += width)
            READ_RUN(__local, Real, both + i, (const __local Real *)(stage + a_raw_at(row_of(coords, block, i), p)),
                     width);
        values[0][chunk] = both[0];
        values[1][chunk] = both[1];
    }
#else
    UNROLL for (uint octet = 0; octet < 4; octet++)
        read_square(values[0] + 2 * octet, values[1] + 2 * octet, stage, row_of(coords, block, 0),
                    8 * octet + coords.lane % 4 * 2);
#endif
}

INLINE void convert_wide(uint words[2 * CHUNKS], const Real values[8], uint second) {
    uint converted[OCTET_CHUNKS][4];
    convert_octet(converted, values);
    UNROLL for (uint i = 0; i < 4 * OCTET_CHUNKS; i++)
        words[2 * CHUNK_OF(0, i % 4, i / 4) + second] = converted[i / 4][i % 4];
}
#endif

// A lane's word of each chunk, for its two rows. An instruction takes two chunks: four neighbouring words.
INLINE void load_wide(uint words[2 * CHUNKS], const __local uchar *stage, ThreadCoords coords, uint block) {
#if PAIRED_ROWS
    Real values[2][8];
    read_wide(values, stage, coords, block);
    UNROLL for (uint second = 0; second < 2; second++) convert_wide(words, values[second], second);
#else
    const uint row = coords.warp_row + 64 * block + coords.lane / 8 % 2 * 8;
    UNROLL for (uint chunk = 0; chunk < CHUNKS; chunk += 2)
        load_matrices(words + 2 * chunk,
                      address_of(stage) + a_matrix_line(row, chunk + coords.lane / 16, coords.lane % 8),
                      A_VIEW_TRANSPOSED);
#endif
}
#endif

// The largest products of parts, of which part 0 is the leading one. The units truncate as they add, so the small
// products come first, and the sum of one step is then added to an ordinary f32.
//
//   three bf16 parts                                         two f16 parts
//   wide part     0      2      1      0     1     0         0      1      0
//   narrow part   2      0      1      1     0     0         1      0      0
//   size          2^-16  2^-16  2^-16  2^-8  2^-8  1         2^-11  2^-11  1
#define PRODUCTS (PARTS * (PARTS + 1) / 2)
INLINE uint wide_part(uint product) {
    const uint parts[] = {0, 2, 1, 0, 1, 0};
    return parts[6 - PRODUCTS + product];
}
INLINE uint narrow_part(uint product) {
    const uint parts[] = {2, 0, 1, 1, 0, 0};
    return parts[6 - PRODUCTS + product];
}

// An instruction takes two chunks of each operand. wgmma adds all of their products at once, whatever their order. Where a
// product of parts is not its own mirror image, one wgmma takes an octet of it and the same octet of its image.
// A sum then has the same bits when its row and its column change places.
#define MIRRORED (WGMMA && SPLIT && COMPONENTS == 1)
#define INSTRUCTIONS (PRODUCTS * PART_CHUNKS / 2)

INLINE uint product_of(uint instruction) { return instruction / (PART_CHUNKS / 2); }

INLINE bool is_mirrored(uint instruction) {
    const uint product = product_of(instruction);
    return MIRRORED && wide_part(product) != narrow_part(product);
}

// The two chunks that an instruction takes of operand 0 or 1.
INLINE uint2 chunks_of(uint instruction, uint side) {
    const uint product = product_of(instruction);
    if (is_mirrored(instruction)) {
        // A product and its mirror image together take four instructions, one for each octet: 0 to 3, and 6 to 9.
        const uint octet = instruction % 6;
        const uint small_part = wide_part(product) + narrow_part(product);
        return side == 0 ? pair(CHUNK_OF(0, octet, 0), CHUNK_OF(0, octet, small_part))
                         : pair(CHUNK_OF(1, octet, small_part), CHUNK_OF(1, octet, 0));
    }
    const uint part = side == 0 ? wide_part(product) : narrow_part(product);
    const uint first = PART_START(side, part) + instruction % (PART_CHUNKS / 2) * 2;
    return pair(first, first + 1);
}

// The units add fp8 with about 14 bits, so they too sum only one step at a time.
#define PROMOTES (SPLIT || IS_FP8)
#if SPLIT
#define promoted(total, partial) fma(partial, LOWERING, total)
#else
#define promoted(total, partial) ((total) + (partial))
#endif

INLINE void release(Pipeline pipeline, PipelineState state, ThreadCoords coords) {
    if (WIDE_IN_REGISTERS) sync_warp();
#if CLUSTER > 1
    if (pipeline.multicast ? coords.lane < CLUSTER : coords.lane == rank_in_cluster())
        arrive_in_group(empty_mbarrier(pipeline, state), coords.lane);
#else
    if (coords.lane == 0) arrive_at(empty_mbarrier(pipeline, state));
#endif
}
