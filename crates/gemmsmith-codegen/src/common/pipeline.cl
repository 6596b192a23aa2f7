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

INLINE __local uchar *stage_at(Pipeline pipeline, PipelineState state) {
    return pipeline.stages + state.stage * STAGE_BYTES;
}
INLINE uint full_mbarrier(Pipeline pipeline, PipelineState state) { return pipeline.mbarriers + 8 * state.stage; }
INLINE uint empty_mbarrier(Pipeline pipeline, PipelineState state) {
    return pipeline.mbarriers + 8 * (STAGES + state.stage);
}

// All of the group calls this before it uses the ring. The counts are the arrivals that end each mbarrier's phase.
INLINE void init_pipeline(Pipeline pipeline, uint full_arrivals, uint empty_arrivals) {
    // One work-item does it all. With a lane for each stage, the assembler makes a loop over the lanes that is slower.
    if (get_local_id(0) == 0) {
        UNROLL for (uint stage = 0; stage < STAGES; stage++) {
            const PipelineState state = {stage, 0};
            init_mbarrier(full_mbarrier(pipeline, state), full_arrivals);
            init_mbarrier(empty_mbarrier(pipeline, state), empty_arrivals);
        }
        fence_async_proxy();
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void await_full(Pipeline pipeline, PipelineState state) { wait_at(full_mbarrier(pipeline, state), state.phase); }
INLINE void await_empty(Pipeline pipeline, PipelineState state) {
    wait_at(empty_mbarrier(pipeline, state), state.phase);
}
