//! The stream family.

use gemmsmith::{
    Engine,
    codegen::derive,
    geometry::NvidiaUnits,
    runtime::driver::Driver,
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::Small;

use crate::{STANDARD, cuda::CUDA};

/// Each way of filling a stage: whole lines by TMA, chunks for a partial step or for blocks that start anywhere, and
/// single values for 16-bit lines that do.
fn verify_streaming(engine: &Engine<impl Driver>) {
    let mut settings = Settings::default();
    settings.alpha.re = -0.7;
    settings.beta.re = 1.3;
    for (problem, offset, keys) in [
        ("1001x1x4096:TN:q4_0-f16-f16", 0, "SID0_ROW2_COL1_RSG1_KSG8_UNR1024_STG2_ICE1"),
        ("333x13x2080:TN:q4_0-bf16-f32:rowbias:silu:batch2", 32, "SID0_ROW1_COL16_RSG3_KSG2_UNR256_STG3_ICE3"),
        ("5x700x4384:TN:f16-q8_0-f16:out", 0, "SID1_ROW3_COL4_RSG2_KSG4_UNR512_STG3_ICE2"),
        ("515x40x3000:TN:bf16:colbias:gelu", 0, "SID0_ROW2_COL32_RSG2_KSG4_UNR256_STG4_ICE2"),
        ("77x77x1001:TN:f16-f16-f32:lower", 0, "SID1_ROW1_COL64_RSG1_KSG2_UNR64_STG2_ICE1"),
        ("300x8x2048:TN:f16", 1, "SID0_ROW4_COL8_RSG1_KSG8_UNR256_STG3_ICE1"),
    ] {
        settings.offsets = [offset; 3];
        let params = format!("stream_{keys}").parse().unwrap();
        for data in [Data::Random, Data::Nan] {
            let result = verify(engine.runtime(), &problem.parse().unwrap(), &params, data, &settings);
            assert!(result.is_ok(), "{problem} {params} {data}: {result:?}");
        }
    }
}

#[test]
fn every_way_of_filling_a_stage_is_right_through_opencl() {
    verify_streaming(&STANDARD);
}

#[test]
fn every_way_of_filling_a_stage_is_right_through_cuda() {
    verify_streaming(&CUDA);
}

#[test]
fn it_is_right_with_the_instructions_of_sm_80() {
    let mut profile = STANDARD.profile().clone();
    profile.compute_capability = Some(80);
    profile.nvidia_units = Some(NvidiaUnits::new(47 << 10));
    let small = Small::<gemmsmith::f16>::new(&STANDARD, "304x7x520:TN:f16");
    let params = "stream_SID0_ROW2_COL8_RSG1_KSG4_UNR128_STG3_ICE2".parse().unwrap();
    let executable = STANDARD.runtime().load(derive(&small.geometry, &params, &profile).unwrap()).unwrap();
    executable.submit(STANDARD.queue(), small.operands(2.0, -1.0)).unwrap();
    small.assert_result(&STANDARD, 2.0, -1.0);
}
