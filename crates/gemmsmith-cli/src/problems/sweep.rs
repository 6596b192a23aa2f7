//! One argument that names many problems, such as `4096x1..256x4096`.

use std::str::FromStr;

use gemmsmith::Geometry;

use super::MOST_PROBLEMS;

/// The problems that one argument names: one, unless it has a range or a list.
#[derive(Clone, Debug)]
pub struct Sweep(pub Vec<Geometry>);

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A shell that does not expand braces passes them on.
        let text = text.replace(['{', '}'], "");
        let mut parts = text.split(':');
        let sizes: Vec<_> = parts.next().unwrap_or_default().split(['x', 'X', '×']).collect();
        if sizes.len() != 3 {
            return Ok(Self(vec![parse(&text)?]));
        }
        let mut choices: Vec<Vec<String>> = vec![Vec::new()];
        for field in sizes.into_iter().chain(parts) {
            let values = values_of(field)?;
            if choices.len() * values.len() > MOST_PROBLEMS {
                return Err(too_many());
            }
            let extended = |chosen: &Vec<String>| {
                values.iter().map(|value| [chosen.clone(), vec![resolved(value, chosen)]].concat()).collect::<Vec<_>>()
            };
            choices = choices.iter().flat_map(extended).collect();
        }
        let problem = |fields: &Vec<String>| parse(&[&[fields[..3].join("x")], &fields[3..]].concat().join(":"));
        choices.iter().map(problem).collect::<Result<_, _>>().map(Self)
    }
}

fn parse(text: &str) -> Result<Geometry, String> {
    text.parse().map_err(|error: gemmsmith::geometry::Error| error.to_string())
}

fn too_many() -> String {
    format!("it names over {MOST_PROBLEMS} problems")
}

/// Among the sizes, `m` and `n` repeat an earlier one.
fn resolved(value: &str, earlier: &[String]) -> String {
    let place = ["m", "n"].iter().position(|size| *size == value).filter(|_| earlier.len() < 3);
    place.and_then(|place| earlier.get(place).cloned()).unwrap_or_else(|| value.into())
}

/// Expands a field with commas or ranges. A name before the first number, as in `batch1,8`, holds for them all.
fn values_of(field: &str) -> Result<Vec<String>, String> {
    let name = field.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
    // No list would write a number with a leading zero, so its comma groups the digits of one number.
    let has_leading_zero =
        |item: &str| item.starts_with('0') && item.chars().nth(1).is_some_and(|next| next.is_ascii_digit());
    if field.split(',').skip(1).map(str::trim).any(has_leading_zero) {
        return Err(format!(
            "a comma separates the values of a list, so write {field:?} without a thousands separator"
        ));
    }
    let mut values = Vec::new();
    for item in field.split(',').map(str::trim) {
        let unnamed = item.strip_prefix(name).unwrap_or(item);
        if item.contains("..") {
            values.extend(range(unnamed)?.into_iter().map(|number| format!("{name}{number}")));
        } else if unnamed.parse::<usize>().is_ok() {
            values.push(format!("{name}{unnamed}"));
        } else {
            values.push(item.into());
        }
    }
    Ok(values)
}

/// `FIRST..LAST`, with both ends, and then `by` a step or `times` a factor.
fn range(text: &str) -> Result<Vec<usize>, String> {
    let refusal = || format!("{text:?} is not a rising range, such as 1..256, 8..256by8 or 1..4096times2");
    let number = |digits: &str| digits.parse::<usize>().map_err(|_| refusal());
    let (first, rest) = text.split_once("..").ok_or_else(refusal)?;
    // `FIRST..LAST..STEP` is the shell's spelling of a step.
    let (last, step, factor) = match (rest.split_once("by").or(rest.split_once("..")), rest.split_once("times")) {
        (Some((last, step)), _) => (number(last)?, number(step)?, 1),
        (None, Some((last, factor))) => (number(last)?, 0, number(factor)?),
        (None, None) => (number(rest)?, 1, 1),
    };
    let first = number(first)?;
    let next = |value: &usize| value.checked_mul(factor)?.checked_add(step);
    if first > last || next(&first).is_some_and(|second| second <= first) {
        return Err(refusal());
    }
    let values = std::iter::successors(Some(first), next).take_while(|&value| value <= last);
    let values: Vec<_> = values.take(MOST_PROBLEMS + 1).collect();
    if values.len() > MOST_PROBLEMS { Err(too_many()) } else { Ok(values) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_and_lists_name_every_combination() {
        let cases = [
            ("9x1..3x9:TN", "9x1x9:TN 9x2x9:TN 9x3x9:TN"),
            ("9x{1..5..2}x9", "9x1x9 9x3x9 9x5x9"),
            ("8..30by8x1,7x9", "8x1x9 8x7x9 16x1x9 16x7x9 24x1x9 24x7x9"),
            ("2..9times2xmxm", "2x2x2 4x4x4 8x8x8"),
            (
                "9x9x9:f16,f64:batch2,4..5",
                "9x9x9:f16:batch2 9x9x9:f16:batch4 9x9x9:f16:batch5 9x9x9:f64:batch2 9x9x9:f64:batch4 9x9x9:f64:batch5",
            ),
            ("32x1x32:TN:q4_0-f32-f32", "32x1x32:TN:q4_0-f32-f32"),
            ("9x9x7,0", "9x9x7 9x9x0"),
            ("m3_n4_k5_lda7", "3x4x5:lda7"),
        ];
        for (text, expected) in cases {
            let expected: Vec<Geometry> = expected.split(' ').map(|problem| problem.parse().unwrap()).collect();
            assert_eq!(text.parse::<Sweep>().unwrap().0, expected, "{text}");
        }
    }

    #[test]
    fn a_thousands_separator_before_a_zero_is_refused() {
        for text in
            ["1,024x8x8", "8x8x500,000", "8x1..4,096times2x8", "8x2,048..4096x8", "8x8x8:batch1,000", "8x8x8:lda1,024"]
        {
            assert!(text.parse::<Sweep>().unwrap_err().contains("thousands separator"), "{text}");
        }
    }

    #[test]
    fn a_range_that_does_not_rise_or_has_no_end_is_refused() {
        for range in ["5..1", "1..9by0", "0..9times2", "1..9times1", "1..", "1...9"] {
            assert!(format!("9x{range}x9").parse::<Sweep>().unwrap_err().contains("rising range"), "{range}");
        }
        for text in ["9x1..99999999999x9", "1..999x1..999x9"] {
            assert!(text.parse::<Sweep>().unwrap_err().contains("over 100000"), "{text}");
        }
    }
}
