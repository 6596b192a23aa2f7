// Runs the kernels' own arithmetic of the pipeline's state on the host, for rings of every length that a kernel may have.

#include <assert.h>
#include <stdbool.h>

#define INLINE static inline
#define STAGES stage_count
typedef unsigned uint, Index;
static uint stage_count;

#include "../../crates/gemmsmith-codegen/src/common/pipeline_state.cl"

static bool are_equal(PipelineState one, PipelineState other) {
    return one.stage == other.stage && one.phase == other.phase;
}

// Walks round the ring several times, and compares each place with a jump from the start.
static void check_jumps_from(PipelineState start) {
    PipelineState walked = start;
    for (Index steps = 0; steps < 5 * STAGES; steps++) {
        PipelineState jumped = start;
        advance_by(&jumped, steps);
        assert(are_equal(jumped, walked));
        advance(&walked);
        assert(are_equal(before(walked), jumped));
    }
}

int main(void) {
    for (stage_count = 2; stage_count <= 12; stage_count++) {
        for (uint stage = 0; stage < STAGES; stage++) {
            check_jumps_from((PipelineState){stage, 0});
            check_jumps_from((PipelineState){stage, 1});
        }
    }
}
