//! The results of GEMV and the level-3 routines. The verifier puts NaN in all that they must not read.

use std::sync::LazyLock;

use gemmsmith::{
    Complex, Element, Engine, Layout, Operand, Value,
    geometry::routine::{Form, Problem, Routine},
    runtime::timing::Contender,
    tune::Fixture,
    verify::{Conditioning, Mismatch, RoutineCase, Settings, TestCase},
};
use gemmsmith_blas::RoutineProblem;
use gemmsmith_peers::{Job, Peer};
use gemmsmith_tests::{engine, every_routine, gemmsmith, general_settings, json_lines, options, run, verify_routine};
use proptest::{prelude::*, sample::select};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| engine(options()));

fn by_openblas<T: Value>(case: &RoutineCase) -> Vec<T> {
    let values = Operand::ALL.map(|operand| case.pattern(operand).to_buffer::<T>());
    let buffers: [&[u8]; 3] = values.each_ref().map(|values| bytemuck::cast_slice(values));
    let mut job = Job::new(gemmsmith_peers::Problem::Routine(*case.problem()), &buffers);
    [job.alpha, job.beta] = case.settings().factors();
    job.offsets = case.settings().offsets;
    let library = Peer::Openblas.load("the host", None).unwrap();
    let mut run = library.prepare(&job).unwrap();
    let mut output = values[case.output_slot() as usize].clone();
    run.time(1).unwrap();
    run.read_output(0, bytemuck::cast_slice_mut(&mut output)).unwrap();
    output
}

/// So the verifier, and our reading of BLAS's arguments, cannot share a mistake with the routines.
#[test]
fn the_verifier_passes_openblas_and_no_other_result() {
    for layout in [Layout::ColumnMajor, Layout::RowMajor] {
        for problem in every_routine(Element::C64, layout, [7, 5]) {
            let problem = Problem { leading: [Some(8), Some(9), Some(10)], ..problem };
            let case = RoutineCase::new(&problem, &general_settings(), Conditioning::Good).unwrap();
            let right = by_openblas::<Complex<f64>>(&case);
            let first = case.settings().offset_of(case.output_slot());
            assert!(case.check(&right).is_ok_and(|error| error < 1e-15), "{problem:?}: {:?}", case.check(&right));
            let spoilt = |at: usize, value| case.check(&[&right[..at], &[value], &right[at + 1..]].concat());
            assert!(spoilt(first, right[first] * (1.0 + 1e-11)).is_err(), "{problem:?}");
            assert_eq!(spoilt(first - 1, Complex::ZERO), Err(Mismatch::Guard(1)), "{problem:?}");
        }
    }
}

#[test]
fn every_option_of_every_routine_is_right() {
    for (element, layout, count) in [(Element::F32, Layout::RowMajor, 46), (Element::C32, Layout::ColumnMajor, 75)] {
        let problems = every_routine(element, layout, [150, 131]);
        assert_eq!(problems.len(), count);
        for problem in problems {
            let result = verify_routine(&ENGINE, &problem, &general_settings());
            assert!(result.is_ok(), "{problem:?}: {result:?}");
        }
    }
}

/// The verifier allows for one rounding of the result, and no more.
#[test]
fn routines_on_16_bit_values_round_once() {
    for (element, layout) in [(Element::F16, Layout::RowMajor), (Element::Bf16, Layout::ColumnMajor)] {
        for problem in every_routine(element, layout, [150, 131]) {
            let result = verify_routine(&ENGINE, &problem, &general_settings());
            assert!(result.is_ok(), "{problem:?}: {result:?}");
        }
    }
}

