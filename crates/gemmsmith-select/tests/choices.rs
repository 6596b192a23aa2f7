//! What the model's choices promise, on devices that need not be here.

use std::collections::HashSet;

use gemmsmith_cache::Store;
use gemmsmith_derived::{Derived, Reduction, Shape};
use gemmsmith_geometry::{
    Accuracy, DeviceKind, DeviceProfile, Dialect, Element, Family, Geometry, NvidiaUnits, Operand,
};
use gemmsmith_select::{Chooser, Known, Policy, Selector, Source};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn devices() -> [DeviceProfile; 5] {
    let mut ampere = DeviceProfile::hopper();
    let mut tiny = DeviceProfile::generic(DeviceKind::Gpu);
    ampere.compute_capability = Some(86);
    ampere.nvidia_units = Some(NvidiaUnits::new(98 << 10));
    tiny.largest_group = 1;
    tiny.local_bytes = 1024;
    tiny.compute_units = 1;
    [
        DeviceProfile::hopper(),
        ampere,
        DeviceProfile::generic(DeviceKind::Gpu),
        DeviceProfile::generic(DeviceKind::Cpu),
        tiny,
    ]
}

fn shapes(count: usize, element: Element, transposes: [bool; 2]) -> impl Iterator<Item = Geometry> {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    (0..count).map(move |_| {
        let [m, n, k] = [(); 3].map(|()| random.random_range(0.0..13.0f64).exp2() as usize);
        Geometry::builder(m, n, k)
            .element(element)
            .transposed(Operand::A, transposes[0])
            .transposed(Operand::B, transposes[1])
            .build()
            .unwrap()
    })
}

const TRANSPOSES: [[bool; 2]; 4] = [[false, false], [false, true], [true, false], [true, true]];

fn policy(accuracy: Accuracy) -> Policy {
    let mut policy = Policy::default();
    policy.accuracy = accuracy;
    policy
}

#[test]
fn every_problem_has_a_deterministic_kernel_with_no_workspace() {
    let policy = policy(Accuracy::Ieee);
    for (profile, &element) in
        devices().iter().flat_map(|profile| Element::UNIFORM.iter().map(move |element| (profile, element)))
    {
        for geometry in shapes(40, element, [true, false])
            .chain(["0x5x5", "5x5x0", "1x1x1:batch3000000"].map(|text| text.parse().unwrap()))
        {
            let best = Selector::new(geometry.with_workspace(Some(0)), profile, &policy).rank(&[]).swap_remove(0);
            assert!(
                best.seconds.is_finite()
                    && best.derived.workspace.bytes == 0
                    && best.derived.reduction != Reduction::Atomic,
                "{geometry}"
            );
            assert_eq!(best.derived.params.arithmetic(geometry.element()), Accuracy::Ieee);
        }
    }
}

#[test]
fn so_has_every_problem_of_small_types() {
    let policy = policy(Accuracy::Ieee);
    let forms = ["TN:q4_0-f16-f16", "NN:f32-q8_0-f32", "NT:e4m3-e5m2-bf16:rowscaled", "TT:i8-i8-i32"];
    for (profile, form) in devices().iter().flat_map(|profile| forms.map(|form| (profile, form))) {
        for sizes in ["4096x1x4096", "1x4096x32", "3000x2000x1056", "5x5x0"] {
            let geometry = format!("{sizes}:{form}:ws0").parse().unwrap();
            let best = Selector::new(geometry, profile, &policy).rank(&[]).swap_remove(0);
            assert!(best.seconds.is_finite() && best.derived.workspace.bytes == 0, "{geometry}");
            assert_eq!(best.derived.params.arithmetic(geometry.signature().multiplied()), Accuracy::Ieee);
        }
    }
}

