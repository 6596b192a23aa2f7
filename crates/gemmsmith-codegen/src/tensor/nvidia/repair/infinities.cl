// ---- Sums whose row or column has an Inf or a NaN. Their finite terms make no difference, so only the chunks of k that
// hold such a value are multiplied again. The cost is in proportion to the lines that have one.

// Sets of octets of lines: of a warp's rows, with two octets in each block, and of the tile's columns.
typedef struct {
    uint rows, columns;
} Octets;

// Such a value makes every sum of its line Inf or NaN, so one finite sum clears the line. These are the octets with a line
// that is not cleared.
INLINE Octets uncleared_octets(Real sums[ROW_BLOCKS][BLOCK_SUMS], ThreadCoords coords) {
    uint rows = 0;
    UNROLL for (uint row = 0; row < 2 * ROW_BLOCKS; row++) {
        bool is_cleared = false;
        UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) is_cleared |= i / 2 % 2 == row % 2 && is_finite(sums[row / 2][i]);
        if (!is_cleared) rows |= 1u << (row / 2 * 2 + row_of(coords, 0, row % 2) % 16 / 8);
    }

    // A column may be uncleared only if every four lanes that hold the same rows have one without a finite sum.
    uint columns = 0;
    UNROLL for (uint i = 0; i < BLOCK_SUMS; i++)
        if (i % 4 < 2 && !is_finite(sums[0][i]) && !is_finite(sums[0][i | 2])) columns |= 1u << i / (4 * COMPONENTS);
    columns |= from_lane_across(columns, 1);
    columns |= from_lane_across(columns, 2);
    const Octets octets = {united_in_warp(rows), ~united_in_warp(~columns)};
    return octets;
}

// The set of the chunks of the window from `first` on in which any of the warpgroup's rows or columns has an Inf or a NaN.
INLINE uint find_chunks(Job job, Tile tile, Repair repair, Octets octets, Index first) {
    uint chunks = 0;
    ROLLED for (uint octet = 0; octet < 2 * ROW_BLOCKS; octet++)
        if (octets.rows >> octet & 1)
            chunks |=
                a_search_window(job, tile, repair, repair.coords.warp_row + octet / 2 * 64 + octet % 2 * 8, first);
    // All four warps have the same columns, so each searches a quarter of them.
    const uint warp = repair.item / 32;
    ROLLED for (uint octet = warp; octet < B_TILE / 8 && united_in_warp(chunks) != ~0u; octet += 4)
        if (octets.columns >> octet & 1) chunks |= b_search_window(job, tile, repair, 8 * octet, first);

    __local uint *by_warp = (__local uint *)repair.scratch;
    chunks = united_in_warp(chunks);
    if (repair.coords.lane == 0) by_warp[warp] = chunks;
    sync_warpgroup(repair.warpgroup);
    return united_in_warp(by_warp[repair.coords.lane % 4]);
}

// A finite value other than 0 becomes its sign, so that no finite term can overflow. Halving leaves 0 and Inf as they are,
// and gives a NaN bits that TF32 keeps.
INLINE uint sign_or_special(Real value) {
    const Real halved = 0.5f * value;
    return as_uint(fabs(halved) < fabs(value) ? copysign(1.0f, value) : halved);
}

// Where a lane's two values of an octet of real columns lie in the scratch.
INLINE __local uint *narrow_signs_at(Repair repair, uint octet) {
    return (__local uint *)(repair.scratch + octet / 4 * PIECE_STRIDE) + (octet % 4 * 32 + repair.coords.lane) * 2;
}

// Each warp reads a quarter of a chunk's columns, for all four.
INLINE void share_narrow_signs(Job job, Tile tile, Repair repair, Index first) {
    Real values[DIVIDE_UP(COLUMNS, 32)][2];
    UNROLL for (uint i = 0; i < DIVIDE_UP(COLUMNS, 32); i++)
        b_read_chunk(values[i], job, tile, repair, (32 * i + repair.item / 4) / COMPONENTS, first);
    sync_warpgroup(repair.warpgroup);
    UNROLL for (uint i = 0; i < DIVIDE_UP(COLUMNS, 32); i++) {
#if COMPONENTS == 2
        const Accumulator unfolded =
            unfold(conjugates_of(job.sizes), complex_of(values[i][0], values[i][1]), false, repair.item / 4 % 2);
        const uint signs[2] = {sign_or_special(unfolded.x), sign_or_special(unfolded.y)};
#else
        const uint signs[2] = {sign_or_special(values[i][0]), sign_or_special(values[i][1])};
#endif
        WRITE_RUN(__local, uint, narrow_signs_at(repair, 4 * i + repair.item / 32), signs, 2);
    }
    sync_warpgroup(repair.warpgroup);
}

// Adds one chunk's terms to the sums that they make Inf or NaN. The matrix units multiply the signs, in the sums' own layout.
INLINE void add_chunk(Real sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, Repair repair, Index first) {
    Real wide[2 * ROW_BLOCKS][2];
    UNROLL for (uint row = 0; row < 2 * ROW_BLOCKS; row++)
        a_read_chunk(wide[row], job, tile, repair, row_of(repair.coords, row / 2, row % 2), first);
    share_narrow_signs(job, tile, repair, first);
    UNROLL for (uint octet = 0; octet < COLUMNS / 8; octet++) {
        uint narrow[2];
        READ_RUN(__local, uint, narrow, narrow_signs_at(repair, octet), 2);
        UNROLL for (uint block = 0; block < ROW_BLOCKS; block++) {
            Real terms[4] = {0, 0, 0, 0};
            uint signs[4];
            UNROLL for (uint i = 0; i < 4; i++) signs[i] = sign_or_special(wide[2 * block + i % 2][i / 2]);
            asm(MMA_SYNC("k8", "f32", "tf32.tf32", "+f", terms, signs, narrow));
            UNROLL for (uint i = 0; i < 4; i++)
                if (!is_finite(terms[i])) sums[block][4 * octet + i] += terms[i];
        }
    }
}

// Whether a later term could still change a repaired sum. None changes a NaN.
INLINE bool has_pending_or_inf(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    bool any = false;
    EACH_SUM (block, i) any |= fabs(sums[block][i]) >= PENDING;
    return any;
}

// Makes each pending sum whose row or column has an Inf or a NaN what exact arithmetic would make it.
INLINE void add_infinities(Real sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, Repair repair, Octets octets) {
    ROLLED for (Index first = repair.start; first < repair.end; first += WINDOW_DEPTH) {
        uint chunks = find_chunks(job, tile, repair, octets, first);
        ROLLED for (Index chunk = first; chunks != 0; chunk += CHUNK_DEPTH, chunks >>= 1)
            if (chunks & 1) add_chunk(sums, job, tile, repair, chunk);
        if (!any_in_warpgroup(repair.warpgroup, has_pending_or_inf(sums))) return;
    }
}
