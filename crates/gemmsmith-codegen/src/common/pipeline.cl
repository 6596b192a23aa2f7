// ---- The pipeline: a ring of stages between the producer and the consumers.

#define B_OFFSET A_BYTES
#define STAGE_BYTES (A_BYTES + B_BYTES)

// A stage has an mbarrier whose phase ends when it is full, and one whose phase ends when it is empty. The groups of a
// cluster `multicast` the narrow operand, if TMA brings both. A stage must then be empty in all of them.
typedef struct {
    __local uchar *stages;
    uint mbarriers;
    bool multicast;
} Pipeline;

// The stage that the producer or a consumer is at, and the parity of the phase that it will wait for there.
typedef struct {
    uint stage, phase;
} PipelineState;

INLINE __local uchar *stage_at(Pipeline pipeline, PipelineState state) {
    return pipeline.stages + state.stage * STAGE_BYTES;
}
INLINE uint full_mbarrier(Pipeline pipeline, PipelineState state) { return pipeline.mbarriers + 8 * state.stage; }
INLINE uint empty_mbarrier(Pipeline pipeline, PipelineState state) {
    return pipeline.mbarriers + 8 * (STAGES + state.stage);
}

INLINE void advance(PipelineState *state) {
    state->stage++;
    if (state->stage == STAGES) {
        state->stage = 0;
        state->phase ^= 1;
    }
}

INLINE PipelineState before(PipelineState state) {
    const PipelineState earlier = {(state.stage == 0 ? STAGES : state.stage) - 1, state.phase ^ (state.stage == 0)};
    return earlier;
}

// All of the group calls this before it uses the ring. The counts are the arrivals that end each mbarrier's phase.
INLINE void init_pipeline(Pipeline pipeline, uint full_arrivals, uint empty_arrivals) {
    const uint item = get_local_id(0);
    if (item < STAGES) {
        const PipelineState state = {item, 0};
        init_mbarrier(full_mbarrier(pipeline, state), full_arrivals);
        init_mbarrier(empty_mbarrier(pipeline, state), empty_arrivals);
        fence_async_proxy();
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE PipelineState first_to_consume(void) {
    const PipelineState state = {0, 0};
    return state;
}

// A wait for phase 1 of a new mbarrier ends at once, so the producer finds every stage empty at first.
INLINE PipelineState first_to_fill(void) {
    const PipelineState state = {0, 1};
    return state;
}

INLINE void await_full(Pipeline pipeline, PipelineState state) { wait_at(full_mbarrier(pipeline, state), state.phase); }
INLINE void await_empty(Pipeline pipeline, PipelineState state) {
    wait_at(empty_mbarrier(pipeline, state), state.phase);
}
