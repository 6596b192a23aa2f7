//! GEMV and the level-3 routines, at sizes whose products reach the matrix units.

use gemmsmith::{Accuracy, Complex, Element, Engine, Layout, bf16, runtime::driver::Driver};
use gemmsmith_tests::{every_routine, general_settings, kinds_of_batches, verify_routine};

use crate::{cuda::CUDA, open};

fn verify_every_routine(engine: &Engine<impl Driver>, element: Element, layout: Layout) {
    // The options do not depend on the type, so one type takes them all.
    let step = if element == Element::F32 { 1 } else { 7 };
    for problem in every_routine(element, layout, [1100, 900]).iter().step_by(step) {
        let result = verify_routine(engine, problem, &general_settings());
        assert!(result.is_ok(), "{problem:?}: {result:?}");
    }
}

/// Each compiles dozens of programs, so they are apart, to run side by side.
macro_rules! tests {
    ($($name:ident: $engine:expr, $element:ident, $layout:ident;)*) => {$(
        #[test]
        fn $name() {
            verify_every_routine(&$engine, Element::$element, Layout::$layout);
        }
    )*};
}

tests! {
    f32_is_right_on_opencl: open(Accuracy::Standard, ""), F32, ColumnMajor;
    f32_is_right_on_cuda: CUDA, F32, RowMajor;
    f64_is_right_on_opencl: open(Accuracy::Standard, ""), F64, RowMajor;
    f64_is_right_on_cuda: CUDA, F64, ColumnMajor;
    f16_is_right_on_cuda: CUDA, F16, RowMajor;
    f16_is_right_on_opencl: open(Accuracy::Standard, ""), F16, ColumnMajor;
    bf16_is_right_on_opencl: open(Accuracy::Standard, ""), Bf16, ColumnMajor;
    bf16_is_right_on_cuda: CUDA, Bf16, RowMajor;
    c32_is_right_on_opencl: open(Accuracy::Standard, ""), C32, RowMajor;
    c32_is_right_on_cuda: CUDA, C32, ColumnMajor;
    c64_is_right_on_opencl: open(Accuracy::Standard, ""), C64, RowMajor;
    c64_is_right_on_cuda: CUDA, C64, ColumnMajor;
}

#[test]
fn every_kind_of_batch_is_solved_exactly() {
    let on_opencl = open(Accuracy::Standard, "");
    for (index, solves) in kinds_of_batches().enumerate() {
        solves.verify::<f32, _>(&CUDA);
        match index % 3 {
            0 => solves.verify::<f32, _>(&on_opencl),
            1 => solves.verify::<bf16, _>(&CUDA),
            _ => solves.verify::<Complex<f64>, _>(&CUDA),
        }
    }
}
