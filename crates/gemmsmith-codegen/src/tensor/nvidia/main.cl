// ---- The consumers, and the kernel. It is persistent: each group stays on its compute unit.

#if IS_OF_F32
// Repairs a warpgroup's suspect sums; or all of them, if any work-item doubts its scaled parts.
INLINE void repair_sums(Real sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Tile tile, Repair repair, bool is_doubtful) {
    const Octets octets = uncleared_octets(sums, repair.coords);
    mark_pending(sums, HALVES && any_in_warpgroup(repair.warpgroup, is_doubtful));
    add_infinities(sums, job, tile, repair, octets);
#if SCALED_TF32
    sum_lone_pending(sums, job, tile, repair);
#endif
    sum_pending(sums, job, tile, repair);
    fence_async_proxy();
    sync_warp();
}
#endif

// Does a warpgroup's part of some work, and releases its stages. Unless it hands them on, the sums are then those of the
// whole slice.
INLINE void multiply_work(Real sums[ROW_BLOCKS][BLOCK_SUMS], Job job, Work work, Tile tile, Pipeline pipeline,
                          PipelineState *state, ThreadCoords coords, uint warpgroup, uint item) {
    const Index steps = problem_of(job, tile.batch).k == 0 ? 0 : work.steps;
    const bool has_rows = coords.group_row < tile.a_count;
#if HALVES
    // The running sums are scaled, so each group undoes that for its own steps, and repairs those.
    const bool is_doubtful = multiply_halves(sums, job, tile, pipeline, *state, steps, coords);
    const bool may_repair = has_rows;
    const Index first_repaired_step = work.first_step;
#else
    if (has_rows && takes_over(job.sizes, work)) take_over(job, sums, warpgroup, opaque(item));
    multiply_steps(sums, pipeline, *state, steps, fresh(coords));
    const bool is_doubtful = false;
    const bool may_repair = has_rows && !hands_on(job.sizes, work);
    const Index first_repaired_step = slice_start(slicing_of(job.sizes), work.slice);
#endif
    // The main loop has advanced only its own copy of the state.
    advance_by(state, steps);
#if SCALED_TF32
    // Every group has the same scales, so a relay hands the sums on as they are.
    const bool wants_repair = may_repair && steps > 0 && unscale_sums(sums, job, tile, fresh(coords));
#elif IS_OF_F32
    const bool wants_repair = may_repair && (is_doubtful | has_suspect(sums));
#endif
#if IS_OF_F32
    if (may_repair && any_in_warpgroup(warpgroup, wants_repair)) {
        const Repair repair = {
            first_repaired_step * DEPTH,
            min((work.first_step + work.steps) * DEPTH, job.sizes.k),
            stage_at(pipeline, before(*state)) + coords.group_row * BORROWED_ROW_BYTES,
            fresh(coords),
            warpgroup,
            opaque(item % 128),
        };
        repair_sums(sums, job, tile, repair, is_doubtful);
    }
#endif
    if (steps > 0) release(pipeline, before(*state), coords);
    if (HALVES && has_rows && takes_over(job.sizes, work)) take_over(job, sums, warpgroup, opaque(item));
}

INLINE void store_tile(Job job, Tile tile, const Accumulator *sums, __local uchar *staging, ThreadCoords coords,
                       uint warpgroup, uint item) {
#if STAGING_BYTES
    const Output output = output_of(job, tile);
    if (can_stage(job, output)) {
        if (job.sizes.is_mirrored)
            finish_in_strips(mirrored_output_of(job, tile), !C_TRANSPOSED, tile, sums, fresh(coords));
        // The usual case gets a short copy of the code. The general one is spread over too much for the instruction cache.
        if (IS_GENERAL && only_scales(output))
            store_staged(job, as_only_scaling(output), tile, sums, staging, fresh(coords), warpgroup, item % 128 == 0);
        else store_staged(job, output, tile, sums, staging, fresh(coords), warpgroup, item % 128 == 0);
        return;
    }
#endif
    store_from_registers(job, tile, sums, coords);
}

