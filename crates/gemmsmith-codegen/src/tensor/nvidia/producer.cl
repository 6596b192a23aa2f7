// ---- The producer: one warpgroup that does all the reading of global memory.

#define IN_FLIGHT (STAGES - READY_STAGES)

#if CONVERTS
INLINE void convert_narrow(__local uchar *block, Conjugates conjugates, uint item) {
    UNROLL_BY_2 for (uint first = 0; first < B_PLANE_OCTETS; first += 128) {
        const uint unit = first + item;
        const uint plane_row = unit % B_PLANE_ROWS;
        const uint octet = unit / B_PLANE_ROWS;
        const uint width = B_ALONG_K ? B_OCTET_RUN : 1;
        if (B_PLANE_OCTETS % 128 != 0 && unit >= B_PLANE_OCTETS) break;
        b_Stored values[OCTET_ELEMENTS];
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i += width) {
            const uint at = b_raw_at(plane_row / B_UNFOLDED, OCTET_ELEMENTS * octet + i);
            READ_RUN(__local, b_Stored, values + i, (__local b_Stored *)(block + at), width);
        }
        B_WRITE_OCTET(__local, block + B_RAW_BYTES, plane_row, octet, values, conjugates);
    }
}
#elif ROUNDS_BY_TMA
// For an operand that TMA cannot bring after all.
INLINE void round_narrow(__local uint *block, uint item) {
    UNROLL_BY_4 for (uint at = item; at < B_RAW_BYTES / 4; at += 128) block[at] = round_to_tf32(as_float(block[at]));
}
#endif

// The producer's place in the ring. TMA tells the consumers itself when a stage is full. Copies by work-items do not, so
// the producer keeps up to IN_FLIGHT stages of those, and hands over the oldest.
typedef struct {
    PipelineState newest;  // the next stage to fill
    PipelineState oldest;  // the next stage to hand over
    uint in_flight;
    bool a_by_tma, b_by_tma;
    Conjugates conjugates;
} Producer;

// Hands the oldest stage in flight to the consumers, once its copies have landed.
INLINE void hand_over(Producer *producer, Pipeline pipeline, uint item) {
    PipelineState *oldest = &producer->oldest;
    AWAIT_COPIES(IN_FLIGHT - 1);
#if CONVERTS
    SYNC_SOME(1, 128);
    convert_narrow(stage_at(pipeline, *oldest) + B_OFFSET, producer->conjugates, item);
#elif ROUNDS_BY_TMA
    SYNC_SOME(1, 128);
    if (!producer->b_by_tma) round_narrow((__local uint *)(stage_at(pipeline, *oldest) + B_OFFSET), item);
#endif
    if (WGMMA) fence_async_proxy();
    sync_warp();
    if (item % 32 == 0) arrive_at(full_mbarrier(pipeline, *oldest));
    advance(oldest);
}

INLINE bool copies_by_hand(const Producer *producer) { return !producer->a_by_tma || !producer->b_by_tma; }

// Waits until the next stage is empty, and starts one step of both operands on its way there.
INLINE void fill_stage(Producer *producer, Job job, Pipeline pipeline, Source a_source, Source b_source, Index step,
                       uint item) {
    if (copies_by_hand(producer) && producer->in_flight == IN_FLIGHT) {
        hand_over(producer, pipeline, item);
        producer->in_flight--;
    }
    await_empty(pipeline, producer->newest);
    __local uchar *stage = stage_at(pipeline, producer->newest);
    const uint full = full_mbarrier(pipeline, producer->newest);
    a_request(job, a_source, step, stage, full, producer->a_by_tma, false, item);
    b_request(job, b_source, step, stage + B_OFFSET, full, producer->b_by_tma, pipeline.multicast, item);
    if (copies_by_hand(producer)) {
        close_copies();
        producer->in_flight++;
    } else {
        arrive_at(full);
    }
    advance(&producer->newest);
}

// Hands over the stages that are still in flight. `hand_over` waits for all but the newest sets of copies, so empty sets
// push the last real ones out.
INLINE void hand_over_rest(Producer *producer, Pipeline pipeline, uint item) {
    for (uint i = producer->in_flight; copies_by_hand(producer) && i < IN_FLIGHT; i++) close_copies();
    ROLLED for (; producer->in_flight > 0; producer->in_flight--) {
        hand_over(producer, pipeline, item);
        close_copies();
    }
}

// A group must not end while another of its cluster has still to arrive at one of its mbarriers.
INLINE void await_cluster(Producer *producer, Pipeline pipeline) {
    ROLLED for (uint i = 0; pipeline.multicast && i < STAGES; i++) {
        await_empty(pipeline, producer->newest);
        advance(&producer->newest);
    }
}

INLINE void produce(Job job, Pipeline pipeline, __local uint *drafts, uint item) {
    Producer producer = {first_to_fill(), first_to_consume(), 0,
                         a_by_tma(job),   b_by_tma(job),      conjugates_of(job.sizes)};
#if A_MAPPED
    if (producer.a_by_tma) a_write_maps(job, drafts, uniform(item / 32));
#endif
#if B_MAPPED
    if (producer.b_by_tma) b_write_maps(job, drafts, uniform(item / 32));
#endif
    if (!copies_by_hand(&producer) && !is_requester(item)) return;

    TileScheduler scheduler = scheduler_of_group(job.sizes);
    Work work;
    while (next_work(&scheduler, job.sizes, &work)) {
        const Tile tile = own_tile(job.sizes, work);
        const Problem problem = problem_of(job, tile.batch);
        const Source a_source = a_open(job, problem, tile);
        const Source b_source = b_open(job, problem, tile);
        const Index end = problem.k == 0 ? 0 : work.first_step + work.steps;
        ROLLED for (Index step = work.first_step; step < end; step++)
            fill_stage(&producer, job, pipeline, a_source, b_source, step, item);
    }
    hand_over_rest(&producer, pipeline, item);
    await_cluster(&producer, pipeline);
}
