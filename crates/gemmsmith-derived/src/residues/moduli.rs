//! The moduli, and the numbers with which the Chinese remainder theorem joins their residues.

use std::ops::RangeInclusive;

use gemmsmith_geometry::Element;

/// The largest numbers up to 256 that are coprime.
const REAL: [u32; 16] = [256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193];
/// The same, among the odd numbers modulo which −1 has a square root.
const COMPLEX: [u32; 17] = [241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97, 89];

/// A list of coprime moduli. A product uses the first few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moduli {
    /// Each takes one i8 product.
    Real,
    /// Each has a square root j of −1. So x + jy and x − jy multiply independently, in two i8 products.
    Complex,
}

impl Moduli {
    /// Those for a type.
    pub fn of(element: Element) -> Self {
        if element.is_complex() { Self::Complex } else { Self::Real }
    }

    /// The numbers of moduli among which the device chooses for a type. With fewer, next to no data passes the proof.
    pub fn counts(element: Element) -> RangeInclusive<usize> {
        match element {
            Element::C32 => 8..=10,
            Element::C64 => 15..=17,
            _ => 14..=16,
        }
    }

    /// How many of those the proof may not count on. f32 FMA is very accurate where neighbouring terms cancel, and one
    /// modulus more keeps c32 level with it.
    pub fn spare(element: Element) -> usize {
        usize::from(element == Element::C32)
    }

    /// All of them, largest first.
    pub fn all(self) -> &'static [u32] {
        match self {
            Self::Real => &REAL,
            Self::Complex => &COMPLEX,
        }
    }

    /// The i8 products that each takes.
    pub fn planes_each(self) -> usize {
        match self {
            Self::Real => 1,
            Self::Complex => 2,
        }
    }

    /// P, the product of the first `count`.
    pub fn product(self, count: usize) -> u128 {
        self.all()[..count].iter().map(|&modulus| u128::from(modulus)).product()
    }

    /// The largest h for which two rows of integers with norms up to 2ʰ have their sum of products within 0.49·P. The
    /// margin below a half lets the kernel find the multiple of P from an estimate.
    pub fn norm_bits(self, count: usize) -> u32 {
        (self.product(count) / 100 * 49).ilog2() / 2
    }

    /// The square root of −1 that the complex moduli use.
    ///
    /// # Panics
    /// If there is none.
    pub fn root(modulus: u32) -> u32 {
        (1..modulus).find(|root| (root * root + 1).is_multiple_of(modulus)).expect("each complex modulus has a root")
    }

    /// The weight of each modulus's residue in one part of a sum: 0 for the real part x, and 1 for the imaginary part y.
    /// The weighted residues add up to that part, modulo P. Those of a complex sum are the residues of 2x and of 2jy.
    pub fn weights(self, count: usize, part: usize) -> Vec<u128> {
        let product = self.product(count);
        let weight_of = |&modulus: &u32| {
            let factor = match (self, part) {
                (Self::Real, _) => 1,
                (Self::Complex, 0) => 2,
                (Self::Complex, _) => 2 * Self::root(modulus),
            };
            let others = product / u128::from(modulus);
            others * inverse(others % u128::from(modulus) * u128::from(factor), modulus)
        };
        self.all()[..count].iter().map(weight_of).collect()
    }
}

fn inverse(value: u128, modulus: u32) -> u128 {
    let modulus = u128::from(modulus);
    (1..modulus).find(|other| other * value % modulus == 1).expect("the moduli are coprime")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The weighted sum of the residues modulo P, by additions that cannot overflow.
    fn joined(moduli: Moduli, count: usize, part: usize, residues: &[i128]) -> i128 {
        let product = moduli.product(count);
        let terms = moduli.weights(count, part).into_iter().zip(residues);
        let repeated = terms.flat_map(|(weight, &residue)| std::iter::repeat_n(weight, residue as usize));
        let sum = repeated.fold(0, |sum, weight| (sum + weight) % product).cast_signed();
        if sum > product.cast_signed() / 2 { sum - product.cast_signed() } else { sum }
    }

    #[test]
    fn the_weights_restore_the_largest_sums_of_every_type() {
        for element in [Element::F64, Element::C64, Element::C32] {
            let moduli = Moduli::of(element);
            for count in Moduli::counts(element) {
                let largest = 1i128 << (2 * moduli.norm_bits(count));
                let parts = [-largest, largest - 12345];
                for (part, &expected) in parts.iter().enumerate().take(element.components()) {
                    let residue_of = |&modulus: &u32| {
                        let root = if part == 1 { Moduli::root(modulus) } else { 1 };
                        let factor = i128::from(root) * element.components() as i128;
                        (expected % i128::from(modulus) * factor).rem_euclid(modulus.into())
                    };
                    let residues: Vec<_> = moduli.all()[..count].iter().map(residue_of).collect();
                    assert_eq!(joined(moduli, count, part, &residues), expected, "{element}, {count} moduli");
                }
            }
        }
    }
}
