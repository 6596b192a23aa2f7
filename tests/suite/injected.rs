//! Failures of the driver give an error or another kernel, and never a wrong C.

use gemmsmith::{Error, runtime};
use gemmsmith_tests::{Driver, FUSED, PACKED_AND_SPLIT, Small, engine, in_own_process, options};

#[test]
fn with_a_limit_of_zero_no_buffer_is_allocated() {
    in_own_process(Driver::build, || {
        let engine = engine(options().workspace_limit(0));
        let driver = Driver::open();
        for problem in ["1000x1000x1000", "8x8x100000"] {
            let small = Small::<f32>::new(&engine, problem);
            let before = driver.calls("buffers");
            engine.submit(engine.queue(), &small.geometry, small.operands(1.0, 1.0)).unwrap();
            small.assert_result(&engine, 1.0, 1.0);
            assert!(before >= 3 && driver.calls("buffers") == before);
        }
    });
}

#[test]
fn refused_workspace_is_an_error_for_a_plan_and_a_new_plan_for_a_call() {
    in_own_process(Driver::build, || {
        let options = options().constraints(FUSED.replace("_ICE3", "").parse().unwrap());
        let engine = engine(options);
        let driver = Driver::open();
        // A lazy driver fails only when the memory is first used.
        for kind in ["buffers", "fills"] {
            let small = Small::<f32>::new(&engine, "8x2x20000");
            driver.fail(kind, 0, 2);
            let refusal = engine.plan(&small.geometry).unwrap().submit(engine.queue(), small.operands(1.0, 1.0));
            assert!(matches!(refusal, Err(Error::Runtime(runtime::Error::NoWorkspace { .. }))), "{refusal:?}");
            small.assert_result(&engine, 0.0, 1.0);
            engine.submit(engine.queue(), &small.geometry, small.operands(1.0, 1.0)).unwrap();
            small.assert_result(&engine, 1.0, 1.0);
            assert_eq!(engine.runtime().workspace_bytes(), 0);
        }
    });
}

#[test]
fn a_plan_by_residues_that_is_refused_its_workspace_runs_its_fall_back() {
    in_own_process(Driver::build, || {
        let engine = engine(options());
        let small = Small::<f64>::new(&engine, "40x30x50:f64");
        let plan = engine.plan_with(&small.geometry, &"residues_FST0_ICE1".parse().unwrap()).unwrap();
        Driver::open().fail("buffers", 0, 1);
        plan.submit(engine.queue(), small.operands(1.0, 1.0)).unwrap();
        small.assert_result(&engine, 1.0, 1.0);
        assert!(engine.runtime().workspace_bytes() < plan.workspace_bytes());
    });
}

#[test]
fn a_kernel_that_does_not_build_or_launch_gives_way_to_the_next() {
    in_own_process(Driver::build, || {
        for kind in ["builds", "limits", "launches"] {
            let engine = engine(options().reads_c(true));
            let small = Small::<f32>::new(&engine, "8x8x8");
            Driver::open().fail(kind, 0, 1);
            engine.submit(engine.queue(), &small.geometry, small.operands(1.0, 1.0)).unwrap();
            small.assert_result(&engine, 1.0, 1.0);
            let ranked = engine.choices(&small.geometry).unwrap();
            assert_eq!(engine.plan(&small.geometry).unwrap().params(), ranked[1].derived.params, "{kind}");
        }
    });
}

#[test]
fn whichever_launch_fails_c_is_untouched_and_the_plan_still_works() {
    in_own_process(Driver::build, || {
        let engine = engine(options());
        for launch in 0..4 {
            let small = Small::<f32>::new(&engine, "20x10x30");
            let plan = engine.plan_with(&small.geometry, &PACKED_AND_SPLIT.parse().unwrap()).unwrap();
            Driver::open().fail("launches", launch, 1);
            let refusal = plan.submit(engine.queue(), small.operands(1.0, 2.0)).unwrap_err();
            assert!(refusal.to_string().contains("CL_OUT_OF_RESOURCES"), "{refusal}");
            small.assert_result(&engine, 0.0, 1.0);
            plan.submit(engine.queue(), small.operands(1.0, 2.0)).unwrap();
            small.assert_result(&engine, 1.0, 2.0);
        }
    });
}

#[test]
fn a_plan_passes_over_a_kernel_that_allows_too_small_a_group() {
    in_own_process(Driver::build, || {
        let engine = engine(options());
        let geometry = "8x8x8".parse().unwrap();
        Driver::open().fail("limits", 0, 1);
        assert_eq!(engine.plan(&geometry).unwrap().params(), engine.choices(&geometry).unwrap()[1].derived.params);
    });
}

#[test]
fn a_program_that_does_not_build_is_tried_once() {
    in_own_process(Driver::build, || {
        let engine = engine(options());
        let driver = Driver::open();
        driver.fail("builds", 0, 100);
        for problem in ["8x2x40", "9x2x50", "10x2x60"] {
            assert!(engine.plan_with(&problem.parse().unwrap(), &FUSED.parse().unwrap()).is_err());
        }
        assert_eq!(driver.calls("builds"), 1);
    });
}

#[test]
fn a_rewrite_that_finds_nothing_is_a_failure_to_build() {
    let mut program = gemmsmith::codegen::Program::default();
    (program.source, program.rewrites) =
        ("__kernel void idle(void) {}".into(), vec![["exit; //@@".into(), String::new()]]);
    let error = engine(options()).runtime().build(&program).unwrap_err();
    assert!(error.is_kernel_fault() && error.to_string().contains("no \"exit; //@@\" to rewrite"), "{error}");
}