INLINE void consume(Job job, Pipeline pipeline, __local uint *mailboxes, uint warpgroup, uint item) {
    const uint group_row = warpgroup * 64 * ROW_BLOCKS;
    const ThreadCoords coords = {group_row, group_row + item % 128 / 32 * 16, item % 32};
    __local uchar *staging = pipeline.stages + STAGES * STAGE_BYTES + warpgroup * STAGING_BYTES;
#if STAGING_BYTES
    if (has_output_map(job) && uniform(item % 128 / 32) == 0) write_output_map(job, staging, warpgroup);
#endif
#if WGMMA
    if (warpgroup == CONSUMERS - 1) pass_turn(coords);
#endif
    PipelineState state = first_to_consume();
    Work work;
    for (TileScheduler scheduler = scheduler_of_group(job.sizes); next_work(&scheduler, job.sizes, &work);
         sync_warp()) {
        const Tile tile = own_tile(job.sizes, work);
        if (!equals(problem_of(job, tile.batch).beta, 0) && !hands_on(job.sizes, work)) {
            prefetch_old(output_of(job, tile), item);
            sync_warp();
        }

        Real held[ROW_BLOCKS][BLOCK_SUMS] = {{0}};
        multiply_work(held, job, work, tile, pipeline, &state, coords, warpgroup, item);
        if (group_row >= tile.a_count) continue;
        if (hands_on(job.sizes, work)) {
            hand_on(job, held, warpgroup, opaque(item));
            continue;
        }

        Accumulator sums[SUM_COUNT];
#define HELD(at) held[(at) / BLOCK_SUMS][(at) % BLOCK_SUMS]
        UNROLL for (uint i = 0; i < SUM_COUNT; i++)
            sums[i] = complex_of(HELD(COMPONENTS * i), HELD(COMPONENTS * i + 1));
        // With these branches the other way round, the main loop of Hopper's 192 x 64 tile spills a register.
        if (job.sizes.slices <= MOST_SLICES_JOINED_ALONE) {
            const bool has_whole_sums = job.sizes.slices == 1 || join_alone(job, work, sums, warpgroup, opaque(item));
            if (has_whole_sums) store_tile(job, tile, sums, staging, coords, warpgroup, item);
        } else {
            const bool may_wait = !has_more_work(scheduler, job.sizes);
            join_together(job, work, tile, sums, may_wait, mailboxes + warpgroup, coords, warpgroup, opaque(item));
        }
    }
#if STAGING_BYTES
    AWAIT_BULK_READS(0);
#endif
}

PERSISTENT_KERNEL(GROUP, RESIDENT_GROUPS) void multiply(ARGUMENTS) {
    LARGE_SHARED(stages, STAGES * STAGE_BYTES + CONSUMERS * STAGING_BYTES);
    SHARED uint map_drafts[128] __attribute__((aligned(128)));
    SHARED ulong mbarriers[2 * STAGES];
    SHARED uint mailboxes[CONSUMERS];
    EXIT_UNTIL_REWRITTEN;
    Job job = JOB;
    // Whether TMA is used depends on alpha. Without that, the pipeline is set up while the kernel before this one ends.
    if (job.sizes.has_device_factors) follow_earlier_kernels();
    const bool by_tma = a_by_tma(job) && b_by_tma(job);
    const Pipeline pipeline = {stages, address_of(mbarriers), CLUSTER > 1 && by_tma};
    const uint item = get_local_id(0);
    const uint warpgroup = uniform(item / 128);

    const uint filling_warps = by_tma ? REQUESTERS : 4;
    const uint consuming_warps = 4 * CONSUMERS * (pipeline.multicast ? CLUSTER : 1);
    init_pipeline(pipeline, filling_warps, consuming_warps);
#if CLUSTER > 1
    sync_cluster();
#endif
    follow_earlier_kernels();
    if (wanted_products(job) == 0) return;
    // Residues take a varying number of planes. Their tiles are neither sliced nor relayed.
    if (IS_MODULAR) job.sizes.tile_count = job.sizes.uncut_units = wanted_products(job) * job.sizes.matrix_tiles;

    if (warpgroup == CONSUMERS) {
#ifdef PRODUCER_REGISTERS
        asm volatile(SM_90A("setmaxnreg.dec.sync.aligned.u32 " TEXT(PRODUCER_REGISTERS) ";"));
#endif
        produce(job, pipeline, map_drafts, item % 128);
    } else {
#ifdef CONSUMER_REGISTERS
        asm volatile(SM_90A("setmaxnreg.inc.sync.aligned.u32 " TEXT(CONSUMER_REGISTERS) ";"));
#endif
        consume(job, pipeline, mailboxes, warpgroup, item);
    }
}