#[test]
fn every_problem_has_an_invariant_kernel_whose_order_depends_on_neither_its_sizes_nor_its_layout() {
    let plain =
        ["f32", "f64", "f16", "bf16", "c32", "c64", "f16-f32-f32", "e4m3-e5m2-bf16", "f16-e4m3-f16", "i8-i8-i32"];
    let in_every_layout =
        plain.map(|types| ["NN", "NT", "TN", "TT"].map(|layout| format!("{layout}:{types}")).to_vec());
    let in_blocks = ["q4_0-f16-f16", "q6_k-bf16-f32", "q5_1-f32-f32"]
        .map(|types| vec![format!("TN:{types}"), format!("TT:{types}")]);
    let modes = [Accuracy::Ieee, Accuracy::Standard, Accuracy::Fast, Accuracy::Tf32];
    for (profile, accuracy) in devices().iter().flat_map(|profile| modes.map(|mode| (profile, mode))) {
        let policy = policy(accuracy).with_invariance(true);
        for (forms, k) in in_every_layout.iter().chain(&in_blocks).flat_map(|forms| [(forms, 768), (forms, 1 << 18)]) {
            let problems = forms.iter().zip([["1x1", "3001x2000"], ["4096x3", "5x700"]].iter().cycle());
            let order_of = |problem: String| {
                let ranked = Selector::new(problem.parse().unwrap(), profile, &policy).rank(&[]);
                ranked
                    .first()
                    .and_then(|best| best.derived.order())
                    .unwrap_or_else(|| panic!("{problem} on {profile:?}"))
            };
            let orders: Vec<_> = problems
                .flat_map(|(form, [small, large])| [format!("{small}x{k}:{form}"), format!("{large}x{k}:{form}:ws0")])
                .map(order_of)
                .collect();
            assert!(orders.iter().all(|order| *order == orders[0]), "{forms:?} {accuracy}: {orders:?}");
        }
    }
}

#[test]
fn two_thousand_shapes_of_all_transposes_need_at_most_140_programs() {
    for profile in &devices()[..4] {
        for (element, accuracy) in
            [(Element::F32, Accuracy::Ieee), (Element::F32, Accuracy::Standard), (Element::F16, Accuracy::Standard)]
        {
            let policy = policy(accuracy);
            let program = |geometry| {
                let best = Selector::new(geometry, profile, &policy).rank(&[]).swap_remove(0);
                best.derived.program_key()
            };
            let problems = TRANSPOSES.into_iter().flat_map(|transposes| shapes(500, element, transposes));
            let programs = problems.map(program).collect::<HashSet<_>>().len();
            println!("{} {element} {accuracy}: {programs}", profile.name);
            assert!(programs <= 140, "{} {element} {accuracy}: {programs}", profile.name);
        }
    }
}

#[test]
fn the_quick_choice_is_nearly_the_best_of_the_whole_menu_and_is_what_a_ranking_shows() {
    let mut cuda = DeviceProfile::hopper();
    cuda.dialect = Dialect::Cuda;
    for profile in devices()[..4].iter().chain([&cuda]) {
        for element in [Element::F32, Element::F16] {
            let policy = Policy::default();
            let chooser = Chooser::new(profile);
            let share_of_best = |geometry| {
                let selector = Selector::new(geometry, profile, &policy);
                let quick = chooser.choose(&selector, &Store::default()).unwrap();
                let ranked = selector.rank(&[]);
                assert_eq!(quick, ranked[0], "{geometry:#}");
                let costs = ranked.iter().map(|choice| choice.estimate.overall(profile.dialect));
                costs.fold(f64::MAX, f64::min) / quick.estimate.overall(profile.dialect)
            };
            let problems = TRANSPOSES.into_iter().flat_map(|transposes| shapes(100, element, transposes));
            let shares: Vec<_> = problems.map(share_of_best).collect();
            let mean = shares.iter().sum::<f64>() / shares.len() as f64;
            let worst = shares.iter().copied().fold(1.0, f64::min);
            assert!(mean > 0.99 && worst > 0.7, "{} {element}: {mean} ({worst})", profile.name);
        }
    }
}

#[test]
fn reshaped_kernels_are_those_that_are_derived_afresh() {
    let policy = Policy::default();
    for (profile, element) in devices().iter().flat_map(|profile| [(profile, Element::F32), (profile, Element::F16)]) {
        let problems: Vec<_> = shapes(40, element, [true, false]).collect();
        let selector = Selector::new(problems[0], profile, &policy);
        let templates: Vec<_> = selector.menu().iter().filter_map(|params| selector.derive(params).ok()).collect();
        assert!(!templates.is_empty());
        for template in templates {
            for (problem, slices) in problems.iter().zip([1, 2, 7].into_iter().cycle()) {
                let shape = Shape::new(problem, profile);
                let mut reshaped = template.clone();
                let outcome = reshaped.reshape(&shape, slices).map(|()| reshaped);
                assert_eq!(outcome, Derived::new(&shape, &template.params.with_slices(slices), profile), "{problem:#}");
            }
        }
    }
}

