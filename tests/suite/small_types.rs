//! Weights in blocks, fp8 and i8. Python's tests compare them with other packages' own values.

use gemmsmith::{
    BlockQ4_0, BlockQ8_0, Buffer, DeviceMatrix, E4m3, Element, Engine, Geometry, ListEntry, Matrix, Operands, Scales,
    Stored, f16,
    geometry::{Family, architecture::GENERIC},
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::{SMALL_SIGNATURES, best_of, engine, gemmsmith, json_lines, options, run};

fn upload<T: Stored>(engine: &Engine, values: &[T]) -> Buffer<T> {
    Buffer::from_slice(engine.context(), values).unwrap()
}

#[test]
fn untuned_choices_are_right_for_few_tokens_and_for_many() {
    let engine = engine(options());
    let mut settings = Settings::default();
    settings.alpha.re = -0.7;
    settings.beta.re = 1.3;
    settings.offsets = [32, 64, 3];
    let few = ["301x1x1056:TN:q4_0-f32-f32", "2x301x1056:f16-q8_0-f16", "301x3x1055:TN:i8-i8-i32"].map(String::from);
    for problem in SMALL_SIGNATURES.map(|signature| format!("157x157x544:{signature}")).into_iter().chain(few) {
        let geometry = problem.parse().unwrap();
        let result =
            verify(engine.runtime(), &geometry, &engine.plan(&geometry).unwrap().params(), Data::Random, &settings);
        assert!(result.is_ok(), "{problem}: {result:?}");
    }
}

#[test]
fn every_format_is_right_in_every_family_that_runs_here() {
    let own = engine(options());
    let as_gpu = engine(options().imitating(Some(&GENERIC)));
    let matrix = "matrix_SID0_ATM0_ROW1_COL1_RSG1_CSG1_UNR64_BND1_ICE1_FUS0".parse().unwrap();
    for format in Element::block_formats() {
        let mut settings = Settings::default();
        settings.offsets = [format.block_length(), 0, 3];
        let [token, tokens] = ["77x1x2304:TN:{}-f32-f32", "45x37x768:TN:{}-f16-f32"]
            .map(|problem| problem.replace("{}", &format.to_string()).parse::<Geometry>().unwrap());
        for (engine, geometry, params) in [
            (&own, token, best_of(Family::Cpu, &own, &token)),
            (&own, tokens, best_of(Family::Cpu, &own, &tokens)),
            (&as_gpu, token, best_of(Family::Skinny, &as_gpu, &token)),
            (&as_gpu, tokens, best_of(Family::Tiled, &as_gpu, &tokens)),
            (&as_gpu, tokens, matrix),
        ] {
            let result = verify(engine.runtime(), &geometry, &params, Data::Random, &settings);
            assert!(result.is_ok(), "{geometry:#} {params}: {result:?}");
        }
    }
}

#[test]
fn every_kind_of_data_is_right() {
    let engine = engine(options());
    for types in ["q4_0-f32-f32", "q5_k-f32-f32", "mxfp4-bf16-f32", "e4m3-e4m3-bf16:rowscaled:batch3"] {
        let geometry = format!("157x157x512:TN:{types}").parse().unwrap();
        let params = engine.plan(&geometry).unwrap().params();
        for &data in Data::ALL {
            let result = verify(engine.runtime(), &geometry, &params, data, &Settings::default());
            assert!(result.is_ok(), "{types} {data}: {result:?}");
        }
    }
}

/// The values are worked out by hand, so that the verifier cannot share a mistake with the kernels.
#[test]
fn each_weight_of_a_block_meets_its_own_activation() {
    let engine = engine(options());
    let mut tokens = [0.0f32; 64];
    tokens[33] = 1.0;
    tokens[49] = 1000.0;
    let tokens = DeviceMatrix::upload(&engine, Matrix::row_major(&tokens, 1, 64).unwrap()).unwrap();
    let result = DeviceMatrix::<f32>::zeros(&engine, 1, 1).unwrap();

    let mut four = BlockQ4_0 { scale: f16::from_f32(0.5), quants: [0; 16] };
    four.quants[1] = 0x2f;
    let weights = DeviceMatrix::from_blocks(&engine, &[BlockQ4_0::default(), four], 1, 64).unwrap();
    engine.product(&tokens, weights.view().transposed()).write_to(&result).unwrap();
    assert_eq!(result.to_vec(&engine).unwrap(), [3.5 - 3000.0f32]);

    let mut eight = BlockQ8_0 { scale: f16::from_f32(-2.0), quants: [1; 32] };
    eight.quants[1] = -128;
    eight.quants[17] = 127;
    let weights = DeviceMatrix::from_blocks(&engine, &[BlockQ8_0::default(), eight], 1, 64).unwrap();
    let weights = weights.view().block(0..1, 32..64).unwrap();
    let tokens = tokens.view().block(0..1, 32..64).unwrap();
    engine.product(weights, tokens.transposed()).write_to(&result).unwrap();
    assert_eq!(result.to_vec(&engine).unwrap(), [256.0 - 254_000.0]);
}

#[test]
fn an_infinite_scale_gives_an_infinite_sum() {
    let engine = engine(options());
    let ones = DeviceMatrix::upload(&engine, Matrix::row_major(&[1.0f32; 32], 1, 32).unwrap()).unwrap();
    let blocks = [0x99, 0x77].map(|levels| BlockQ4_0 { scale: f16::INFINITY, quants: [levels; 16] });
    let weights = DeviceMatrix::from_blocks(&engine, &blocks, 2, 32).unwrap();
    let result = DeviceMatrix::<f32>::zeros(&engine, 1, 2).unwrap();
    engine.product(&ones, weights.view().transposed()).write_to(&result).unwrap();
    assert_eq!(result.to_vec(&engine).unwrap(), [f32::INFINITY, f32::NEG_INFINITY]);
}

#[test]
fn integers_wrap_in_every_family() {
    const K: usize = (1 << 17) + 1;
    let engine = engine(options());
    let geometry = format!("1x1x{K}:i8-i8-i32").parse().unwrap();
    let least = upload(&engine, &vec![i8::MIN; K]);
    for family in [Family::Tiled, Family::Skinny, Family::Cpu] {
        let plan = engine.plan_with(&geometry, &best_of(family, &engine, &geometry)).unwrap();
        let c = upload(&engine, &[7]);
        plan.submit(engine.queue(), Operands::mixed(1, &least, &least, -1, &c)).unwrap();
        assert_eq!(c.to_vec(engine.queue()).unwrap(), [i32::MIN + (1 << 14) - 7], "{family}");
    }
}

#[test]
fn scales_belong_to_the_rows_of_a_and_the_columns_of_b() {
    let engine = engine(options());
    let column =
        DeviceMatrix::upload(&engine, Matrix::row_major(&[1.5, -448.0].map(E4m3::from_f32), 2, 1).unwrap()).unwrap();
    let of_a = upload(&engine, &[2.0f32, 0.25]);
    let of_b = upload(&engine, &[10.0f32, 1.0]);
    let result = DeviceMatrix::<f32>::zeros(&engine, 2, 2).unwrap();
    for (kind, expected) in
        [(Scales::Rows, [45.0, -1344.0, -1680.0, 50176.0]), (Scales::Matrix, [45.0, -13440.0, -13440.0, 4_014_080.0])]
    {
        let product = engine.product(&column, column.view().transposed());
        product.scales(kind, Some((&of_a).into()), Some((&of_b).into())).write_to(&result).unwrap();
        assert_eq!(result.to_vec(&engine).unwrap(), expected, "{kind}");
    }
}

#[test]
fn a_problem_that_makes_no_sense_is_refused_with_its_cause() {
    for (problem, cause) in [
        ("4x4x48:TN:q4_0-f16-f16", "A is q4_0, in blocks of 32 along k, but k is 48, which is not a whole number"),
        ("4x4x96:TN:q6_k-f16-f16", "A is q6_k, in blocks of 256 along k, but k is 96"),
        ("4x4x32:NN:q8_0-f16-f16", "it is not contiguous along k"),
        ("4x4x32:NT:f16-q8_0-f16", "B is q8_0"),
        ("4x4x32:TN:q4_0-f16-f16:lda40", "its leading dimension is 40"),
        ("4x4x32:TN:q4_0-f16-f16:batch2:strideA130", "its stride is 130"),
        ("4x4x32:TN:q4_0-q8_0-f32", "meet activations of f16, bf16 or f32"),
        ("4x4x32:TN:q4_0-f64-f64", "not summed alike"),
        ("4x4x4:e4m3", "cannot be a result"),
        ("4x4x4:i8", "the one product of integers is i8-i8-i32"),
        ("4x4x4:i8-i8-i32:gelu", "gelu is not defined on integers"),
        ("4x4x4:f16:scaled", "only e4m3 and e5m2 have scales"),
    ] {
        let message = problem.parse::<Geometry>().unwrap_err().to_string();
        assert!(message.contains(cause), "{problem}: {message}");
    }
}

#[test]
fn a_call_that_does_not_fit_is_refused_and_nothing_is_written() {
    let engine = engine(options());
    let tiny = upload(&engine, &[E4m3::from_f32(1.0); 128]);
    let blocks = upload(&engine, &[BlockQ4_0::default(); 4]);
    let [b, c, scales] = [128, 16, 4].map(|length| upload(&engine, &vec![1.0f32; length]));
    let fp8 = Operands::mixed(1.0, &tiny, &b, 0.0, &c);
    let list = [ListEntry::new(1.0, 0.0, [16, 0, 0])];
    let weights = |offset| Operands::mixed(1.0, (&blocks, offset), &b, 0.0, &c);
    for (problem, operands, cause) in [
        ("4x4x32:e4m3-f32-f32:scaled", fp8, "the problem needs the scale of A"),
        ("4x4x32:e4m3-f32-f32:rowscaled", fp8.a_scales((&scales, 1)), "the scale of A needs a buffer of 5 elements"),
        ("4x1x8:e4m3-f32-f32:rowscaled:batch2", fp8.a_scales(&scales), "the scale of A needs a buffer of 8 elements"),
        ("4x4x32:e4m3-f32-f32:scaled", fp8.a_scales(&scales).b_scales(&scales), "has the scale of B, but"),
        ("4x4x32:e4m3-f32-f32:scaled", fp8.a_scales(&c), "C overlaps the scale of A"),
        (
            "4x4x32:TN:q4_0-f32-f32",
            weights(32),
            "A needs a buffer of 160 elements, offset included, but its buffer has 128",
        ),
        ("2x4x32:TN:q4_0-f32-f32", weights(1), "whole blocks of 32, and one is 1"),
        ("2x4x32:TN:q4_0-f32-f32:listed1", weights(0).list(&list), "whole blocks of 32, and one is 16"),
    ] {
        let message = engine.submit(engine.queue(), &problem.parse().unwrap(), operands).unwrap_err().to_string();
        assert!(message.contains(cause), "{problem}: {message}");
    }
    assert_eq!(c.to_vec(engine.queue()).unwrap(), [1.0; 16]);
    for (columns, cause) in [(33, "not a whole number of q4_0's blocks"), (64, "are not a matrix of 1 × 64")] {
        let message = DeviceMatrix::from_blocks(&engine, &[BlockQ4_0::default()], 1, columns).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_tuner_keeps_them_and_peers_get_plain_weights() {
    let place = tempfile::tempdir().unwrap();
    let list = "m,n,k,trans_a,type_a,type_b,type,scales\n8,1,64,T,Q4_0,f32,f32,\n8,4,8,N,float8_e4m3fn,e5m2,bf16,row\n";
    std::fs::write(place.path().join("list.csv"), list).unwrap();
    json_lines(&mut gemmsmith(place.path(), "tune --problems list.csv --time 1s"), 0);
    let rows = json_lines(&mut gemmsmith(place.path(), "check --problems list.csv"), 0);
    for (row, ending) in [(&rows[0], "_q40-f32-f32"), (&rows[1], "_e4m3-e5m2-bf16_rowscaled")] {
        assert!(row["problem"].as_str().unwrap().ends_with(ending) && row["source"] == "exact", "{row}");
    }

    let bench = "bench 8x1x64:TN:q4_0-f32-f32 --against openblas --runs 1 --run-time 1ms";
    let error = json_lines(&mut gemmsmith(place.path(), bench), 0)[0]["peers"]["openblas"]["error"].as_f64();
    assert!(error.is_some_and(|error| error < 1e-6), "{error:?}");
    let (_, refusal) = run(&mut gemmsmith(place.path(), "emit 8x1x64:TN:q4_0-f32-f32 --out kernels"), 2);
    assert!(refusal.contains("leave out --out") && !place.path().join("kernels").exists(), "{refusal}");
}
