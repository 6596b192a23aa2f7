//! The CUDA back end, on a mock of its driver.

use std::{fs, process::Command};

use gemmsmith::{
    Accuracy, Element, Geometry,
    codegen::{Program, derive, generate},
    geometry::{DeviceProfile, Dialect, Family, NvidiaUnits},
    select::{Policy, Selector, scaled_tf32_repertoire},
};
use gemmsmith_cuda::nvrtc::Nvrtc;
use gemmsmith_tests::{MockNvidia, in_own_process, json_lines, run, with_python};

/// Between them, every part of each family's text, and every way of feeding the tensor cores.
const KINDS: [(Family, &str); 13] = [
    (Family::Tiled, "1000x700x900:NT"),
    (Family::Tiled, "93x93x4001:CN:c64:lower"),
    (Family::Tiled, "300x200x100:TN:f16-f32-bf16:colbias:silu:out"),
    (Family::Skinny, "4096x1x4096:TN:bf16-f32-f32:rowbias"),
    (Family::Skinny, "512x8x50000:f64:batch2"),
    (Family::Tensor, "4096x4096x4096:TN:rowbias:gelutanh"),
    (Family::Tensor, "1001x40x3001:NT"),
    (Family::Tensor, "600x600x600:CN:c32:upper"),
    (Family::Tensor, "4096x4096x4096:bf16:colbias:gelu"),
    (Family::Tensor, "300x30x500:TT:f16-f16-f32:batch3"),
    (Family::Tensor, "1024x1024x1024:f64"),
    (Family::Stream, "4096x16x4096:TN:q4_0-f16-f16:rowbias"),
    (Family::Stream, "3x4000x3001:TN:bf16"),
];

/// With the KiB of shared memory that a block may ask for.
const ARCHITECTURES: [(u32, usize); 7] = [(75, 64), (80, 163), (86, 99), (89, 99), (90, 227), (100, 227), (120, 99)];

fn profile(capability: u32, shared_kibibytes: usize) -> DeviceProfile {
    let mut profile = DeviceProfile::hopper();
    profile.dialect = Dialect::Cuda;
    profile.compute_capability = Some(capability);
    if capability != 90 {
        profile.nvidia_units = (capability >= 80).then(|| NvidiaUnits::new((shared_kibibytes - 1) << 10));
    }
    profile
}

#[track_caller]
fn assert_assembles(nvrtc: &Nvrtc, program: &Program, case: &str) {
    assert_eq!(nvrtc.compile(program).map(|cubin| cubin.starts_with(b"\x7fELF")), Ok(true), "{case}");
}

#[test]
fn nvrtc_assembles_every_kind_of_kernel_for_every_architecture() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        for (capability, shared) in ARCHITECTURES {
            let profile = profile(capability, shared);
            for (family, problem) in KINDS {
                let mut policy = Policy::default();
                policy.accuracy = Accuracy::Standard;
                // Where matrix units are no faster at f32, their kernels are offered only on request.
                if family == Family::Tensor {
                    policy.constraints = "tensor".parse().unwrap();
                }
                let ranked = Selector::new(problem.parse::<Geometry>().unwrap(), &profile, &policy).rank(&[]);
                let Some(choice) = ranked.iter().find(|choice| choice.derived.params.family() == family) else {
                    let needs_ampere = matches!(family, Family::Tensor | Family::Stream);
                    assert!(needs_ampere && capability < 80, "sm_{capability} has nothing for {problem}");
                    continue;
                };
                let case = format!("sm_{capability} {problem} {}", choice.derived.params);
                assert_assembles(nvrtc, &generate(&choice.derived).program, &case);
            }
        }
    });
}

