//! Every one of GGUF's formats, in every family that has weights in blocks.

use gemmsmith::{
    Element, Engine, Geometry, HyperParams,
    geometry::Family,
    runtime::driver::Driver,
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::best_of;

use crate::{IEEE, cuda::CUDA};

#[track_caller]
fn check(engine: &Engine<impl Driver>, geometry: &Geometry, params: &HyperParams, offset: usize, kinds: &[Data]) {
    let mut settings = Settings::default();
    settings.alpha.re = -0.7;
    settings.beta.re = 1.3;
    settings.offsets = [offset, 0, 1];
    for &data in kinds {
        let result = verify(engine.runtime(), geometry, params, data, &settings);
        assert!(result.is_ok(), "{geometry:#} {params} {data}: {result:?}");
    }
}

fn check_format(format: Element) {
    let problem = |sizes: &str, activations: &str| -> Geometry {
        format!("{sizes}:TN:{format}-{activations}-f32").parse().unwrap()
    };
    // Only the second offset leaves the lines of blocks with no alignment.
    let offsets = [0, format.block_length()];
    for (geometry, keys) in [
        (problem("1001x1x4352", "f16"), "ROW1_COL1_RSG2_KSG4_UNR1024_STG2_ICE1_SSM1"),
        (problem("333x13x2304", "bf16"), "ROW2_COL16_RSG2_KSG2_UNR512_STG3_ICE2_SSM1"),
        (problem("333x3x2304", "f16"), "ROW1_COL4_RSG4_KSG1_UNR256_STG3_ICE1_SSM0"),
    ] {
        let params = format!("stream_SID0_{keys}").parse().unwrap();
        offsets.into_iter().for_each(|offset| check(&CUDA, &geometry, &params, offset, Data::ALL));
    }
    for (geometry, family) in [
        (problem("700x300x1280", "f16"), Family::Tensor),
        (problem("700x300x1280", "f32"), Family::Tensor),
        (problem("700x1x2304", "f32"), Family::Skinny),
    ] {
        check(&CUDA, &geometry, &best_of(family, &CUDA, &geometry), offsets[1], &[Data::Random, Data::Nan]);
    }
    let token = problem("4096x1x4096", "f16");
    check(&IEEE, &token, &IEEE.plan(&token).unwrap().params(), 0, &[Data::Random]);
}

/// They are apart, to run side by side.
macro_rules! tests {
    ($($name:ident: $format:ident,)*) => {
        $(#[test]
        fn $name() {
            check_format(Element::$format);
        })*

        #[test]
        fn no_format_is_left_out() {
            assert!(Element::block_formats().all(|format| [$(Element::$format),*].contains(&format)));
        }
    };
}

tests! {
    q4_0_is_right: Q4_0,
    q4_1_is_right: Q4_1,
    q5_0_is_right: Q5_0,
    q5_1_is_right: Q5_1,
    q8_0_is_right: Q8_0,
    q4_k_is_right: Q4K,
    q5_k_is_right: Q5K,
    q6_k_is_right: Q6K,
    mxfp4_is_right: Mxfp4,
}
