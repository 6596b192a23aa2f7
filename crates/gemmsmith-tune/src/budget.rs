//! Spreads a total time over a list of problems, by what each could still save the program. A problem's share is its due.

use std::time::{Duration, Instant};

use gemmsmith_select::{Roofline, Selector};

/// The roofline is only an estimate, so every problem is taken to have at least this share of its time to gain.
const LEAST_GAIN: f64 = 0.1;
/// Problems cannot matter if together they could save no more than this share of the list's time.
const NEGLIGIBLE: f64 = 0.01;
/// A shorter search does little more than compile.
const SHORTEST_SEARCH: Duration = Duration::from_secs(1);
/// With the time that others have left over, a problem gets at most this many times its due.
const MOST_DUES: u32 = 3;

/// What a problem costs the program, by the cost model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    /// The seconds of all its calls.
    pub seconds: f64,
    /// The most of those that tuning could save.
    pub saving: f64,
}

impl Claim {
    /// The claim of a problem that is called `calls` times, and is predicted to take `seconds` each time.
    pub fn new(selector: &Selector<'_>, seconds: f64, calls: u64) -> Self {
        let roofline = Roofline::new(selector.geometry(), selector.profile(), selector.policy().accuracy);
        let floor = roofline.seconds.max(roofline.launch);
        let saving = (seconds - floor).max(LEAST_GAIN * seconds);
        Self { seconds: seconds * calls as f64, saving: saving * calls as f64 }
    }
}

/// Each claim's share of `total`; `None` for one that is to be skipped. The shares do not depend on how a run goes, so
/// that a rerun knows which problems have had theirs.
pub(crate) fn dues(total: Duration, claims: &[Claim]) -> Vec<Option<Duration>> {
    let all_seconds: f64 = claims.iter().map(|claim| claim.seconds).sum();
    let all_savings: f64 = claims.iter().map(|claim| claim.saving).sum();
    if all_savings == 0.0 {
        return vec![Some(share(total, 1.0 / claims.len() as f64)); claims.len()];
    }
    let mut dues: Vec<_> = claims.iter().map(|claim| Some(share(total, claim.saving / all_savings))).collect();

    let mut smallest_first: Vec<_> = (0..claims.len()).collect();
    smallest_first.sort_by(|&one, &other| claims[one].saving.total_cmp(&claims[other].saving));
    let mut forgone = 0.0;
    for index in smallest_first {
        forgone += claims[index].saving;
        if forgone > NEGLIGIBLE * all_seconds || dues[index] >= Some(SHORTEST_SEARCH) {
            break;
        }
        dues[index] = None;
    }
    dues
}

fn share(time: Duration, fraction: f64) -> Duration {
    Duration::try_from_secs_f64(time.as_secs_f64() * fraction).unwrap_or(time)
}

/// Deals out the time as the searches run. What one overruns or leaves over is shared among the later ones.
pub(crate) struct Budget {
    started: Instant,
    total: Duration,
    /// The sum of the dues of all this run's searches.
    owed: Duration,
    /// The sum of the dues of those that have not begun.
    unstarted: Duration,
}

impl Budget {
    pub fn new(started: Instant, total: Duration, dues: impl Iterator<Item = Duration>) -> Self {
        let owed = dues.fold(Duration::ZERO, Duration::saturating_add);
        Self { started, total, owed, unstarted: owed }
    }

    pub fn left(&self) -> Duration {
        self.total.saturating_sub(self.started.elapsed())
    }

    /// The time for the next search.
    pub fn take(&mut self, due: Duration) -> Duration {
        let fair = share(self.owed.saturating_sub(self.started.elapsed()), due.div_duration_f64(self.unstarted));
        self.unstarted = self.unstarted.saturating_sub(due);
        fair.min(due.saturating_mul(MOST_DUES)).max(SHORTEST_SEARCH).min(self.left())
    }
}

#[cfg(test)]
mod tests {
    use gemmsmith_geometry::DeviceProfile;
    use gemmsmith_select::Policy;

    use super::*;

    fn dues_of(problems: &[(String, u64)], total: Duration) -> Vec<Option<Duration>> {
        let profile = DeviceProfile::hopper();
        let policy = Policy::default();
        let claim = |(problem, calls): &(String, u64)| {
            let selector = Selector::new(problem.parse().unwrap(), &profile, &policy);
            Claim::new(&selector, selector.rank(&[])[0].seconds, *calls)
        };
        dues(total, &problems.iter().map(claim).collect::<Vec<_>>())
    }

    fn three_hot_and_thirty_rare() -> Vec<(String, u64)> {
        let hot = ["4096x4096x4096", "3072x512x768", "64x64x64"].map(|problem| (problem.into(), 10_000));
        hot.into_iter().chain((1..=30).map(|index| (format!("{}x33x77", 10 * index), 1))).collect()
    }

    #[test]
    fn problems_that_cannot_matter_are_skipped_unless_there_is_time_to_spare() {
        let searched = |hours: u64| {
            let dues = dues_of(&three_hot_and_thirty_rare(), Duration::from_secs(3600 * hours));
            dues.iter().flatten().count()
        };
        assert_eq!([1, 100_000].map(searched), [3, 33]);
    }

    #[test]
    fn dues_are_in_proportion_to_calls() {
        let problems = [("512x512x512".into(), 300), ("512x512x512".into(), 100)];
        let dues = dues_of(&problems, Duration::from_secs(100));
        assert_eq!(dues.iter().map(|due| due.unwrap().as_secs_f64().round()).collect::<Vec<_>>(), [75.0, 25.0]);
    }

    #[test]
    fn of_two_problems_that_take_as_long_the_one_that_the_launch_binds_is_due_less() {
        let profile = DeviceProfile::hopper();
        let policy = Policy::default();
        let selector = Selector::new("8x8x8".parse().unwrap(), &profile, &policy);
        let launch = Roofline::new(selector.geometry(), &profile, policy.accuracy).launch;
        let [bound, slow] = [(launch, 10), (10.0 * launch, 1)].map(|(time, calls)| Claim::new(&selector, time, calls));
        assert!((slow.saving / bound.saving - 9.0).abs() < 1e-9);
    }
}
