//! Batches by pointers, and factors on the device. A CPU device's addresses are the host's own.

use gemmsmith::{
    Buffer, Complex, Element, Engine, Error, Geometry, ListEntry, Operands, Plan,
    geometry::{GeometryBuilder, architecture::Architecture},
};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, engine, options};

const SIZES: [usize; 3] = [37, 10, 70];

/// Under an NVIDIA profile, programs take both kinds of indirection as arguments. Otherwise they are compiled in.
fn engines() -> [Engine; 2] {
    [None, Architecture::named("sm_90")].map(|profile| engine(options().imitating(profile)))
}

/// The model's choice; packing with a separate reduction; and a reduction by atomics.
fn plans(engine: &Engine, geometry: &Geometry) -> Vec<Plan> {
    let with = |geometry: &Geometry, params: &str| engine.plan_with(geometry, &params.parse().unwrap()).unwrap();
    let in_place = PACKED_AND_SPLIT.replace("WOS2", "WOS0").replace("WOS1", "WOS0");
    vec![
        engine.plan(geometry).unwrap(),
        with(geometry, &FUSED.replace("FUS1", "FUS0")),
        with(geometry, PACKED_AND_SPLIT),
        with(&geometry.with_workspace(Some(0)), &in_place),
    ]
}

fn builder() -> GeometryBuilder {
    let [m, n, k] = SIZES;
    Geometry::builder(m, n, k)
}

fn integers(count: usize, seed: usize) -> Vec<f32> {
    (0..count).map(|at| ((at * at + seed * at + seed) % 7) as f32 - 3.0).collect()
}

/// `α·A·B + β·C`, which is exact. A β of 0 leaves C out.
fn expected(alpha: f32, a: &[f32], b: &[f32], beta: f32, c: &[f32]) -> Vec<f32> {
    let [m, n, k] = SIZES;
    let sum = |at: usize| (0..k).map(|p| a[at % m + p * m] * b[p + at / m * k]).sum::<f32>();
    (0..m * n).map(|at| alpha * sum(at) + if beta == 0.0 { 0.0 } else { beta * c[at] }).collect()
}

#[test]
fn a_batch_follows_its_pointers_wherever_they_lead() {
    let [m, n, k] = SIZES;
    // One A is used twice, and the other is not aligned for vectors.
    let stored_a = [integers(m * k, 1), integers(m * k + 1, 2)];
    let a = [&stored_a[0][..], &stored_a[1][1..], &stored_a[0][..]];
    let b = [3, 4, 5].map(|seed| integers(k * n, seed));
    for engine in engines() {
        for plan in plans(&engine, &builder().pointer_batch(3).build().unwrap()) {
            let mut c = [6, 7, 8].map(|seed| integers(m * n, seed));
            let wanted = [0, 1, 2].map(|index| expected(2.0, a[index], &b[index], -3.0, &c[index]));
            let addresses = [
                a.map(|matrix| matrix.as_ptr().expose_provenance()),
                b.each_ref().map(|matrix| matrix.as_ptr().expose_provenance()),
                c.each_mut().map(|matrix| matrix.as_mut_ptr().expose_provenance()),
            ];
            let addresses: Vec<_> = addresses.as_flattened().iter().map(|&address| address as u64).collect();
            let arrays = Buffer::from_slice(engine.context(), &addresses).unwrap();
            // SAFETY: the matrices outlive the wait, and nothing else uses those of C meanwhile.
            let operands = unsafe { Operands::<f32>::by_pointers(2.0, &arrays, arrays.at(3), -3.0, arrays.at(6)) };
            plan.enqueue(engine.queue(), operands).unwrap().wait().unwrap();
            assert!(c == wanted, "{}", plan.params());
        }
    }
}

#[test]
fn kernels_take_their_factors_from_the_device() {
    let [m, n, k] = SIZES;
    let [a, b, c] = [integers(m * k, 1), integers(k * n, 2), integers(m * n, 3)];
    let poison = vec![f32::NAN; m * k];
    for engine in engines() {
        let upload = |values: &[f32]| Buffer::from_slice(engine.context(), values).unwrap();
        for plan in plans(&engine, &builder().device_factors(true).build().unwrap()) {
            // What a factor of 0 multiplies is not read.
            for (alpha, given_a, beta, given_c) in
                [(2.0, &a, -3.0, &c), (2.0, &a, 0.0, &poison), (0.0, &poison, 5.0, &c)]
            {
                let [factors, of_a, of_b, of_c] =
                    [&[9.0, beta, alpha], &given_a[..], &b, &given_c[..m * n]].map(upload);
                // The factors on the host count for nothing.
                let operands =
                    Operands::new(7.0, &of_a, &of_b, 1.0, &of_c).device_factors(factors.at(2), factors.at(1));
                plan.submit(engine.queue(), operands).unwrap();
                assert!(of_c.to_vec(engine.queue()).unwrap() == expected(alpha, &a, &b, beta, &c), "{}", plan.params());
            }
        }
    }
}

