//! Strings, canonical forms and suites.

use gemmsmith_geometry::{Constraints, Family, Geometry, HyperParams, Operand, suites};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

fn params() -> impl Strategy<Value = HyperParams> {
    select(Family::ALL).prop_flat_map(|family| {
        let values: Vec<_> = family.keys().iter().map(|key| select(key.ladder)).collect();
        values.prop_map(move |values| HyperParams::from_values(family, &values).unwrap())
    })
}

/// Keeps the fields of a string that the bits of `mask` name.
fn partial(params: &HyperParams, mask: u64) -> Constraints {
    let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
    let text = params.to_string();
    let sections = text.split("__").map(|section| {
        let kept = section.split('_').enumerate().filter(|&(index, _)| index == 0 || bits.next() == Some(true));
        kept.map(|(_, field)| field).collect::<Vec<_>>().join("_")
    });
    sections.collect::<Vec<_>>().join("__").parse().unwrap()
}

const NEAR_MISSES: &str = "((m|n|k|tA|tC|lda|ldc|ws|batch|listed|strideC|colMaj|f|A|C|MIC|SKW|MAC|cpu|SID|NT|reflected|é)?[0-9]{0,3}(9{19})?(_|__|x|:|×)?){0,9}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn parameters_round_trip_and_reflect(params in params()) {
        prop_assert_eq!(params.to_string().parse(), Ok(params));
        prop_assert_eq!(params.to_string().to_lowercase().parse(), Ok(params));
        prop_assert_eq!(params.reflected().reflected(), params);
        if let (HyperParams::Tiled(before), HyperParams::Tiled(after)) = (params, params.reflected()) {
            prop_assert_eq!(before.c.group_shape().map(|[a, b]| [b, a]), after.c.group_shape());
        }
    }

    #[test]
    fn constraints_reflect_with_what_they_admit(params in params(), other in params(), mask: u64) {
        let constraints = partial(&params, mask);
        let mirrored = constraints.reflected();
        prop_assert!(constraints.admit(&params));
        prop_assert_eq!(mirrored.to_string().parse(), Ok(mirrored.clone()));
        prop_assert_eq!(mirrored.reflected(), constraints.clone());
        for one in [params, other] {
            if HyperParams::from_values(one.family(), &one.reflected().values()).is_some() {
                prop_assert_eq!(mirrored.admit(&one.reflected()), constraints.admit(&one));
            }
        }
    }

    #[test]
    fn whatever_parses_round_trips(text in prop_oneof![NEAR_MISSES, ".{0,30}", "m[0-9]_n[0-9]_k[0-9](_(tA|tB|tC|colMaj|listed)[01]|_(lda|ldc|batch|strideA|strideC|ws)[0-9]{1,2}){0,5}"]) {
        if let Ok(geometry) = text.parse::<Geometry>() {
            prop_assert_eq!(geometry.to_string().parse(), Ok(geometry));
            prop_assert_eq!(format!("{geometry:#}").parse(), Ok(geometry));
            prop_assert_eq!(geometry.to_builder().build(), Ok(geometry));
            let canonical = geometry.canonical();
            prop_assert_eq!(canonical.canonical(), canonical);
            // Reflection transposes the product: op(A) of the result is op(B)ᵀ.
            let [down, across] = geometry.steps(Operand::B);
            let expected = if geometry.is_reflected() { [across, down] } else { geometry.steps(Operand::A) };
            prop_assert_eq!(canonical.steps(Operand::A), expected);
        }
        if let Ok(constraints) = text.parse::<Constraints>() {
            prop_assert_eq!(constraints.to_string().parse(), Ok(constraints));
        }
        if let Ok(params) = text.parse::<HyperParams>() {
            prop_assert_eq!(params.to_string().parse(), Ok(params));
        }
    }
}

#[test]
fn both_forms_agree() {
    let long = "tC0_tA1_tB0_colMaj1_m3_n4_k5_lda5_ldb5_ldc3_f64_batch8_strideA15_strideB20_strideC12";
    assert_eq!(" 3X4x5:BATCH8:tn:F64 ".parse::<Geometry>().unwrap().to_string(), long);
}

#[test]
fn the_short_form_names_only_what_differs_from_tight_packing() {
    for (long, short) in [
        ("m9_n2_k40_lda9_ldb40_ldc9", "9x2x40:NN:f32"),
        ("m9_n2_k40_lda11_ldc12_batch2_strideB0_ws5000", "9x2x40:NN:f32:batch2:ws5000:lda11:ldc12:strideB0"),
        ("m9_n2_k40_tC1_batch3_listed1_out_ldd7", "9x2x40:NN:f32:batch3:out:tC1:listed1:ldd7"),
    ] {
        assert_eq!(format!("{:#}", long.parse::<Geometry>().unwrap()), short);
    }
}

#[test]
fn refusals_name_the_cause() {
    let cases = [
        ("4x4", "expected MxNxK"),
        ("4x-4x4", "\"-4\" is not a whole number"),
        ("4x4x4:NX", "\"NX\" is not NN"),
        ("4x4x4:f8", "\"f8\" is not a type"),
        ("4x4x4:int4", "\"int4\" is not a type (f32, f64, f16, bf16"),
        ("4x4x4:NN:TT", "tA is given twice"),
        ("m4_n4_k4_lda3", "leading dimension of A is 3"),
        ("m4_n4_k4_tA2", "tA must be 0 or 1"),
        ("m4_n4_lda4", "needs m, n and k"),
        ("99999999999x99999999999x1", "C is too large"),
        ("99999999999999999999x1x1", "is too large"),
        ("m4_n4_k4_batch2_strideC0", "overwrite each other"),
    ];
    for (text, cause) in cases {
        let message = text.parse::<Geometry>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
    for (text, cause) in [
        ("A_MIC7", "must be one of"),
        ("A_UNR8", "no key \"UNR\""),
        ("A_MIC4", "lacks A_PAD"),
        ("D_MIC1", "not a part"),
    ] {
        let message = text.parse::<HyperParams>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn suites_have_their_sizes() {
    let sizes = [
        ("deepbench", 243),
        ("deepbench-skinny", 121),
        ("deepbench-large", 122),
        ("squares", 104),
        ("extremes", 32),
        ("llm:bf16", 36),
    ];
    for (name, size) in sizes {
        assert_eq!(suites::named(name).unwrap().len(), size, "{name}");
    }
    assert!(suites::named("conv").unwrap().contains(&"3025x96x363".parse().unwrap()));
    assert!(suites::named("cubes").unwrap_err().to_string().contains("squares"));
}
