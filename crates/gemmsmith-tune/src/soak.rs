//! Random problems with random derivable parameters.

use gemmsmith_codegen::derive;
use gemmsmith_geometry::{
    Activation, Bias, DeviceProfile, Element, Family, Geometry, GeometryBuilder, HyperParams, Layout, Operand, Scales,
    Triangle,
};
use gemmsmith_verify::Settings;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

/// One random set of parameters, and random calls that it can serve, mostly with one program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Soak {
    /// The parameters.
    pub params: HyperParams,
    /// The calls: awkward sizes, padding, offsets, batches and factors.
    pub calls: Vec<(Geometry, Settings)>,
}

/// The signatures to draw from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signatures {
    /// One real type, with no epilogue.
    Plain,
    /// Complex or mixed types, an epilogue, a triangle.
    General,
    /// The same, with inputs of i8, of fp8 or in blocks.
    Small,
}

impl Soak {
    /// Draws `count` calls with m and n up to `largest`. `None` if nothing of the family derives on the device.
    pub fn draw(
        signatures: Signatures,
        seed: u64,
        family: Family,
        profile: &DeviceProfile,
        largest: usize,
        count: usize,
    ) -> Option<Self> {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let offered = match signatures {
            Signatures::Plain => &[Element::F32, Element::F64, Element::F16, Element::Bf16],
            Signatures::General => Element::UNIFORM,
            Signatures::Small => &[Element::F16, Element::Bf16],
        };
        let offered = offered.iter().copied().filter(|element| !element.is_double() || profile.has_f64);
        let has_bf16 = family != Family::Matrix
            || profile.architecture().matrix_unit.is_none_or(|unit| unit.atom.shape().has_bf16);
        let elements = match takes_only_16_bits(family) {
            _ if family == Family::Residues => {
                let has_type = |element: &Element| profile.has_f64 || *element == Element::C32;
                [Element::F64, Element::C64, Element::C32].into_iter().filter(has_type).collect()
            }
            true if has_bf16 => vec![Element::F16, Element::Bf16],
            true => vec![Element::F16],
            false => offered.chain([Element::F32]).collect(),
        };
        let layout = if random.random() { Layout::ColumnMajor } else { Layout::RowMajor };
        let mut form = Operand::ALL
            .into_iter()
            .fold(Geometry::builder(1, 1, 1), |form, operand| form.transposed(operand, random.random()));
        if family == Family::Stream {
            // It takes only operands that lie along k.
            let by_columns = layout == Layout::ColumnMajor;
            form = form.transposed(Operand::A, by_columns).transposed(Operand::B, !by_columns);
        }
        let element = *elements.choose(random)?;
        let form = form.element(element).layout(layout);
        let form = match signatures {
            Signatures::Plain => form,
            Signatures::Small if family == Family::Residues => with_any_signature(form, element, family, random),
            Signatures::General => with_any_signature(form, element, family, random),
            Signatures::Small => {
                with_small_types(with_any_signature(form, element, family, random), element, family, random)?
            }
        };
        let form = if random.random_ratio(1, 6) { form.listed_batch(1) } else { form }.build().ok()?;

        let params = (0..100_000).find_map(|_| {
            // Each key leans to its first values, which keeps most draws derivable and quick to compile.
            let values = family.keys().iter().map(|key| match key.ladder.len() {
                _ if key.name == "BAK" => random.random_ratio(1, 16).into(),
                _ if key.name == "ICE" => key.ladder[random.random_range(0..8usize).saturating_sub(2)],
                length @ 5.. => key.ladder[random.random_range(0..length).min(random.random_range(length / 2..length))],
                length => key.ladder[random.random_range(0..length)],
            });
            HyperParams::from_values(family, &values.collect::<Vec<_>>())
                .filter(|params| derive(&form, params, profile).is_ok())
        })?;
        let calls = (0..100 * count)
            .filter_map(|_| call(&form, family, largest, random))
            .filter(|(geometry, _)| derive(geometry, &params, profile).is_ok());
        Some(Self { params, calls: calls.take(count).collect() })
    }
}

/// Whether A and B must share one type of 16 bits, unless one of them is of a small type.
fn takes_only_16_bits(family: Family) -> bool {
    match family {
        Family::Matrix | Family::Stream => true,
        Family::Tiled | Family::Skinny | Family::Cpu | Family::Tensor | Family::Residues => false,
    }
}

