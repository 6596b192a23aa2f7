// ---- A place in the pipeline's ring of stages.

// The stage that the producer or a consumer is at, and the parity of the phase that it will wait for there.
typedef struct {
    uint stage, phase;
} PipelineState;

INLINE void advance(PipelineState *state) {
    state->stage++;
    if (state->stage == STAGES) {
        state->stage = 0;
        state->phase ^= 1;
    }
}

INLINE void advance_by(PipelineState *state, Index steps) {
    const Index unwrapped_stage = state->stage + steps;
    state->stage = unwrapped_stage % STAGES;
    state->phase ^= unwrapped_stage / STAGES % 2;
}

INLINE PipelineState before(PipelineState state) {
    const PipelineState earlier = {(state.stage == 0 ? STAGES : state.stage) - 1, state.phase ^ (state.stage == 0)};
    return earlier;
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
