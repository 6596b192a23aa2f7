//! The residues family: the kernels round the i8 products, and the tables that they compute with.

use std::fmt::Display;

use gemmsmith_derived::{
    ProgramKey,
    residues::{self, Kernel, Moduli, Panel, Pass},
};

use crate::writer::{Writer, define};

/// The weights are cut into limbs of this many bits.
const LIMB_BITS: u32 = 16;

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    let element = key.form.element;
    let moduli = Moduli::of(element);
    let counts = Moduli::counts(element);
    let limbs = (moduli.product(*counts.end()).ilog2() + 1).div_ceil(LIMB_BITS);
    writer.list_switches(include_str!("switches.cl"));
    define!(writer;
        FAST = kernel.params.is_fast,
        FEWEST_MODULI = *counts.start(),
        MOST_MODULI = *counts.end(),
        MAGNITUDE_PLANES = Pass::Magnitudes.planes(kernel, element),
        LIMBS = limbs,
        BUNDLE_ROWS = residues::BUNDLE_ROWS,
        SAMPLED_ROWS = residues::SAMPLED_ROWS,
        ROW_UNIT = residues::ROW_UNIT,
        NORMS_BYTES = residues::NORMS_BYTES,
        VERDICT_BYTES = residues::VERDICT_BYTES,
    );
    writer.define("PANEL_FIELDS", Panel::FIELDS);
    writer.define("MODULUS_TABLE", list(&moduli.all()[..*counts.end()], |&modulus| modulus_row(moduli, modulus)));
    let proved_bits = |count: usize| moduli.norm_bits(count - Moduli::spare(element));
    writer.define("NORM_BITS_TABLE", list(counts.clone(), |count| moduli.norm_bits(count)));
    writer.define("PROVED_BITS_TABLE", list(counts.clone(), proved_bits));
    writer.define("BASIS_TABLE", list(counts, |count| basis(moduli, count, limbs)));
    for part in [
        include_str!("bytes.cl"),
        include_str!("rows.cl"),
        include_str!("measure.cl"),
        include_str!("verdict.cl"),
        include_str!("split.cl"),
        include_str!("tiles.cl"),
        include_str!("prove.cl"),
        include_str!("specials.cl"),
        include_str!("join.cl"),
    ] {
        writer.include(part);
    }
}

/// For the i8 kernels of any family: includes the code that reduces their sums to bytes.
pub(crate) fn include_reduction(writer: &mut Writer, moduli: Moduli) {
    let row = |&modulus: &u32| {
        // A multiple of the modulus does as well, and one above 128 keeps the reciprocal within 31 bits.
        let multiple = u64::from(256 / modulus * modulus);
        vec![list([multiple, (1u64 << 38).div_ceil(multiple)], |value| value); moduli.planes_each()]
    };
    writer.define("PLANE_MODULI", list(moduli.all().iter().flat_map(row), |row| row));
    writer.include(include_str!("reduce.cl"));
}

/// An initialiser in C.
fn list<T, U: Display>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> U) -> String {
    let items: Vec<_> = items.into_iter().map(|item| write(item).to_string()).collect();
    format!("{{{}}}", items.join(", "))
}

/// The kernels' `Modulus`.
fn modulus_row(moduli: Moduli, modulus: u32) -> String {
    let modulus_wide = u128::from(modulus);
    let digit_weights = |factor: u32| {
        let weight = |bit: u32| ((u128::from(factor) << bit) % modulus_wide) as u32;
        let word = |first: u32| u32::from_le_bytes([0, 8, 16, 24].map(|bit| weight(first + bit) as u8));
        list([word(0), word(32), modulus - weight(63)], |value| format!("{value}u"))
    };
    let factors = if moduli == Moduli::Complex { vec![1, Moduli::root(modulus)] } else { vec![1] };
    let reciprocal = ((1u64 << 32) + u64::from(modulus / 2)) / u64::from(modulus);
    format!("{{{modulus}, {reciprocal}, {}}}", list(factors, digit_weights))
}

/// The kernels' `Basis` for a number of moduli.
fn basis(moduli: Moduli, count: usize, limbs: u32) -> String {
    /// A limb's sum is below 2³⁰, so one with a smaller share of P cannot change the quotient.
    const NEGLIGIBLE_SHARE: f64 = 1e-13;
    let product = moduli.product(count);
    let limb = |value: u128, index: u32| u32::from((value >> (LIMB_BITS * index)) as u16);
    let share = |index: u32| {
        let share = f64::from(LIMB_BITS * index).exp2() / product as f64;
        format!("{:e}f", if share < NEGLIGIBLE_SHARE || product >> (LIMB_BITS * index) == 0 { 0.0 } else { share })
    };
    let of_pair = |pair: &[u128]| {
        let second = pair.get(1).copied().unwrap_or(0);
        list(0..limbs, |index| format!("{}u", limb(pair[0], index) | limb(second, index) << LIMB_BITS))
    };
    let of_part = |part| list(moduli.weights(count, part).chunks(2), of_pair);
    let parts =
        [list(0..limbs, |index| limb(product, index)), list(0..limbs, share), list(0..moduli.planes_each(), of_part)];
    list(parts, |part| part)
}
