//! What the report's plots show.

use std::collections::{BTreeMap, BTreeSet};

use gemmsmith::{Accuracy, geometry::DeviceProfile};

use super::{
    chart::{Chart, Guide, Point},
    swept::Swept,
};
use crate::row::{Row, caveat_of_stored};

const SIZE_NAME: &str = "floating-point operations in the problem";
/// More types than this are counted, and not named.
const MOST_KINDS: usize = 4;

pub struct Plots<'a> {
    /// The rows that have a time.
    rows: Vec<&'a Row>,
    kinds: BTreeSet<String>,
    subtitle: String,
    swept: Option<Swept<'a>>,
}

fn point(row: &Row, x: f64, y: f64) -> Point {
    Point { x, y, spread: 0.0, name: row.label() }
}

impl<'a> Plots<'a> {
    pub fn new(rows: &'a [Row], profile: &DeviceProfile, accuracy: Accuracy) -> Self {
        let rows: Vec<_> = rows.iter().filter(|row| row.seconds.is_some()).collect();
        let kinds: BTreeSet<_> = rows.iter().map(|row| row.kind()).collect();
        let named = kinds.iter().cloned().collect::<Vec<_>>().join(", ");
        let types = if kinds.len() > MOST_KINDS { format!("{} types", kinds.len()) } else { named };
        let caveat = caveat_of_stored(rows.iter().copied());
        let subtitle = format!("{types} on {}, with {accuracy} accuracy{caveat}", profile.name);
        Self { swept: Swept::find(&rows), rows, kinds, subtitle }
    }

    fn chart(&self, title: &str, [x_name, y_name]: [&str; 2], series: BTreeMap<String, Vec<Point>>) -> Chart {
        Chart {
            title: title.into(),
            subtitle: self.subtitle.clone(),
            x_name: x_name.into(),
            y_name: y_name.into(),
            series: series.into_iter().collect(),
            ..Chart::default()
        }
    }

    /// The speed of every contender against the swept size; `None` if the rows are no sweep.
    pub fn sweep(&self) -> Option<Chart> {
        let swept = self.swept.as_ref()?;
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (line, rows) in &swept.lines {
            for &(size, row) in rows {
                for (name, seconds) in row.rivals().chain(row.seconds.map(|seconds| ("gemmsmith", seconds))) {
                    let gflops = row.flops / seconds / 1e9;
                    series.entry(format!("{name}, {line}")).or_default().push(point(row, size as f64, gflops));
                }
            }
        }
        let title = format!("Speed against {}", swept.size);
        Some(Chart { is_sweep: true, ..self.chart(&title, [&swept.size, "GFLOP/s"], series) })
    }

    /// Our speed over each rival's; `None` if there is no rival.
    pub fn ratios(&self) -> Option<Chart> {
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut rivals = BTreeSet::new();
        let mut add = |row: &'a Row, x: f64, group: Option<&str>| {
            for (rival, ratio) in row.rivals().filter_map(|(rival, _)| Some((rival, row.over(rival)?))) {
                let name = group.map_or(format!("over {rival}"), |group| format!("over {rival}, {group}"));
                series.entry(name).or_default().push(point(row, x, ratio));
                rivals.insert(rival);
            }
        };
        match &self.swept {
            Some(swept) => {
                for (line, rows) in &swept.lines {
                    rows.iter().for_each(|&(size, row)| add(row, size as f64, Some(line)));
                }
            }
            None => {
                for row in &self.rows {
                    add(row, row.flops, Some(row.kind().as_str()).filter(|_| self.kinds.len() > 1));
                }
            }
        }
        let rivals = rivals.into_iter().collect::<Vec<_>>().join(" and ");
        let x_name = self.swept.as_ref().map_or(SIZE_NAME, |swept| &swept.size);
        let title = format!("gemmsmith's speed over {rivals}");
        let chart = self.chart(&title, [x_name, "times as fast"], series);
        with_parity(Chart { is_sweep: self.swept.is_some(), ..chart })
    }

    /// Each search's gain in its fresh rounds. The best time so far would fall even by noise alone, so it is not shown.
    pub fn searches(&self) -> Option<Chart> {
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in &self.rows {
            let Some((search, gain)) = row.search.zip(row.over("untuned")) else { continue };
            let (name, seconds, spread) = if row.same_as_untuned {
                ("the untuned kernel stays, and the search ends", search.seconds, 0.0)
            } else {
                let spread = row.spread.unwrap_or_default().hypot(row.untuned_spread.unwrap_or_default());
                let found_after = if search.found_after > 0.0 { search.found_after } else { search.seconds };
                ("the winner is first timed", found_after, spread)
            };
            series.entry(name.into()).or_default().push(Point { spread, ..point(row, seconds, gain) });
        }
        with_parity(self.chart("What each search gained", ["seconds into the search", "speed over untuned"], series))
    }

    /// Speed against arithmetic intensity, under the estimated limits of each type whose points respect them.
    pub fn roofline(&self) -> Chart {
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in &self.rows {
            let speed = point(row, row.flops / row.roofline.bytes, row.gflops.unwrap_or_default());
            series.entry(row.kind()).or_default().push(speed);
        }
        let roof = |(kind, points): (&String, &Vec<Point>)| {
            let limits = self.rows.iter().find(|row| row.kind() == *kind)?.roofline;
            let height = |intensity: f64| limits.flops.min(intensity * limits.bandwidth) / 1e9;
            let ridge = limits.flops / limits.bandwidth;
            let intensities = || points.iter().map(|point| point.x).filter(|&intensity| intensity > 0.0);
            let corners = [intensities().fold(ridge, f64::min), ridge, intensities().fold(ridge, f64::max) * 1.5];
            let peaks = format!("{:.0} GFLOP/s and {:.0} GB/s", limits.flops / 1e9, limits.bandwidth / 1e9);
            points.iter().all(|point| point.y <= height(point.x)).then(|| Guide {
                name: format!("estimated limits in {kind}: {peaks}"),
                corners: corners.map(|intensity| (intensity, height(intensity))).into(),
            })
        };
        let guides = series.iter().filter_map(roof).collect();
        let axes = ["operations for each byte of the operands", "GFLOP/s"];
        Chart { guides, ..self.chart("Speed against arithmetic intensity", axes, series) }
    }
}

/// Adds a line at a ratio of 1; `None` if the chart has no points.
fn with_parity(mut chart: Chart) -> Option<Chart> {
    let xs = || chart.series.iter().flat_map(|(_, points)| points).map(|point| point.x).filter(|&x| x > 0.0);
    let ends = [xs().reduce(f64::min)? / 1.05, xs().reduce(f64::max)? * 1.05];
    chart.guides.push(Guide { name: "equal speed".into(), corners: ends.map(|x| (x, 1.0)).into() });
    Some(chart)
}
