//! The lines that end a run, and stand for many rows.

use std::collections::BTreeSet;

use crate::{
    row::{Row, caveat_of_stored},
    totals::totals,
};

/// The means and then the totals; `None` if nothing was timed.
pub fn summary(rows: &[Row]) -> Option<String> {
    Some([vec![means(rows)?], totals(rows)].concat().join("\n"))
}

/// Geometric means, and the worst case against each rival. A mean over several types would describe none of them.
fn means(rows: &[Row]) -> Option<String> {
    let kinds: BTreeSet<_> = rows.iter().map(Row::kind).collect();
    let lines = kinds.into_iter().filter_map(|kind| means_of(rows, &kind));
    lines.reduce(|all, next| format!("{all}\n{next}"))
}

fn means_of(rows: &[Row], kind: &str) -> Option<String> {
    let timed = || rows.iter().filter(|row| row.kind() == kind && row.gflops.is_some_and(|gflops| gflops > 0.0));
    let gflops = geometric_mean(timed().filter_map(|row| row.gflops))?;
    let error = error(timed().filter_map(|row| row.error));
    let rivals: BTreeSet<_> = timed().flat_map(Row::rivals).map(|(name, _)| name).collect();
    let rivals: String = rivals.into_iter().filter_map(|name| against(name, timed())).collect();
    let count = timed().count();
    let caveat = caveat_of_stored(timed());
    Some(format!("geometric mean of {count} in {kind}{caveat}: {gflops:.1} GFLOP/s{error}{rivals}"))
}

fn against<'a>(name: &str, rows: impl Iterator<Item = &'a Row> + Clone) -> Option<String> {
    let ratios: Vec<_> = rows.clone().filter_map(|row| row.over(name)).collect();
    let ratio = geometric_mean(ratios.iter().copied())?;
    let worst = ratios.iter().copied().reduce(f64::min)?;
    let error = error(rows.filter_map(|row| row.peers.get(name)?.error));
    Some(format!("; {ratio:.3}× {name} (worst {worst:.2}×, of {}{error})", ratios.len()))
}

fn error(errors: impl Iterator<Item = f64>) -> String {
    geometric_mean(errors).map(|error| format!(", error {error:.1e}")).unwrap_or_default()
}

/// The geometric mean of the values above zero. One exact result would otherwise make the mean error zero.
pub fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<_> = values.filter(|&value| value > 0.0).map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

#[cfg(test)]
mod tests {
    use gemmsmith::{Accuracy, geometry::DeviceProfile};

    use super::*;
    use crate::row::Measurement;

    fn blank() -> Row {
        Row::blank(&"1000x1000x500".parse().unwrap(), &DeviceProfile::hopper(), Accuracy::Ieee)
    }

    fn timed(seconds: f64, error: f64, peer: Measurement) -> Row {
        let mut row = blank().timed(Some(seconds), Some(error));
        row.peers.insert("cublas".into(), peer);
        row
    }

    #[test]
    fn means_leave_out_failed_rows_exact_results_and_wrong_peers() {
        let rows = [
            timed(1.0, 2e-7, Measurement { seconds: 8.0, spread: None, error: Some(5e-7) }),
            timed(4.0, 0.0, Measurement { seconds: 2.0, spread: None, error: None }),
            blank().failed("no kernel"),
        ];
        assert_eq!(
            means(&rows).unwrap(),
            "geometric mean of 2 in f32: 0.5 GFLOP/s, error 2.0e-7; \
             2.000× cublas (worst 0.50×, of 2, error 5.0e-7)"
        );
        assert_eq!(means(&rows[2..]), None);

        let double = Row { problem: "9x9x9:f64".parse().unwrap(), error: Some(3e-16), ..rows[0].clone() };
        let lines = means(&[rows[0].clone(), double]).unwrap();
        let [single, double] = lines.lines().collect::<Vec<_>>()[..] else { panic!("{lines}") };
        assert!(single.contains("1 in f32") && single.contains("error 2.0e-7"), "{single}");
        assert!(double.contains("1 in f64") && double.contains("error 3.0e-16"), "{double}");
    }
}
