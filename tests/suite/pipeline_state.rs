//! The state of the ring of stages. Only a GPU runs its kernels, and a wait for the wrong phase would hang that GPU.

use gemmsmith_tests::output_of_c_program;

#[test]
fn a_jump_by_many_steps_reaches_the_same_stage_and_phase_as_single_steps() {
    // The program makes the assertions itself.
    output_of_c_program("pipeline_state.c", "");
}
