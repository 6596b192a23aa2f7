//! What a list's times come to for the program that makes its calls.

use std::collections::{BTreeSet, HashSet};

use crate::row::{Row, caveat_of_stored, duration};

/// The problems that are named as taking the most time.
const MOST_NAMED: usize = 5;

/// Lines with the total time, beside each rival's; where it goes; and what the searches took.
pub fn totals(rows: &[Row]) -> Vec<String> {
    // Of several kernels for one problem, a program would run the first.
    let mut seen = HashSet::new();
    let timed = rows.iter().filter(|row| row.seconds.is_some() && row.calls > 0);
    let mut counted: Vec<_> = timed.filter(|row| seen.insert((row.label(), row.beta.norm_sqr() > 0.0))).collect();
    counted.sort_by(|one, other| weighted(other).total_cmp(&weighted(one)));

    let mut lines = Vec::new();
    if counted.len() > 1 || counted.iter().any(|row| row.calls > 1) {
        lines.push(total(&counted));
        let rivals: BTreeSet<_> = counted.iter().flat_map(|row| row.rivals()).map(|(name, _)| name).collect();
        lines.extend(rivals.into_iter().map(|name| total_of_rival(name, &counted)));
    }
    if counted.len() > 1 {
        lines.push("where that time goes:".into());
        lines.extend(shares(&counted));
    }
    lines.extend(searches(rows));
    lines
}

fn weighted(row: &Row) -> f64 {
    row.seconds.unwrap_or_default() * row.calls as f64
}

fn sum(rows: &[&Row]) -> f64 {
    rows.iter().map(|row| weighted(row)).sum()
}

/// A count, with its noun in the singular or the plural.
pub fn count_of(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A share in percent, with enough digits that a small one is not shown as 0.
pub fn percent(share: f64) -> String {
    let decimals = if share > 0.0 && share < 0.001 { 3 } else { 1 };
    format!("{:.decimals$}%", 100.0 * share)
}

fn total(rows: &[&Row]) -> String {
    let calls = count_of(rows.iter().map(|row| row.calls).fold(0, u64::saturating_add), "call");
    let problems = count_of(rows.len(), "problem");
    let caveat = caveat_of_stored(rows.iter().copied());
    format!("total time of {calls} of {problems}{caveat}: {}", duration(sum(rows)))
}

fn total_of_rival(name: &str, rows: &[&Row]) -> String {
    let shared: Vec<_> = rows.iter().copied().filter(|row| row.over(name).is_some()).collect();
    let theirs: f64 = shared.iter().filter_map(|row| Some(weighted(row) * row.over(name)?)).sum();
    let caveat = if shared.len() < rows.len() { format!(", for {} of them", shared.len()) } else { String::new() };
    format!("  {name}{caveat}: {}, so ours is {:.3}× as fast", duration(theirs), theirs / sum(&shared))
}

fn shares(longest_first: &[&Row]) -> Vec<String> {
    let all = sum(longest_first);
    let named = if longest_first.len() > MOST_NAMED + 1 { MOST_NAMED } else { longest_first.len() };
    let (named, others) = longest_first.split_at(named);
    let line = |row: &&Row| {
        let share = percent(weighted(row) / all);
        let each = duration(row.seconds.unwrap_or_default());
        format!("{share:>8}  {:<28} {} of {each}", row.label(), count_of(row.calls, "call"))
    };
    let rest = (!others.is_empty()).then(|| format!("{:>8}  the other {}", percent(sum(others) / all), others.len()));
    named.iter().map(line).chain(rest).collect()
}

fn searches(rows: &[Row]) -> Option<String> {
    let searches = || rows.iter().filter_map(|row| row.search);
    let seconds = searches().map(|search| search.seconds).reduce(|all, next| all + next)?;
    let compiling: f64 = searches().map(|search| search.compile_seconds).sum();
    Some(format!("searching took {}, of which {:.0}% was compiling", duration(seconds), 100.0 * compiling / seconds))
}

#[cfg(test)]
mod tests {
    use gemmsmith::{Accuracy, geometry::DeviceProfile};

    use super::*;
    use crate::row::{Measurement, Search};

    fn row(problem: &str, calls: u64, seconds: f64, peer: Option<f64>) -> Row {
        let mut row = Row::blank(&problem.parse().unwrap(), &DeviceProfile::hopper(), Accuracy::Ieee);
        row.calls = calls;
        row.peers.extend(peer.map(|seconds| ("openblas".into(), Measurement { seconds, spread: None, error: None })));
        row.timed(Some(seconds), None)
    }

    #[test]
    fn totals_are_weighted_by_calls_and_count_one_kernel_for_each_problem() {
        let mut rows = [
            row("2x2x2", 1, 1.0, Some(0.1)),
            row("9x9x9", 100, 0.08, Some(0.179)),
            row("9x9x9", 100, 7.0, Some(0.179)),
            row("3x3x3", 2, 0.5, None),
        ];
        rows[1].search = Some(Search { seconds: 4.0, compile_seconds: 3.0, found_after: 1.0 });
        rows[3].stored = true;
        let expected = [
            "total time of 103 calls of 3 problems, with stored times for 1: 10.00s",
            "  openblas, for 2 of them: 18.00s, so ours is 2.000× as fast",
            "where that time goes:",
            "   80.0%  9x9x9:NN:f32                 100 calls of 80.00ms",
            "   10.0%  2x2x2:NN:f32                 1 call of 1.00s",
            "   10.0%  3x3x3:NN:f32                 2 calls of 500.00ms",
            "searching took 4.00s, of which 75% was compiling",
        ];
        assert_eq!(totals(&rows), expected);
    }
}