fn any_problem() -> impl Strategy<Value = Problem> {
    let size = || prop_oneof![1 => 0..3usize, 3 => 3..70usize, 3 => 60..270usize];
    let kinds = (select(Element::UNIFORM), select(&[Layout::ColumnMajor, Layout::RowMajor][..]), [size(), size()]);
    let tight = kinds.prop_flat_map(|(element, layout, sizes)| select(every_routine(element, layout, sizes)));
    (tight, [0..3usize, 0..3, 0..3]).prop_map(|(problem, padding)| {
        let leading = Operand::ALL.map(|operand| {
            let is_vector = problem.variant.routine.form() == Form::Vector && operand != Operand::A;
            let layout = problem.operands()[operand as usize]?;
            Some(if is_vector { 1 } else { layout.leading } + padding[operand as usize])
        });
        Problem { leading, ..problem }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, max_shrink_iters: 40, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_routine_is_right(problem in any_problem(), factors in [select(&[0.0, 1.0, -0.6, 1.7][..]), select(&[0.0, 1.0, 0.5][..])], offsets in [0..9usize, 0..9, 0..9], is_complex: bool) {
        let mut settings = Settings::default();
        settings.alpha.re = factors[0];
        settings.beta.re = factors[1];
        settings.offsets = offsets;
        if is_complex {
            settings.alpha.im = 0.3;
            settings.beta.im = -0.8;
        }
        let result = verify_routine(&ENGINE, &problem, &settings);
        prop_assert!(result.is_ok(), "{result:?}");
    }
}

#[test]
fn zero_sizes_and_factors_follow_blas() {
    for (sizes, alpha, beta) in [
        ([0, 3], 1.0, 2.0),
        ([3, 0], 1.0, 2.0),
        ([3, 0], 1.0, 1.0),
        ([3, 4], 0.0, 0.0),
        ([3, 4], 0.0, 1.0),
        ([3, 4], 2.0, 0.0),
    ] {
        let mut settings = Settings::default();
        settings.alpha.re = alpha;
        settings.beta.re = beta;
        let mut problems = every_routine(Element::C32, Layout::ColumnMajor, sizes);
        problems.dedup_by_key(|problem| problem.variant.routine);
        for problem in problems {
            let result = verify_routine(&ENGINE, &problem, &settings);
            assert!(result.is_ok(), "{problem:?} {alpha} {beta}: {result:?}");
        }
    }
}

#[test]
fn an_ill_conditioned_solve_is_as_stable_as_that_of_openblas_and_gives_the_same_bits_each_time() {
    let problems = every_routine(Element::F32, Layout::ColumnMajor, [300, 280]);
    for problem in problems.iter().filter(|problem| problem.variant.routine == Routine::Trsm) {
        let solved = || {
            let fixture =
                Fixture::of_routine(ENGINE.runtime(), problem, &Settings::default(), Conditioning::Bad).unwrap();
            ENGINE.running(&RoutineProblem::from(problem), &fixture).time(1).unwrap();
            fixture
        };
        let first = solved();
        let ours = first.check().unwrap();
        let theirs = first.case().check(&by_openblas::<f32>(first.case())).unwrap();
        assert!(ours <= 4.0 * theirs, "{problem:?}: {ours:e} against {theirs:e}");

        // B is at most 1, so this bounds the condition number from below.
        let solution = first.output::<f32>().unwrap();
        assert!(solution.iter().any(|value| value.abs() > 1e7), "{problem:?}");
        let second = solved();
        assert!(
            bytemuck::cast_slice::<f32, u32>(&solution) == bytemuck::cast_slice::<f32, u32>(&second.output().unwrap())
        );
    }
}

#[test]
fn the_command_line_checks_and_times_routines() {
    let place = tempfile::tempdir().unwrap();
    let checked = json_lines(&mut gemmsmith(place.path(), "check --routine gemv,trsm:upper:right 70x20x90:TN"), 0);
    let names = |row: &serde_json::Value| {
        (row["routine"].clone(), row["problem"].as_str().unwrap().parse().unwrap(), row["ok"].clone())
    };
    let expected = [("gemv", "70x1x90:TN"), ("trsm:right:upper:nonunit", "70x20x20:TN")];
    let expected = expected
        .map(|(routine, problem)| (routine.into(), problem.parse::<gemmsmith::Geometry>().unwrap(), true.into()));
    assert_eq!(checked.iter().map(names).collect::<Vec<_>>(), expected);

    let bench = "bench --routine syrk 40x40x30 --against openblas,clblast --runs 1 --run-time 1ms";
    let [row] = &json_lines(&mut gemmsmith(place.path(), bench), 0)[..] else { panic!("there is one routine") };
    let flops = row["gflops"].as_f64().unwrap() * row["seconds"].as_f64().unwrap() * 1e9;
    assert!((flops - 48_000.0).abs() < 1.0, "{row}");
    assert!(["openblas", "clblast"].iter().all(|peer| row["peers"][peer]["error"].as_f64().unwrap() < 1e-6), "{row}");

    for (arguments, cause) in [
        ("check --routine syrk:left 8x8x8", "syrk has no option \"left\""),
        ("check --routine getrf 8x8x8", "expected one of gemv"),
        ("bench --routine trmm 8x8x8:relu", "no epilogue"),
        ("bench --routine trmm --untuned 8x8x8", "cannot be used with"),
    ] {
        let (_, errors) = run(&mut gemmsmith(place.path(), arguments), 2);
        assert!(errors.contains(cause), "{arguments}: {errors}");
    }
}