#[test]
fn nvrtc_assembles_two_parts_staged_results_and_clusters() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        for (architecture, problem, keys) in [
            (ARCHITECTURES[1], "700x300x900:NT", "SID0_ATM0_WFE0_NFE2_HLF1"),
            (ARCHITECTURES[6], "700x300x900:CN:c32", "SID1_ATM0_WFE2_NFE2_HLF1"),
            (ARCHITECTURES[4], "700x300x900:batch2", "SID0_ATM1_WFE1_NFE2_HLF1_OUT8_CLU2"),
            (ARCHITECTURES[4], "700x300x900:TT:f16", "SID1_ATM1_WFE1_NFE1_OUT16_CLU2"),
        ] {
            let params = format!("tensor_{keys}_TFM0_WGS2_ROW1_COL64_STG3_RDY1_RES1_BND8_ICE2").parse().unwrap();
            let derived = derive(&problem.parse().unwrap(), &params, &profile(architecture.0, architecture.1));
            assert_assembles(nvrtc, &generate(&derived.unwrap()).program, &format!("{problem} {params}"));
        }
    });
}

#[test]
fn nvrtc_assembles_scaled_tf32_for_every_architecture_with_matrix_units() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        for (capability, shared) in ARCHITECTURES.into_iter().filter(|&(capability, _)| capability >= 80) {
            let kernels = scaled_tf32_repertoire(&profile(capability, shared));
            assert_assembles(nvrtc, &generate(&kernels[0]).program, &format!("sm_{capability}"));
        }
    });
}

#[test]
fn nvrtc_assembles_products_by_residues_with_their_parts() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        let mut policy = Policy::default();
        policy.constraints = "residues".parse().unwrap();
        for ((capability, shared), problem) in
            [(ARCHITECTURES[1], "NN:f64:rowbias"), (ARCHITECTURES[4], "CN:c64:lower"), (ARCHITECTURES[6], "NT:c32")]
        {
            let profile = profile(capability, shared);
            let selector = Selector::new(format!("2048x2048x2048:{problem}").parse().unwrap(), &profile, &policy);
            let own = selector.rank(&[]).swap_remove(0).derived;
            let parts = selector.parts_without_fall_back(&own).unwrap().unwrap();
            for kernels in parts.all().chain([&own]) {
                assert_assembles(nvrtc, &generate(kernels).program, &format!("{problem} {}", kernels.params));
            }
        }
    });
}

#[test]
fn nvrtc_assembles_the_small_types() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        let ada = ARCHITECTURES[3];
        let hopper = ARCHITECTURES[4];
        for ((capability, shared), problem, constraints) in [
            (hopper, "TN:q4_0-f16-f16", "tensor_WFE0_SID0"),
            (ada, "NN:bf16-q8_0-bf16", "tensor_WFE0_SID1"),
            (hopper, "TN:q8_0-f32-f32", "tensor"),
            (hopper, "TN:i8-i8-i32:relu", "tensor"),
            (ada, "NT:i8-i8-i32", "tensor"),
            (hopper, "TN:e4m3-e5m2-bf16:rowscaled", "tensor_BYT1"),
            (ada, "TN:e4m3-e4m3-f32:scaled", "tensor_BYT1"),
            (ada, "NT:e5m2-f16-f16", "matrix"),
            (ada, "TN:q4_0-f32-f32", "skinny"),
            (hopper, "TN:q4_k-f16-f16", "tensor_WFE0_SID0"),
            (hopper, "TN:q6_k-f32-f32", "tensor"),
            (ada, "TN:mxfp4-bf16-bf16", "tensor_WFE0_SID0"),
            (ada, "TN:q5_k-f32-f32", "skinny"),
            (ARCHITECTURES[0], "TN:i8-i8-i32", "tiled"),
            (ARCHITECTURES[0], "NN:i8-i8-i32", "matrix"),
        ] {
            let profile = profile(capability, shared);
            let mut policy = Policy::default();
            policy.constraints = constraints.parse().unwrap();
            let geometry = format!("2048x2048x2048:{problem}").parse().unwrap();
            let best = Selector::new(geometry, &profile, &policy).rank(&[]).swap_remove(0);
            assert_assembles(nvrtc, &generate(&best.derived).program, &format!("{problem} {}", best.derived.params));
        }
    });
}

