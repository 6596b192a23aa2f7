//! The report's plots, as SVG. They hold only numbers and our own words.

use std::collections::BTreeMap;

use anyhow::Result;
use gemmsmith::select::Roofline;
use plotters::prelude::*;

use crate::row::Row;

type Points = Vec<(f64, f64)>;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];

fn tick(value: &f64) -> String {
    if (0.01..1e4).contains(value) {
        format!("{}", (value * 1e3).round() / 1e3)
    } else {
        format!("{value:.1e}").replace(".0", "")
    }
}

/// Draws lines and named points on logarithmic axes; `None` if there is nothing to draw.
fn plot([x_name, y_name]: [&str; 2], lines: &[Points], dots: &BTreeMap<String, Points>) -> Result<Option<String>> {
    let is_shown = |&(x, y): &(f64, f64)| x.ln().is_finite() && y.ln().is_finite();
    let all: Vec<_> = lines.iter().chain(dots.values()).flatten().copied().filter(is_shown).collect();
    if all.is_empty() {
        return Ok(None);
    }
    let range = |of: fn(&(f64, f64)) -> f64| {
        all.iter().map(of).fold(f64::MAX, f64::min) / 1.2..all.iter().map(of).fold(0.0, f64::max) * 1.2
    };
    let ticks = |range: std::ops::Range<f64>| {
        let steps: &[f64] = match range.end / range.start {
            ..12.0 => &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
            ..1e3 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let ticks = (-12..24)
            .flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)))
            .filter(|tick| range.contains(tick))
            .collect();
        range.log_scale().with_key_points(ticks)
    };
    let mut across = range(|point| point.0);
    if !dots.is_empty() {
        // The legend must hide no point.
        across.start /= (across.end / across.start).powf(0.28);
    }

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (860, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut builder = ChartBuilder::on(&area);
    let mut chart = builder
        .margin(16)
        .x_label_area_size(46)
        .y_label_area_size(64)
        .build_cartesian_2d(ticks(across), ticks(range(|point| point.1)))?;
    let font = ("sans-serif", 17);
    chart
        .configure_mesh()
        .x_desc(x_name)
        .y_desc(y_name)
        .label_style(font)
        .bold_line_style(BLACK.mix(0.1))
        .light_line_style(TRANSPARENT)
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .draw()?;
    for line in lines {
        chart.draw_series(LineSeries::new(line.iter().copied().filter(is_shown), BLACK.mix(0.6).stroke_width(2)))?;
    }
    for ((name, points), colour) in dots.iter().zip(COLOURS.into_iter().cycle()) {
        let series = chart.draw_series(
            points.iter().copied().filter(is_shown).map(|point| Circle::new(point, 3, colour.mix(0.75).filled())),
        )?;
        series.label(name).legend(move |(x, y)| Circle::new((x + 8, y), 4, colour.filled()));
    }
    if !dots.is_empty() {
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(font)
            .background_style(WHITE.mix(0.85))
            .draw()?;
    }
    area.present()?;
    drop((chart, area));
    Ok(Some(svg))
}

pub fn searches(rows: &[Row]) -> Result<Option<String>> {
    let staircase = |row: &Row| {
        let corners = row.history.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
        corners.map(|(elapsed, seconds)| (elapsed, seconds / row.history[0].1)).collect()
    };
    plot(["seconds of search", "best time so far"], &rows.iter().map(staircase).collect::<Vec<_>>(), &BTreeMap::new())
}

pub fn ratios(rows: &[Row]) -> Result<Option<String>> {
    let mut dots: BTreeMap<_, Points> = BTreeMap::new();
    for row in rows {
        for (name, ratio) in row.rivals().filter_map(|(name, _)| Some((name, row.over(name)?))) {
            dots.entry(format!("over {name}")).or_default().push((row.flops, ratio));
        }
    }
    let parity: Points =
        dots.values().flatten().flat_map(|&(flops, _)| [(flops / 1.1, 1.0), (flops * 1.1, 1.0)]).collect();
    let ends = [parity.iter().min_by(|a, b| a.0.total_cmp(&b.0)), parity.iter().max_by(|a, b| a.0.total_cmp(&b.0))];
    plot(
        ["floating-point operations in the problem", "gemmsmith's speed, as a ratio"],
        &[ends.into_iter().flatten().copied().collect()],
        &dots,
    )
}

pub fn roofline(rows: &[Row]) -> Result<Option<String>> {
    let mut dots = BTreeMap::<_, Points>::new();
    let mut roofs = BTreeMap::new();
    for (row, gflops) in rows.iter().filter_map(|row| Some((row, row.gflops?))) {
        let roof = row.roofline;
        let flops = row.flops;
        dots.entry(row.kind()).or_default().push((flops / roof.bytes, gflops));
        roofs.insert(row.kind(), roof);
    }
    let intensities = || dots.values().flatten().map(|point| point.0).filter(|&intensity| intensity > 0.0);
    let line = |roof: &Roofline| {
        let ridge = roof.flops / roof.bandwidth;
        let corners = [intensities().fold(ridge, f64::min) / 2.0, ridge, intensities().fold(ridge, f64::max) * 2.0];
        corners.map(|intensity| (intensity, roof.flops.min(intensity * roof.bandwidth) / 1e9)).into()
    };
    plot(["operations for each byte", "GFLOP/s"], &roofs.values().map(line).collect::<Vec<_>>(), &dots)
}