#[test]
fn a_gram_matrix_has_the_tiles_of_one_triangle_and_about_half_the_time() {
    let profile = DeviceProfile::hopper();
    let policy = Policy::default();
    let plain: Geometry = "8192x8192x4096:TN".parse().unwrap();
    let [whole, gram] = [plain, plain.as_gram().unwrap()]
        .map(|problem| Selector::new(problem, &profile, &policy).rank(&[]).swap_remove(0));
    let grid = gram.derived.grid;
    assert!(grid.tile_count * 100 < grid.tiles[0] * grid.tiles[1] * 52, "{grid:?}");
    assert!(gram.seconds < 0.6 * whole.seconds);
    for other in ["8192x8192x4096:NN", "8192x8191x4096:TN", "8192x8192x4096:CN:c32", "tA1_m64_n64_k32_lda32_ldb33"] {
        assert_eq!(other.parse::<Geometry>().unwrap().as_gram(), None, "{other}");
    }
}

#[test]
fn an_entry_that_staggers_k_serves_only_a_caller_who_pins_that() {
    let profile = DeviceProfile::generic(DeviceKind::Gpu);
    let staggered = "A_MIC4_PAD1_PLU0_LIW0_MIW1_WOS0_VEW1__B_MIC4_PAD1_PLU1_LIW0_MIW1_WOS0_VEW1__\
                     C_UNR16_GAL1_PUN1_ICE1_IWI0_SZT0_MAD0_NAW64_UFO1_MAC64_SKW10_AFI0_MIA0";
    let source_under = |constraints: &str| {
        let mut policy = Policy::default();
        policy.constraints = constraints.parse().unwrap();
        let selector = Selector::new("500x500x500".parse().unwrap(), &profile, &policy);
        selector.rank(&[Known::new(staggered.parse().unwrap(), Accuracy::Standard, None)])[0].source
    };
    assert_eq!(["", "tiled", "C_UFO1"].map(source_under), [Source::Model, Source::Model, Source::Exact]);
}

#[test]
fn an_exact_entry_comes_first_unless_the_call_does_not_allow_it() {
    let profile = DeviceProfile::hopper();
    let geometry = "m900_n40_k900_colMaj0".parse::<Geometry>().unwrap();
    let tuned = "tensor_SID1_ATM0_TFM0_WGS1_ROW1_COL8_STG2_RDY1_WFE2_NFE2_RES1_BND1_ICE1".parse().unwrap();
    let best =
        |geometry, accuracy, known| Selector::new(geometry, &profile, &policy(accuracy)).rank(&[known]).swap_remove(0);
    let exact = best(geometry, Accuracy::Standard, Known::new(tuned, Accuracy::Standard, None));
    assert_eq!((exact.source, exact.derived.params), (Source::Exact, tuned.reflected()));
    assert_eq!(best(geometry, Accuracy::Ieee, Known::new(tuned, Accuracy::Standard, None)).source, Source::Model);
    assert_eq!(
        best(geometry.with_workspace(Some(9)), Accuracy::Standard, Known::new(tuned, Accuracy::Standard, None)).source,
        Source::Model
    );
    // A near entry wins only if the model finds it about as good as its own best.
    assert_eq!(
        best(geometry, Accuracy::Standard, Known::new(tuned, Accuracy::Standard, Some(0.1))).source,
        Source::Model
    );
    let good =
        best(geometry, Accuracy::Standard, Known::new(tuned, Accuracy::Standard, Some(9.0))).derived.params.reflected();
    assert_eq!(
        best(geometry, Accuracy::Standard, Known::new(good, Accuracy::Standard, Some(0.1))).source,
        Source::Nearest
    );
}

#[test]
fn an_entry_of_a_stricter_mode_serves_only_where_the_model_would_stay_within_that_mode() {
    let profile = DeviceProfile::hopper();
    let modes = [Accuracy::Ieee, Accuracy::Standard, Accuracy::Fast, Accuracy::Tf32];
    for (problem, gains_by_mode) in [("4096x4096x4096", true), ("4096x1x4096", false), ("512x512x512:f64", false)] {
        let geometry: Geometry = problem.parse().unwrap();
        let best =
            |accuracy, known: &[Known]| Selector::new(geometry, &profile, &policy(accuracy)).rank(known).remove(0);
        for (tuned_in, run_in) in modes.into_iter().flat_map(|one| modes.map(|other| (one, other))) {
            if tuned_in <= run_in {
                let entry = Known::new(best(tuned_in, &[]).derived.params, tuned_in, None);
                let expected = if gains_by_mode && tuned_in < run_in { Source::Model } else { Source::Exact };
                assert_eq!(best(run_in, &[entry]).source, expected, "{problem}, tuned in {tuned_in}, run in {run_in}");
            }
        }
    }
}

