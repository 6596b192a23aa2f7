// ---- The main loop. Each sub-group computes A_ATOMS by B_ATOMS atoms.

#define COLUMN_SUMS (A_ATOMS * ATOM_SUMS)
#define STORED_RUN (C_TRANSPOSED ? 1 : 4)

#define FETCH(step) \
    do { \
        const Index start = (work.first_step + (step)) * DEPTH; \
        a_fetch(a_held, a_reader, start, problem.k, item); \
        b_fetch(b_held, b_reader, start, problem.k, item); \
    } while (0)

INLINE void multiply_step(Real *sums, const __local uint *a_tile, const __local uint *b_tile, uint2 corner, uint lane,
                          __local uint *exchange) {
    UNROLL for (uint chunk = 0; chunk < CHUNKS; chunk += ATOM_DEPTH / 8) {
        uint left[A_ATOMS][A_ATOM_WORDS];
        uint right[B_ATOM_WORDS];
        UNROLL for (uint i = 0; i < A_ATOMS; i++)
            a_fragment(left[i], a_tile + CHUNK_AT(A_PITCH, corner.x + i * A_ATOM_ROWS, chunk), lane);
        UNROLL for (uint j = 0; j < B_ATOMS; j++) {
            b_fragment(right, b_tile + CHUNK_AT(B_PITCH, corner.y + j * B_ATOM_ROWS, chunk), lane);
            UNROLL for (uint i = 0; i < A_ATOMS; i++)
                multiply_atom(sums + j * COLUMN_SUMS + i * ATOM_SUMS, left[i], right, exchange);
        }
    }
}

// The (line, along) in the tile of a work-item's sum.
INLINE uint2 place_in_tile(uint2 corner, uint lane, uint i) {
    const uint2 atom = pair(i / ATOM_SUMS % A_ATOMS * A_ATOM_ROWS, i / COLUMN_SUMS * B_ATOM_ROWS);
    const uint2 place = corner + atom + place_of_sum(lane, i % ATOM_SUMS);
    return place_in_c(C_TRANSPOSED, place.x, place.y);
}

KERNEL(GROUP) void multiply(ARGUMENTS) {
    SHARED uint a_tiles[2][A_TILE_WORDS] __attribute__((aligned(16)));
    SHARED uint b_tiles[2][B_TILE_WORDS] __attribute__((aligned(16)));
#if EMULATED
    SHARED uint exchange[GROUP * EXCHANGED_WORDS];
#else
    __local uint *exchange = 0;
#endif
    const Job job = JOB;
    const uint item = get_local_id(0) % GROUP;
    const uint lane = item % SUB_GROUP;
    const uint sub_group = item / SUB_GROUP;
    const uint2 corner =
        pair(sub_group % A_SUB_GROUPS * A_ATOMS * A_ATOM_ROWS, sub_group / A_SUB_GROUPS * B_ATOMS * B_ATOM_ROWS);
    const Work work = work_of_group(job.sizes);
    const Tile tile = locate(job.sizes, work.tile);
    follow_earlier_kernels();
    if (wanted_products(job) == 0) return;
    const Problem problem = problem_of(job, tile.batch);
    const a_Reader a_reader = a_open(job, problem, tile);
    const b_Reader b_reader = b_open(job, problem, tile);
    const Index steps = problem.k == 0 ? 0 : work.steps;

    a_Held a_held[A_HELD];
    b_Held b_held[B_HELD];
    Real sums[B_ATOMS * COLUMN_SUMS] = {0};
    if (steps > 0) FETCH(0);
    ROLLED for (Index step = 0; step < steps; step++) {
        const uint buffer = step % 2;
        a_stash(a_tiles[buffer], a_held, item);
        b_stash(b_tiles[buffer], b_held, item);
        // These loads are in flight during the arithmetic. The barrier keeps the compiler from putting them off.
        if (step + 1 < steps) FETCH(step + 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_step(sums, a_tiles[buffer], b_tiles[buffer], corner, lane, exchange);
    }

    const Output output = output_of(job, tile);
#define PLACE(i) place_in_tile(corner, lane, first + (i))
    UNROLL for (uint first = 0; first < B_ATOMS * COLUMN_SUMS; first += ATOM_SUMS) {
        if (IS_SPLIT(job.sizes)) STORE_PARTIALS(slot_of_work(job, work), sums + first, ATOM_SUMS, STORED_RUN, PLACE);
        else FINISH(output, sums + first, ATOM_SUMS, STORED_RUN, PLACE, is_whole(output, STORED_RUN));
    }
#if FUSED_REDUCTION
    SHARED uint is_last;
    reduce_if_last(job, work, tile, &is_last);
#endif
}
