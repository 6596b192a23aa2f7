use crate::Statistic;

/// What several timings of one kernel come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The median.
    pub seconds: f64,
    /// Half of the distance between the quartiles, as a share of the median; `None` for one timing.
    pub spread: Option<f64>,
}

impl Timing {
    /// Sums timings up; `None` if a working clock could have given none of them.
    pub fn of(times: &[f64]) -> Option<Self> {
        let seconds = Statistic::Median.of(times)?;
        let mut sorted = times.to_vec();
        sorted.sort_by(f64::total_cmp);
        let quarter = sorted.len() / 4;
        let between_quartiles = sorted[sorted.len() - 1 - quarter] - sorted[quarter];
        Some(Self { seconds, spread: (sorted.len() > 1).then(|| between_quartiles / 2.0 / seconds) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spread_leaves_out_a_stray_timing() {
        assert_eq!(Timing::of(&[5.0, 90.0, 3.0, 4.0, 2.0]), Some(Timing { seconds: 4.0, spread: Some(0.25) }));
        assert_eq!(Timing::of(&[5.0]), Some(Timing { seconds: 5.0, spread: None }));
    }
}