#[test]
fn residues_follow_pointers_and_take_their_factors_from_the_device() {
    let [m, n, k] = SIZES;
    let widen = |values: &[f32]| Vec::from_iter(values.iter().map(|&value| f64::from(value)));
    let [a, b] = [(m * k, 1), (k * n, 3)].map(|(count, seed)| [seed, seed + 1].map(|seed| integers(count, seed)));
    let c = [5, 6].map(|seed| integers(m * n, seed));
    let wanted = [0, 1].map(|index| widen(&expected(2.0, &a[index], &b[index], -3.0, &c[index])));
    let geometry = builder().element(Element::F64).pointer_batch(2).device_factors(true).build().unwrap();
    for engine in engines() {
        let plan = engine.plan_with(&geometry, &"residues_FST0_ICE2".parse().unwrap()).unwrap();
        let mut matrices = [&a, &b, &c].map(|pair| pair.each_ref().map(|values| widen(values)));
        let addresses =
            matrices.as_flattened_mut().iter_mut().map(|matrix| matrix.as_mut_ptr().expose_provenance() as u64);
        let arrays = Buffer::from_slice(engine.context(), &Vec::from_iter(addresses)).unwrap();
        let factors = Buffer::from_slice(engine.context(), &[2.0, -3.0]).unwrap();
        // SAFETY: the matrices outlive the wait, and nothing else uses those of C meanwhile.
        let operands = unsafe { Operands::<f64>::by_pointers(7.0, &arrays, arrays.at(2), 1.0, arrays.at(4)) };
        plan.enqueue(engine.queue(), operands.device_factors(&factors, factors.at(1))).unwrap().wait().unwrap();
        assert!(matrices[2] == wanted);
    }
}

#[test]
fn complex_factors_on_the_device_have_both_parts() {
    for engine in engines() {
        let upload = |re: f32, im: f32| Buffer::from_slice(engine.context(), &[Complex::new(re, im)]).unwrap();
        let [alpha, a, b, beta, c] =
            [(0.0, 1.0), (1.0, 2.0), (3.0, 0.0), (1.0, -1.0), (5.0, 0.0)].map(|(re, im)| upload(re, im));
        let geometry = "1x1x1:c32".parse::<Geometry>().unwrap().to_builder().device_factors(true).build().unwrap();
        let operands = Operands::new(Complex::ZERO, &a, &b, Complex::ZERO, &c).device_factors(&alpha, &beta);
        engine.submit(engine.queue(), &geometry, operands).unwrap();
        assert_eq!(c.to_vec(engine.queue()).unwrap(), [Complex::new(-1.0, -2.0)]);
    }
}

#[test]
fn a_call_that_does_not_fit_its_indirection_is_refused_with_the_cause() {
    let engine = engine(options());
    let [a, c] = [(); 2].map(|()| Buffer::<f32>::new(engine.context(), 1 << 14).unwrap());
    let addresses = Buffer::<u64>::new(engine.context(), 5).unwrap();
    let plain = Operands::new(1.0, &a, &a, 0.0, &c);
    // SAFETY: every call with them is refused.
    let by_pointers = unsafe { Operands::<f32>::by_pointers(1.0, &addresses, &addresses, 0.0, addresses.at(3)) };
    let list = [ListEntry::new(1.0, 0.0, [0; 3])];
    let on_device = builder().device_factors(true);
    for (builder, operands, cause) in [
        (builder().pointer_batch(2), plain, "takes arrays of addresses, but the call has matrices"),
        (builder().batch(2), by_pointers, "takes matrices, but the call has arrays of addresses"),
        (builder().pointer_batch(3), by_pointers, "C needs a buffer of 6"),
        (builder().pointer_batch(2).separate_output(true), by_pointers, "no separate output"),
        (on_device, plain, "the problem needs alpha"),
        (builder(), plain.device_factors(&a, &a), "the call has alpha"),
        (on_device, plain.device_factors(&a, a.at(1 << 14)), "beta needs a buffer of"),
        (on_device, plain.device_factors(&a, c.at(5)), "overlaps beta"),
        (on_device.listed_batch(1), plain.list(&list), "its factors in its list"),
    ] {
        let outcome =
            builder.build().map_err(Error::from).and_then(|problem| engine.submit(engine.queue(), &problem, operands));
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn strings_and_tuning_have_the_same_problem_without_its_indirection() {
    let indirect = builder().pointer_batch(3).device_factors(true).build().unwrap();
    let plain = builder().batch(3).build().unwrap();
    assert_eq!(indirect.to_string().parse(), Ok(plain));
    let engine = engine(options());
    engine.tune(&indirect, &gemmsmith::TuneOptions::default().time(std::time::Duration::ZERO)).unwrap();
    assert_eq!(engine.plan(&plain).unwrap().source(), gemmsmith::select::Source::Exact);
}
