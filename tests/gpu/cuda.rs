//! The CUDA back end, and the stand-in for cuBLAS.

use std::{fs, process::Command, sync::LazyLock};

use gemmsmith::{
    Engine, Location, Operands,
    cache::Tunings,
    cuda::{Buffer, Cuda, Stream},
    geometry::Dialect,
    verify::Data,
};
use gemmsmith_tests::{artifacts, gemmsmith, json_lines, options, run};

use crate::{Factors, STANDARD, kernels::verify_staging, signed};

pub static CUDA: LazyLock<Engine<Cuda>> =
    LazyLock::new(|| Engine::on_cuda(Cuda::primary(0).unwrap(), options().binary_cache(Location::Default)).unwrap());

fn bits(values: Vec<f32>) -> Vec<u32> {
    // The two compilers need not agree on a NaN's payload.
    values.into_iter().map(|value| if value.is_nan() { f32::NAN } else { value }.to_bits()).collect()
}

/// Makes `calls` calls on a new stream, and returns the last one's result.
fn on_cuda(factors: &Factors, plan: &gemmsmith::Plan<Cuda>, calls: usize) -> Vec<u32> {
    let geometry = factors.geometry();
    let stream = Stream::new(CUDA.cuda()).unwrap();
    let [a, b] = [&factors.a, &factors.b].map(|values| Buffer::from_slice(CUDA.cuda(), values).unwrap());
    let c = Buffer::new(CUDA.cuda(), geometry.m() * geometry.n()).unwrap();
    (0..calls).for_each(|_| plan.submit(&stream, Operands::new(1.0, &a, &b, 0.0, &c)).unwrap());
    bits(c.to_vec(&stream).unwrap())
}

#[test]
fn clusters_are_right_at_every_edge() {
    verify_staging(&CUDA, "_CLU2");
}

#[test]
fn both_back_ends_give_the_same_bits_on_every_kind_of_data() {
    for (shape, &data) in [[1500, 1100, 300], [700, 90, 3000]]
        .into_iter()
        .flat_map(|shape| Data::ALL.iter().map(move |data| (shape, data)))
    {
        let factors = Factors::of_kind(shape, data);
        let params = STANDARD.plan(&factors.geometry()).unwrap().params();
        let found = on_cuda(&factors, &CUDA.plan_with(&factors.geometry(), &params).unwrap(), 1);
        assert!(found == bits(factors.on(&STANDARD, Some(&params))), "{shape:?} {data} {params}");
    }
}

#[test]
fn many_streams_share_one_plan_and_its_workspace() {
    let factors = Factors::draw([700, 90, 3000], |random, _, _| signed(random));
    let plan = CUDA.plan(&factors.geometry()).unwrap();
    assert!(plan.workspace_bytes() > 0);
    let alone = on_cuda(&factors, &plan, 1);
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| assert!(on_cuda(&factors, &plan, 200) == alone));
        }
    });
}

#[test]
fn exported_kernels_run_with_only_the_toolkit() {
    let directory = tempfile::tempdir().unwrap();
    run(&mut gemmsmith(directory.path(), "emit --device cuda:0 1500x1100x900:TN:rowbias:gelutanh --out ."), 0);
    run(Command::new("nvcc").args(["main.c", "-lcuda", "-lnvrtc", "-o", "gemm"]).current_dir(&directory), 0);
    let (out, _) = run(Command::new(directory.path().join("gemm")).current_dir(&directory), 0);
    assert_eq!(out, "the result is right\n");
}

#[test]
fn a_program_written_for_cublas_is_served_on_streams_and_in_graphs() {
    let directory = tempfile::tempdir().unwrap();
    let [file, program] = ["real_cublas.cu", "program"].map(|name| directory.path().join(name));
    fs::write(&file, include_str!("../programs/real_cublas.cu")).unwrap();
    run(Command::new("nvcc").args(["-O2", "-lcublas", "-lcublasLt", "-o"]).args([&program, &file]), 0);

    let mut command = Command::new(artifacts().join("gemmsmith"));
    let (out, report) = run(command.args(["run", "--quiet", "--json", "--"]).arg(program), 0);
    let expected: u64 = out.trim().parse().unwrap();
    let counts: serde_json::Value = serde_json::from_str(report.lines().last().unwrap()).unwrap();
    assert_eq!(counts["served_for_cublas"], expected, "{report}");
}

#[test]
fn a_problem_that_is_tuned_through_opencl_is_timed_and_served_through_cuda_too() {
    let place = tempfile::tempdir().unwrap();
    let rows = |arguments: &str| json_lines(&mut gemmsmith(place.path(), arguments), 0);
    rows("tune 700x48x900:TN --time 0s --against cublas --jobs 1");
    let tunings = Tunings::load(&place.path().join("tunings.ron")).unwrap();
    let timed = tunings.entries().iter().map(|entry| (entry.device.back_end, entry.over_cublas.is_some()));
    assert_eq!(timed.collect::<Vec<_>>(), [(Some(Dialect::OpenCl), true), (Some(Dialect::Cuda), true)]);
    assert_eq!(rows("explain 700x48x900:TN --device cuda:0")[0]["source"], "exact");
}

#[test]
fn memcheck_finds_nothing_in_a_short_soak() {
    let mut command = Command::new("compute-sanitizer");
    command.args(["--tool", "memcheck", "--error-exitcode", "3"]).arg(artifacts().join("gemmsmith"));
    let soak = "soak --device cuda:0 --no-cache --time 20s --largest 300 --family tensor,stream,tiled,skinny,matrix";
    let (out, _) = run(command.args(soak.split(' ')), 0);
    assert!(out.contains("; 0 failed") && out.contains("ERROR SUMMARY: 0 errors"), "{out}");
}

#[test]
fn relayed_units_have_the_bits_of_whole_ones() {
    // 289 tiles leave most of a third wave idle on any Hopper.
    let factors = Factors::of_kind([2176, 2176, 700], Data::Inf);
    let keys = "tensor_SID0_ATM1_TFM0_WGS2_ROW1_COL128_STG4_RDY2_WFE1_NFE2_RES1_BND8";
    let [whole, relayed] = [1, 2]
        .map(|slices| CUDA.plan_with(&factors.geometry(), &format!("{keys}_ICE{slices}").parse().unwrap()).unwrap());
    assert!(relayed.workspace_bytes() > whole.workspace_bytes());
    assert!(on_cuda(&factors, &relayed, 3) == on_cuda(&factors, &whole, 1));
}