#[test]
fn nvrtc_assembles_the_stream_family_for_every_format() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        for (index, format) in Element::block_formats().enumerate() {
            let (capability, shared) = ARCHITECTURES[3 + index % 2];
            for (activations, scales_sums) in [("f16", 1), ("bf16", 0)] {
                let problem = format!("4096x1x4096:TN:{format}-{activations}-f32").parse().unwrap();
                let params = format!("stream_SID0_ROW1_COL1_RSG2_KSG2_UNR512_STG2_ICE1_SSM{scales_sums}");
                let derived = derive(&problem, &params.parse().unwrap(), &profile(capability, shared)).unwrap();
                assert_assembles(nvrtc, &generate(&derived).program, &format!("{problem:#} {params}"));
            }
        }
    });
}

#[test]
fn nvrtc_assembles_the_matrix_family() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        let mut policy = Policy::default();
        policy.constraints = "matrix".parse().unwrap();
        for ((capability, shared), problem) in
            [(ARCHITECTURES[0], "4096x4096x4096:f16"), (ARCHITECTURES[4], "300x30x5000:TT:bf16-bf16-f32:rowbias")]
        {
            let profile = profile(capability, shared);
            let best = Selector::new(problem.parse().unwrap(), &profile, &policy).rank(&[]).swap_remove(0);
            assert_assembles(nvrtc, &generate(&best.derived).program, problem);
        }
    });
}

#[test]
fn nvrtc_assembles_the_kernels_of_routines() {
    in_own_process(with_python, || {
        let nvrtc = Nvrtc::for_driver(13).unwrap();
        for (&element, &(capability, shared)) in Element::UNIFORM.iter().zip(ARCHITECTURES.iter().cycle()) {
            for program in gemmsmith_blas::programs(&profile(capability, shared), element) {
                assert_assembles(nvrtc, &program, &element.to_string());
            }
        }
    });
}

#[test]
fn the_c_interface_takes_pointers_and_streams_and_needs_no_opencl() {
    let machine = MockNvidia::with_cublas(13);
    let mut command = Command::new(machine.compile("cuda_library.c", &["-lgemmsmith"]));
    let (out, _) = run(machine.hosts(&mut command).env("OCL_ICD_VENDORS", "/nowhere"), 0);
    let launches: Vec<_> = out.lines().filter_map(|line| line.strip_prefix("ours: ")).collect();
    let rest = "factors 0xa000000000 0xb000000000 result 0xc000000000 alpha 2 beta 3";
    let update = format!("context 0xc1 stream 0x52 {}", rest.replace("0xb", "0xa"));
    assert_eq!(
        launches,
        [format!("context 0xc1 stream 0x51 {rest}"), format!("context 0xc0 stream (nil) {rest}"), update]
    );
}

#[test]
fn the_command_line_names_cuda_devices_and_needs_no_opencl() {
    let machine = MockNvidia::with_cublas(13);
    let command = |arguments: &str| {
        let mut command = machine.gemmsmith(arguments);
        command.env("OCL_ICD_VENDORS", "/nowhere").env("GEMMSMITH_BINARY_CACHE", machine.path().join("programs"));
        command
    };
    let (listed, _) = run(&mut command("devices"), 0);
    assert!(listed.contains("cuda:0") && listed.contains("cuda:1") && listed.contains("tensor"), "{listed}");
    assert!(run(&mut command("devices --device cuda:2"), 2).1.contains("cuda:0, cuda:1"));

    let warm = || json_lines(&mut command("warm --device cuda:1 4096x4096x4096 4096x1x4096"), 0).remove(0);
    assert_eq!([&warm()["compiled"], &warm()["compiled"]], [2, 0]);
    // The mock computes nothing.
    assert!(run(&mut command("check --device cuda:0 64x64x64"), 1).0.contains("FAILED"));

    run(&mut command("emit --device cuda:0 4096x4096x4096:rowbias --out out"), 0);
    assert!(fs::read_to_string(machine.path().join("out/kernels.cu")).unwrap().contains("__global__"));
}