/// Each feature is there about a third of the time.
fn with_any_signature(
    mut form: GeometryBuilder,
    element: Element,
    family: Family,
    random: &mut ChaCha8Rng,
) -> GeometryBuilder {
    fn sometimes<T: Copy>(choices: &[T], random: &mut ChaCha8Rng) -> Option<T> {
        choices.choose(random).copied().filter(|_| random.random_ratio(1, 3))
    }
    let alike: Vec<_> =
        Element::UNIFORM.iter().copied().filter(|other| other.accumulator() == element.accumulator()).collect();
    let [a, b, c] = [(); 3].map(|()| sometimes(&alike, random).unwrap_or(element));
    form = form.elements(if takes_only_16_bits(family) { [element, element, c] } else { [a, b, c] });
    form.conjugated(Operand::A, random.random())
        .conjugated(Operand::B, random.random())
        .bias(sometimes(Bias::KNOWN, random))
        .activation(sometimes(Activation::KNOWN, random).filter(|_| !element.is_complex()))
        .separate_output(random.random_ratio(1, 3))
        .triangle(sometimes(Triangle::KNOWN, random))
}

/// Replaces one input, or both.
fn with_small_types(
    form: GeometryBuilder,
    element: Element,
    family: Family,
    random: &mut ChaCha8Rng,
) -> Option<GeometryBuilder> {
    use Element::{E4m3, E5m2, I8, I32};
    let formats: Vec<_> = Element::block_formats().collect();
    let offered = if family == Family::Stream || random.random() { &formats[..] } else { &[E4m3, E5m2, I8] };
    let small = *offered.choose(random)?;
    if small == I8 {
        return Some(form.elements([I8, I8, I32]).activation(random.random_bool(0.5).then_some(Activation::Relu)));
    }
    let other = if small.is_fp8() { *[E4m3, E5m2, element].choose(random)? } else { element };
    let [a, b] = if random.random() { [small, other] } else { [other, small] };
    let scales = *[None, Some(Scales::Matrix), Some(Scales::Rows)].choose(random)?;
    let c = form.build().ok()?.element();
    Some(form.elements([a, b, c]).scales(scales.filter(|_| small.is_fp8())).in_whole_blocks())
}

fn call(form: &Geometry, family: Family, largest: usize, random: &mut ChaCha8Rng) -> Option<(Geometry, Settings)> {
    // Half of the calls are aligned, so that the vector paths run too.
    let unit = if random.random() { 8 } else { 1 };
    // A few trade m and n for a deep k, which is split in many more ways.
    let (side, depth) =
        if random.random_ratio(1, 8) { (largest.div_ceil(6), 72 * largest) } else { (largest, 2 * largest) };
    let mut size = |largest: usize| match random.random_range(0..24) {
        0 => 0,
        1..6 => random.random_range(1..=largest.min(9)),
        6..12 => 1 << random.random_range(largest.ilog2() / 2..=largest.ilog2()),
        _ => random.random_range(1..=largest),
    };
    let m = size(side);
    let n = size(side);
    let signature = *form.signature();
    let n = if signature.triangle.is_some() { m } else { n };
    let plain = Geometry::builder(m, n, size(depth)).signature(signature).layout(form.layout());
    let mut builder = Operand::ALL
        .into_iter()
        .fold(plain, |builder, operand| builder.transposed(operand, form.is_transposed(operand)));
    builder = builder.in_whole_blocks();
    let tight = builder.build().ok()?;
    let units = signature.elements().map(|element| element.block_length().max(unit));
    for (operand, unit) in Operand::ALL.into_iter().zip(units) {
        let padded = tight.leading_dimension(operand) + random.random_range(0..3);
        builder = builder.leading_dimension(operand, padded.next_multiple_of(unit));
    }
    if signature.epilogue.separate_output {
        builder = builder.output_leading_dimension(
            (tight.output_leading_dimension() + random.random_range(0..3)).next_multiple_of(unit),
        );
    }
    let batch = *[1, 1, 1, 1, 2, 3].choose(random)?;
    builder = if form.is_listed() { builder.listed_batch(batch) } else { builder.batch(batch) };
    if let Some(&shared) = [Operand::A, Operand::B].get(random.random_range(0..6)) {
        builder = builder.batch_stride(shared, 0);
    }
    if random.random_ratio(1, 8) {
        builder = builder.workspace(0);
    } else if family == Family::Residues && random.random() {
        // Less than one panel of everything would take, so that there are several.
        let whole = 4 * (m + n) * tight.k() + 2 * m * n;
        builder = builder.workspace(whole / random.random_range(2..12) + (1 << 16));
    }
    let mut settings = Settings::default();
    settings.alpha.re = *[1.0, 1.0, -0.7, -0.7, 1.3, 0.0].choose(random)?;
    settings.beta.re = *[0.0, 0.0, 1.0, 0.4].choose(random)?;
    settings.offsets = units.map(|unit| random.random_range(0..4) * unit);
    settings.seed = random.random::<u16>().into();
    if form.element().is_complex() {
        settings.alpha.im = *[0.0, 0.6].choose(random)?;
        settings.beta.im = *[0.0, 0.0, -1.1].choose(random)?;
    }
    Some((builder.build().ok()?, settings))
}
