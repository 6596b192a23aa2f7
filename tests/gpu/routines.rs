//! GEMV and the level-3 routines, at sizes whose products reach the matrix units.

use gemmsmith::{Accuracy, Element, Engine, Layout, runtime::driver::Driver};
use gemmsmith_tests::{every_routine, general_settings, verify_routine};

use crate::{cuda::CUDA, open};

fn verify_every_routine(engine: &Engine<impl Driver>) {
    for (&element, layout) in Element::KNOWN.iter().zip([Layout::ColumnMajor, Layout::RowMajor].into_iter().cycle()) {
        // The options do not depend on the type, so one type takes them all.
        let step = if element == Element::F32 { 1 } else { 7 };
        for problem in every_routine(element, layout, [1100, 900]).iter().step_by(step) {
            let result = verify_routine(engine, problem, &general_settings());
            assert!(result.is_ok(), "{problem:?}: {result:?}");
        }
    }
}

#[test]
fn every_routine_is_right_on_opencl() {
    verify_every_routine(&open(Accuracy::Standard, ""));
}

#[test]
fn every_routine_is_right_on_cuda() {
    verify_every_routine(&CUDA);
}
