//! Complex and mixed types, epilogues and triangles.

use gemmsmith::{
    Buffer, Complex, Geometry, Operands,
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, SIGNATURES, engine, gemmsmith, json_lines, options};

#[test]
fn untuned_choices_are_right_for_every_feature() {
    let engine = engine(options());
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.4);
    settings.beta = Complex::new(1.3, -0.2);
    settings.offsets = [1, 2, 3];
    for signature in SIGNATURES {
        let geometry = format!("157x157x530:{signature}").parse().unwrap();
        let result =
            verify(engine.runtime(), &geometry, &engine.plan(&geometry).unwrap().params(), Data::Random, &settings);
        assert!(result.is_ok(), "{signature}: {result:?}");
    }
}

/// The values are worked out by hand, so that the verifier cannot share a mistake with the kernels.
#[test]
fn an_epilogue_is_applied_once_however_k_is_split() {
    let engine = engine(options());
    let upload = |values: &[f32]| Buffer::from_slice(engine.context(), values).unwrap();
    // Each sum is 1 in the first row and -2 in the second, though its slices have both signs.
    let a = upload(&[[3.0, -4.0].repeat(32), [-1.0, 0.0].repeat(32)].concat());
    let b = upload(&[1.0 / 64.0; 64]);
    let c = upload(&[1.0, 1.0]);
    let bias = upload(&[-0.5, 0.5]);
    let d = upload(&[f32::NAN; 2]);
    for (activation, expected) in [
        ("relu", [1.0, 0.0]),
        ("gelu", [0.841_344_7, -0.158_655_26]),
        ("gelutanh", [0.841_192, -0.158_808_01]),
        ("silu", [0.731_058_6, -0.268_941_43]),
    ] {
        let geometry = format!("2x1x64:rowbias:{activation}:out").parse().unwrap();
        for params in [FUSED, PACKED_AND_SPLIT] {
            let plan = engine.plan_with(&geometry, &params.parse().unwrap()).unwrap();
            plan.submit(engine.queue(), Operands::new(1.0, &a, &b, 0.5, &c).bias(&bias).output(&d)).unwrap();
            let found = d.to_vec(engine.queue()).unwrap();
            assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6), "{found:?}");
        }
    }
    assert_eq!(c.to_vec(engine.queue()).unwrap(), [1.0, 1.0]);
}

#[test]
fn each_letter_conjugates_its_own_operand() {
    let engine = engine(options());
    let [a, b, c] = [(1.0, 2.0), (3.0, 5.0), (0.0, 0.0)]
        .map(|(re, im)| Buffer::from_slice(engine.context(), &[Complex::new(re, im)]).unwrap());
    for (letters, (re, im)) in [("NT", (-7.0, 11.0)), ("CN", (13.0, -1.0)), ("NR", (13.0, 1.0)), ("RC", (-7.0, -11.0))]
    {
        let operands = Operands::<Complex<f32>>::new(1.0.into(), &a, &b, 0.0.into(), &c);
        engine.submit(engine.queue(), &format!("1x1x1:{letters}:c32").parse().unwrap(), operands).unwrap();
        assert_eq!(c.to_vec(engine.queue()).unwrap(), [Complex::new(re, im)], "{letters}");
    }
}

#[test]
fn a_combination_that_makes_no_sense_is_named_and_nothing_is_written() {
    for (problem, cause) in [
        ("4x4x4:c32:relu", "relu is not defined on complex values"),
        ("4x5x4:lower", "the lower triangle needs a square C, and this one is 4 × 5"),
        ("4x4x4:f64-f32-f32", "only f16, bf16 and f32 may be mixed"),
        ("4x4x4:relu:gelu", "the activation is given twice"),
        ("m4_n4_k4_ldd5", "the result goes to C"),
    ] {
        let message = problem.parse::<Geometry>().unwrap_err().to_string();
        assert!(message.contains(cause), "{problem}: {message}");
    }
    let engine = engine(options());
    let [a, b, c, short] =
        [16, 16, 20, 3].map(|length| Buffer::from_slice(engine.context(), &vec![1.0f32; length]).unwrap());
    let plain = Operands::new(1.0, &a, &b, 1.0, &c);
    for (problem, operands, cause) in [
        ("4x4x4:rowbias", plain.bias(&short), "the bias needs a buffer of 4 elements"),
        ("4x4x4:colbias", plain, "the problem needs the bias"),
        ("4x4x4", plain.bias(&a), "the call has the bias, but the problem takes none"),
        ("4x4x4:rowbias", plain.bias(&c), "C overlaps the bias"),
        ("4x4x4:out", plain.output(&a), "D overlaps A"),
        ("4x4x4:out", plain.output((&c, 1)), "D overlaps C"),
        ("4x4x4:f16-f32-f32", plain, "the problem is of f16, but the buffers hold f32"),
    ] {
        let message = engine.submit(engine.queue(), &problem.parse().unwrap(), operands).unwrap_err().to_string();
        assert!(message.contains(cause), "{problem}: {message}");
    }
    assert!([a, b, c].iter().all(|buffer| buffer.to_vec(engine.queue()).unwrap().iter().all(|&value| value == 1.0)));
}

#[test]
fn a_list_has_a_column_for_each_feature_and_the_tuner_keeps_them() {
    let place = tempfile::tempdir().unwrap();
    let list =
        "m,n,k,trans_a,type,type_c,bias,activation,triangle\n8,8,8,C,complex64,,,,upper\n8,4,8,N,bf16,f32,row,relu,\n";
    std::fs::write(place.path().join("list.csv"), list).unwrap();
    let expected: Vec<_> = ["8x8x8:CN:c32:upper", "8x4x8:bf16-bf16-f32:rowbias:relu"]
        .map(|problem| (problem.parse::<Geometry>().unwrap().to_string(), "exact".to_owned()))
        .into();
    json_lines(&mut gemmsmith(place.path(), "tune --problems list.csv --time 1s"), 0);
    let rows = json_lines(&mut gemmsmith(place.path(), "check --problems list.csv"), 0);
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    assert_eq!(rows.iter().map(|row| (text(&row["problem"]), text(&row["source"]))).collect::<Vec<_>>(), expected);
}

#[test]
fn peers_give_the_same_complex_product() {
    let place = tempfile::tempdir().unwrap();
    let bench = "bench 40x30x20:CN:c32 --alpha 1-2i --against openblas --runs 1 --run-time 1ms";
    let error = json_lines(&mut gemmsmith(place.path(), bench), 0)[0]["peers"]["openblas"]["error"].as_f64();
    assert!(error.is_some_and(|error| error < 1e-6), "{error:?}");
}
