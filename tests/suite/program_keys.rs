//! A program is known by its key, and a shape only gives it arguments.

use std::collections::{HashMap, HashSet};

use gemmsmith::{
    codegen::{derive, generate_program},
    geometry::{DeviceProfile, Dialect, Family},
    select::{Policy, Selector},
    tune::{Signatures, Soak},
};
use gemmsmith_tests::{FUSED, Small, engine, options};
use proptest::{prelude::*, sample::select};

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, max_shrink_iters: 0, failure_persistence: None, ..Default::default() })]

    /// A key forgets some parameters. With those put back, the source must still be that of every shape with the key.
    #[test]
    fn equal_keys_give_equal_source(
        seed: u64,
        family in select(Family::ALL),
        signatures in select(&[Signatures::Plain, Signatures::General, Signatures::Small][..]),
        is_cuda: bool,
    ) {
        let mut profile = DeviceProfile::hopper();
        profile.dialect = if is_cuda && family != Family::Cpu { Dialect::Cuda } else { Dialect::OpenCl };
        let soak = Soak::draw(signatures, seed, family, &profile, 3000, 6).unwrap();
        let mut programs = HashMap::new();
        for (geometry, _) in &soak.calls {
            let derived = derive(geometry, &soak.params, &profile).unwrap();
            let expected = programs.entry(derived.program_key()).or_insert_with_key(generate_program);
            let mut with_all_parameters = derived.program_key();
            with_all_parameters.kernel = derived.kernel;
            prop_assert!(generate_program(&with_all_parameters) == *expected, "{geometry} {}", soak.params);
        }
    }
}

/// Otherwise a program would be generated again for nothing, and counts of keys would not be counts of programs.
#[test]
fn the_model_s_choices_have_one_key_for_each_program() {
    let profile = DeviceProfile::hopper();
    let policy = Policy::default();
    let mut keys = HashSet::new();
    for sizes in ["4096x4096x4096", "4096x2x4096", "2x4096x4096", "2000x48x8192", "48x2000x8192", "30x30x30"] {
        for form in ["NN", "TN", "NT:f16", "TN:f16", "TT:f64"] {
            let selector = Selector::new(format!("{sizes}:{form}").parse().unwrap(), &profile, &policy);
            keys.extend(selector.rank(&[]).iter().take(4).map(|choice| choice.derived.program_key()));
        }
    }
    let programs: HashSet<_> = keys.iter().map(generate_program).collect();
    assert!(keys.len() > 40);
    assert_eq!(keys.len(), programs.len());
}

#[test]
fn a_shape_whose_program_is_loaded_generates_no_source() {
    let engine = engine(options().constraints(FUSED.replace("_ICE3", "").parse().unwrap()));
    for problem in ["9x2x40", "300x2x7", "17x5x1000:batch3"] {
        let small = Small::<f32>::new(&engine, problem);
        engine.submit(engine.queue(), &small.geometry, small.operands(2.0, -1.0)).unwrap();
        small.assert_result(&engine, 2.0, -1.0);
        assert_eq!(engine.runtime().programs_generated(), 1, "{problem}");
    }
}
