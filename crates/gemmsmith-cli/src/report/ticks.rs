//! The ticks of a logarithmic axis.

use std::ops::Range;

const FEWEST: usize = 4;
const MOST: usize = 12;
const LEAST_WITH_PREFIX: f64 = 1e4;

/// Round values within a range. If they are `whole`, none has a fraction.
pub fn ticks(range: &Range<f64>, whole: bool) -> Vec<f64> {
    let within = |values: Vec<f64>| -> Vec<f64> {
        values.into_iter().filter(|value| range.contains(value) && !(whole && value.fract() != 0.0)).collect()
    };
    let decades = range.start.log10().floor() as i32..=range.end.log10().ceil() as i32;
    for steps in [&[1.0][..], &[1.0, 2.0, 5.0], &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0]] {
        let all = decades.clone().flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        let ticks = within(all.collect());
        if ticks.len() > FEWEST {
            return ticks.iter().copied().step_by(ticks.len().div_ceil(MOST)).collect();
        }
    }
    // So short a range is nearly linear.
    let width = range.end - range.start;
    let unit = 10f64.powf((width / FEWEST as f64).log10().floor());
    let step = [5.0, 2.0, 1.0].into_iter().map(|step| step * unit).find(|step| width / step >= FEWEST as f64);
    let step = step.unwrap_or(unit);
    let first = (range.start / step).ceil();
    within((0..=MOST).map(|index| (first + index as f64) * step).collect())
}

/// A tick's text, with a metric prefix where it is large.
pub fn tick_text(value: f64) -> String {
    let prefixes = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let fits = |&(unit, _): &(f64, &str)| value >= 0.999 * unit.max(LEAST_WITH_PREFIX);
    let (unit, prefix) = prefixes.into_iter().find(fits).unwrap_or((1.0, ""));
    // Rounding to six digits removes the error of the arithmetic that made the value.
    let rounded: f64 = format!("{:.5e}", value / unit).parse().unwrap_or(value);
    format!("{rounded}{prefix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_range_has_a_readable_number_of_distinct_ticks() {
        for start in [1e-5, 0.3, 0.93, 1.0, 47.0, 1e9] {
            for factor in [1.02, 1.15, 1.6, 3.0, 9.0, 80.0, 1e4, 1e14] {
                let mut texts: Vec<_> = ticks(&(start..start * factor), false).into_iter().map(tick_text).collect();
                texts.dedup();
                assert!((FEWEST..=MOST).contains(&texts.len()), "{start}, {factor}: {texts:?}");
            }
        }
    }

    #[test]
    fn ticks_are_round() {
        let texts = |range, whole| ticks(&range, whole).into_iter().map(tick_text).collect::<Vec<_>>().join(" ");
        assert_eq!(texts(0.93..1.18, false), "0.95 1 1.05 1.1 1.15");
        assert_eq!(texts(0.9..4.4, true), "1 2 3 4");
        assert_eq!(texts(5e4..2e9, false), "100k 1M 10M 100M 1G");
    }
}
