//! Sums of products of f64 with no rounding at all.

/// Products of two f64s are multiples of 2 to this power.
const LEAST_EXPONENT: i32 = -2148;
const DIGIT_BITS: usize = 16;
/// Enough for the largest product, and for the carries of any sum of them.
const DIGITS: usize = 272;

/// A number in fixed point. Its digits take their carries only when it is read.
#[derive(Clone)]
pub struct ExactSum([i128; DIGITS]);

/// The integer and the power of two whose product is a finite value.
fn integer_and_exponent(value: f64) -> (i128, i32) {
    let bits = value.to_bits();
    let field = (bits >> 52 & 0x7ff) as i32;
    let integer = i128::from(bits & ((1 << 52) - 1)) + if field > 0 { 1 << 52 } else { 0 };
    (if value < 0.0 { -integer } else { integer }, field.max(1) - 1075)
}

impl ExactSum {
    pub const ZERO: Self = Self([0; DIGITS]);

    pub fn add_product(&mut self, left: f64, right: f64) {
        let (left, left_exponent) = integer_and_exponent(left);
        let (right, right_exponent) = integer_and_exponent(right);
        let position = (left_exponent + right_exponent - LEAST_EXPONENT) as usize;
        let digit = position / DIGIT_BITS;
        let shifted = left << (position % DIGIT_BITS);
        // In two pieces, each leaves its digit room for millions of others.
        self.0[digit] += shifted * (right & 0xffff_ffff);
        self.0[digit + 32 / DIGIT_BITS] += shifted * (right >> 32);
    }

    /// The logarithm of its magnitude to base 2, which is −∞ just if it is 0.
    pub fn log2(&self) -> f64 {
        let mut digits = self.0;
        // Digits from −2¹⁵ to 2¹⁵ − 1 leave no long run that cancels the leading one.
        for place in 0..DIGITS - 1 {
            let carry = (digits[place] + (1 << (DIGIT_BITS - 1))) >> DIGIT_BITS;
            digits[place] -= carry << DIGIT_BITS;
            digits[place + 1] += carry;
        }
        let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return f64::NEG_INFINITY };
        let leading = digits[..=top].iter().fold(0.0, |lower, &digit| lower / (1 << DIGIT_BITS) as f64 + digit as f64);
        leading.abs().log2() + (top * DIGIT_BITS) as f64 + f64::from(LEAST_EXPONENT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_product_survives_beside_the_largest() {
        let smallest = f64::from_bits(1);
        let mut sum = ExactSum::ZERO;
        for (left, right) in [(f64::MAX, -f64::MAX), (smallest, -3.0 * smallest), (f64::MAX, f64::MAX)] {
            sum.add_product(left, right);
        }
        assert!((sum.log2() - (3f64.log2() - 2148.0)).abs() < 1e-9);
        sum.add_product(3.0 * smallest, smallest);
        assert_eq!(sum.log2(), f64::NEG_INFINITY);
    }
}
