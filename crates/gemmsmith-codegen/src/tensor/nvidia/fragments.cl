// ---- Fragments. In each block a warp has 16 rows. A lane has two of them, and two columns of every eight.

#define BLOCK_SUMS (B_TILE / 2)
// Where lanes pick single elements out of the raw block, taking neighbouring rows avoids bank conflicts.
#define PAIRED_ROWS (!A_PACKED && !IS_F16 && !IS_BF16)

typedef struct { uint group_row, warp_row, lane; } Seat;  // the first row of the warpgroup, and of the warp

INLINE uint row_of(Seat seat, uint block, uint second) {
    return seat.warp_row + (PAIRED_ROWS ? seat.lane / 4 * 2 : seat.lane / 4) + (64 * block + (PAIRED_ROWS ? 1 : 8) * second);
}

#if PAIRED_ROWS
// Values p and p + 1 of a lane's two rows.
INLINE void read_square(Real *first, Real *second, const __local uchar *stage, uint row, uint p) {
    const JOIN(Real, 2) one = *(const __local JOIN(Real, 2) *)(stage + a_raw_at(row, p));
    const JOIN(Real, 2) other = *(const __local JOIN(Real, 2) *)(stage + (A_ALONG_K ? a_raw_at(row + 1, p) : a_raw_at(row, p + 1)));
    first[0] = one.x, first[1] = A_ALONG_K ? one.y : other.x;
    second[0] = A_ALONG_K ? other.x : one.y, second[1] = other.y;
}
#endif

#if WIDE_IN_REGISTERS && !IS_F64
// A lane's word of each chunk, for its two rows. An instruction takes two chunks: four neighbouring words.
INLINE void load_wide(uint words[2 * CHUNKS], const __local uchar *stage, Seat seat, uint block) {
#if PAIRED_ROWS
    Real values[2][8];
    UNROLL for (uint octet = 0; octet < 4; octet++)
        read_square(values[0] + 2 * octet, values[1] + 2 * octet, stage, row_of(seat, block, 0), 8 * octet + seat.lane % 4 * 2);
    UNROLL for (uint second = 0; second < 2; second++) {
        uint converted[OCTET_CHUNKS][4];
        convert_octet(converted, values[second]);
        UNROLL for (uint i = 0; i < 4 * OCTET_CHUNKS; i++) words[2 * CHUNK_OF(i % 4, i / 4) + second] = converted[i / 4][i % 4];
    }
#else
    const uint row = seat.warp_row + 64 * block + seat.lane / 8 % 2 * 8;
    UNROLL for (uint chunk = 0; chunk < CHUNKS; chunk += 2)
        load_matrices(words + 2 * chunk, address_of(stage) + a_matrix_line(row, chunk + seat.lane / 16, seat.lane % 8), A_VIEW_TRANSPOSED);
#endif
}
#endif

// The six largest products of parts, as hexadecimal digits from the right. The units truncate as they add, so the
// small products come first, and the sum of one step is then added to an ordinary f32.
#define PRODUCTS (SPLIT ? 6 : 1)
#define WIDE_PART(product) (SPLIT ? 0x010120 >> 4 * (product) & 3 : 0)
#define NARROW_PART(product) (SPLIT ? 0x001102 >> 4 * (product) & 3 : 0)

#if TF32
#define INPUT_TYPES "tf32.tf32"
#define INSTRUCTION_DEPTH "k8"
#elif IS_F16
#define INPUT_TYPES "f16.f16"
#define INSTRUCTION_DEPTH "k16"
#else
#define INPUT_TYPES "bf16.bf16"
#define INSTRUCTION_DEPTH "k16"
#endif

INLINE void release(Ring ring, Cursor cursor, Seat seat) {
    if (WIDE_IN_REGISTERS) sync_warp();
    if (seat.lane == 0) arrive_at(empty_gate(ring, cursor));
}