#[test]
fn tf32_leaves_f64_as_standard_has_it_even_beside_an_entry_tuned_in_fast() {
    let profile = DeviceProfile::hopper();
    let geometry: Geometry = "8192x8192x8192:c64".parse().unwrap();
    let best = |accuracy, known: &[Known]| {
        Selector::new(geometry, &profile, &policy(accuracy)).rank(known).remove(0).derived.params
    };
    let [standard, fast] = [Accuracy::Standard, Accuracy::Fast].map(|accuracy| best(accuracy, &[]));
    assert_ne!(standard, fast);
    assert_eq!(best(Accuracy::Tf32, &[Known::new(fast, Accuracy::Fast, None)]), standard);
}

fn chosen_family(problem: &str, profile: &DeviceProfile) -> Family {
    Selector::new(problem.parse().unwrap(), profile, &Policy::default()).rank(&[])[0].derived.params.family()
}

#[test]
fn each_kind_of_device_gets_its_own_family() {
    let [hopper, _, gpu, cpu, _] = devices();
    for (profile, family) in [(hopper, Family::Tensor), (gpu, Family::Tiled), (cpu, Family::Cpu)] {
        assert_eq!(chosen_family("2048x2048x2048", &profile), family);
    }
}

#[test]
fn only_devices_that_copy_asynchronously_are_offered_kernels_that_rely_on_it() {
    let policy = policy(Accuracy::Ieee);
    let geometry = "4097x4097x4097:NT".parse().unwrap();
    let sends =
        |profile| Selector::new(geometry, &profile, &policy).rank(&[])[0].derived.params.to_string().contains("DBL3");
    assert_eq!(devices().map(sends), [true, true, false, false, false]);
}

#[test]
fn matrix_units_serve_16_bit_vectors_but_not_products_that_the_launch_binds() {
    let uses_units =
        |problem| matches!(chosen_family(problem, &DeviceProfile::hopper()), Family::Tensor | Family::Stream);
    assert!(["6000x1x4000:TN:bf16", "4000x1x14000:TN:f16", "983x1960x59:TN:f16"].into_iter().all(uses_units));
    assert!(!["6000x1x4000:TN", "64x16x32", "40x40x8", "200x12x30"].into_iter().any(uses_units));
}

#[test]
fn the_repertoire_has_the_program_of_every_choice() {
    let program = Derived::program_key;
    for (profile, element) in
        devices()[..4].iter().flat_map(|profile| [(profile, Element::F32), (profile, Element::Bf16)])
    {
        let policy = Policy::default();
        let known: HashSet<_> = gemmsmith_select::repertoire(
            *Geometry::builder(1, 1, 1).element(element).build().unwrap().signature(),
            profile,
            &policy,
        )
        .iter()
        .map(program)
        .collect();
        for geometry in TRANSPOSES.into_iter().flat_map(|transposes| shapes(150, element, transposes)) {
            let best = Selector::new(geometry, profile, &policy).rank(&[]).swap_remove(0).derived;
            assert!(known.contains(&program(&best)), "{}: {geometry} {}", profile.name, best.params);
        }
    }
}

#[test]
fn reading_c_and_an_activation_cost_time() {
    let profile = DeviceProfile::hopper();
    let policy = Policy::default();
    let seconds = |problem: &str, reads_c, family| {
        let ranked = Selector::new(problem.parse().unwrap(), &profile, &policy).reading_c(reads_c).rank(&[]);
        ranked.iter().find(|choice| choice.derived.params.family() == family).unwrap().seconds
    };
    for family in [Family::Tiled, Family::Tensor] {
        let plain = seconds("8000x8000x32:NT", false, family);
        assert!(seconds("8000x8000x32:NT", true, family) > 1.2 * plain);
        assert!(seconds("8000x8000x32:NT:gelu", false, family) > plain);
    }
}
