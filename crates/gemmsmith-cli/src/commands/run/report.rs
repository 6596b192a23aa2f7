//! What `run` says once its program has ended. It goes to standard error, since standard output is the program's.

use std::time::Duration;

use gemmsmith_tally::{Outcome, Tally, Totals};
use serde_json::{Map, Value, json};

use crate::{exit::tell, session::Session, totals::count_of};

const NO_CALLS: &str = "no call was seen to a function of cuBLAS or CLBlast that we stand in for. The program may call \
                        gemmsmith itself, use other functions, have the library linked statically, or multiply in some other way.";
const HOW_TO_MEASURE: &str =
    "to be served where this GPU is faster, run `gemmsmith calibrate --against cublas` once. It takes three minutes.";

pub fn report(session: &Session, tally: &Tally, compares: bool) {
    if session.is_json() {
        return tell(as_json(tally, compares));
    }
    let seen: Vec<_> = Outcome::ALL.into_iter().filter(|&outcome| tally.calls(outcome) > 0).collect();
    let count = |&outcome: &Outcome| format!("{} {}", count_of(tally.calls(outcome), "call"), outcome.description());
    let mut lines: Vec<_> = seen.iter().map(count).collect();
    lines.extend(share_served(tally.totals()));
    lines.extend(proofs(tally.totals()));
    if compares {
        lines.extend(comparison(tally.totals()));
    }
    if seen.is_empty() {
        lines.push(NO_CALLS.into());
    } else if seen.contains(&Outcome::UntimedGpu) {
        lines.push(HOW_TO_MEASURE.into());
    }
    for line in lines {
        session.note(format_args!("gemmsmith: {line}"));
    }
}

fn as_json(tally: &Tally, compares: bool) -> Value {
    let totals = tally.totals();
    let counts = Outcome::ALL.map(|outcome| (outcome.name().into(), json!(tally.calls(outcome))));
    let mut report = Map::from_iter(counts);
    let multiply_adds = json!({
        "served": totals.served_multiply_adds.get() as f64,
        "passed_on": totals.passed_multiply_adds.get() as f64,
    });
    report.insert("multiply_adds".into(), multiply_adds);
    let [fell_back, proved] = totals.proofs();
    report.insert("residues".into(), json!({"proved": proved, "fell_back": fell_back}));
    if compares {
        let comparison = json!({
            "compared_calls": totals.compared_calls.get() as u64,
            // JSON has no infinity.
            "largest_difference": totals.largest_difference().min(f64::MAX),
            "timed_calls": totals.timed_calls.get() as u64,
            "seconds": seconds(totals.our_nanoseconds.get()),
            "cublas_seconds": seconds(totals.cublas_nanoseconds.get()),
        });
        report.insert("comparison".into(), comparison);
    }
    report.into()
}

fn seconds(nanoseconds: u128) -> f64 {
    nanoseconds as f64 / 1e9
}

fn share_served(totals: &Totals) -> Option<String> {
    let served = totals.served_multiply_adds.get() as f64;
    let all = served + totals.passed_multiply_adds.get() as f64;
    let share =
        || format!("{:.1}% of the {all:.2e} multiply-adds of those calls of cuBLAS were served", 100.0 * served / all);
    (all > 0.0).then(share)
}

fn proofs(totals: &Totals) -> Option<String> {
    let [fell_back, proved] = totals.proofs();
    let all = u64::from(fell_back) + u64::from(proved);
    (all > 0).then(|| format!("{fell_back} of {all} served by residues fell back, because their data failed the proof"))
}

fn comparison(totals: &Totals) -> Vec<String> {
    if totals.compared_calls.get() == 0 {
        return vec![
            "nothing was compared with cuBLAS: no call was served outside a graph, with memory to spare for copies"
                .into(),
        ];
    }
    let compared = count_of(totals.compared_calls.get(), "call");
    let difference = totals.largest_difference();
    let timed = count_of(totals.timed_calls.get(), "call");
    let [ours, theirs] =
        [&totals.our_nanoseconds, &totals.cublas_nanoseconds].map(|sum| Duration::from_secs_f64(seconds(sum.get())));
    let change = if ours <= theirs { "saved" } else { "lost" };
    vec![
        format!(
            "{compared} compared with cuBLAS: the largest difference is {difference:.1e} of a result's largest element"
        ),
        format!(
            "{timed} took about {ours:.1?}, where cuBLAS would take {theirs:.1?}: {:.1?} {change}",
            ours.abs_diff(theirs)
        ),
    ]
}
