//! Invariant results, on the CPU's own kernels and on those that other architectures would run.

use gemmsmith::{
    Engine, EngineOptions,
    cache::Entry,
    geometry::{Family, architecture::GENERIC},
    verify::Data,
};
use gemmsmith_tests::{Witness, engine, in_own_process, options};

/// m, n and the batch.
const SIZES: [[usize; 3]; 6] = [[150, 131, 1], [1, 1, 1], [300, 1, 1], [3, 200, 1], [17, 9, 5], [700, 2, 1]];

fn invariant() -> EngineOptions {
    options().invariant(true)
}

#[test]
fn any_rows_and_columns_in_any_batch_and_layout_keep_their_bits() {
    let engine = engine(invariant());
    for (types, k) in [("f32:rowbias:gelu", 2501), ("q4_k-f32-f32", 1280), ("f16", 700), ("c64", 333)] {
        let mut witness = Witness::new(types, k, Data::Random);
        witness.observe_choices(&engine, &SIZES);
        assert!(witness.distinct_results() > 100, "{types}");
    }
}

#[test]
fn a_gpu_s_fma_kernels_keep_their_bits_with_any_workspace() {
    let mut witness = Witness::new("f32", 1001, Data::Subnormal);
    for (sizes, options) in [(&SIZES[..3], invariant()), (&SIZES[3..], invariant().workspace_limit(0))] {
        witness.observe_choices(&engine(options.imitating(Some(&GENERIC))), sizes);
    }
    assert!(witness.families.contains(&Family::Tiled) && witness.distinct_results() > 100);
}

#[test]
fn a_tuning_entry_is_used_only_if_it_keeps_the_bits() {
    let ordinary = engine(options());
    let untuned = engine(invariant());
    let mut witness = Witness::new("f32", 3000, Data::Random);
    witness.observe_choices(&untuned, &SIZES[..1]);
    let geometry = witness.draw_problem([40, 3, 1]);
    let plan_with_entry = |params| {
        let tuned = engine(invariant());
        let entry = Entry::new(tuned.profile().into(), &geometry, params);
        tuned.store().update(|tunings| drop(tunings.insert(entry))).unwrap();
        (tuned.plan(&geometry).unwrap(), tuned)
    };
    let choices_of =
        |engine: &Engine| Vec::from_iter(engine.choices(&geometry).unwrap().into_iter().map(|one| one.derived));
    let last_invariant = choices_of(&untuned).pop().unwrap();
    let varying = choices_of(&ordinary).into_iter().find(|kernels| kernels.order() != last_invariant.order()).unwrap();
    for (params, is_used) in [(last_invariant.params, true), (varying.params, false)] {
        let (plan, tuned) = plan_with_entry(params);
        assert_eq!(plan.params() == params, is_used, "{params}");
        witness.observe(&tuned, &geometry, &plan);
    }
}

/// Without this, the tests above could pass on kernels that all add alike.
#[test]
#[should_panic = "and was"]
fn the_default_does_change_bits_with_the_sizes() {
    Witness::new("f32", 2501, Data::Random).observe_choices(&engine(options()), &SIZES[..3]);
}

#[test]
fn the_variable_sets_the_default() {
    in_own_process(
        |_| vec![("GEMMSMITH_INVARIANT", "1")],
        || assert!(options().policy().invariant && !options().invariant(false).policy().invariant),
    );
}
