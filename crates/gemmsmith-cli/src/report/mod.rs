//! One self-contained page of results.

mod chart;
mod plots;
mod swept;
mod ticks;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gemmsmith::{Accuracy, geometry::DeviceProfile};
use html_escape::encode_safe as escape;

use self::{chart::Chart, plots::Plots};
use crate::{
    exit::bad_input,
    row::{Row, duration, plus_or_minus},
    summary::summary,
};

#[derive(clap::Args)]
pub struct Destination {
    /// Write a page of plots and results; a name that ends in .svg gets one plot, of the sweep or the ratios if there are any
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Destination {
    /// Refuses a place that will not take the report, before hours are spent on it.
    pub fn check(&self) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        let is_page = path
            .extension()
            .is_some_and(|extension| ["html", "htm", "svg"].iter().any(|known| extension.eq_ignore_ascii_case(known)));
        let whole = std::path::absolute(path)?;
        if !is_page || path.is_dir() || !whole.parent().is_some_and(Path::is_dir) {
            let expected = "expected a .html or .svg file in a directory that exists";
            return Err(bad_input(format!("--report {}: {expected}", path.display())));
        }
        let trial = match whole.parent() {
            Some(folder) if !path.exists() => tempfile::tempfile_in(folder),
            _ => fs::File::options().append(true).open(path),
        };
        trial
            .map(drop)
            .map_err(|error| bad_input(format!("--report {}: it cannot be written: {error}", path.display())))
    }

    pub fn write(&self, rows: &[Row], profile: &DeviceProfile, accuracy: Accuracy) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        let text = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
            let plots = Plots::new(rows, profile, accuracy);
            let chart = plots.sweep().or_else(|| plots.ratios()).unwrap_or_else(|| plots.roofline());
            chart.draw()?.context("nothing was timed, so there is nothing to plot")?
        } else {
            page(rows, profile, accuracy)?
        };
        fs::write(path, text).with_context(|| path.display().to_string())
    }
}

fn figures(plots: &Plots<'_>) -> Result<String> {
    let captioned = [
        (plots.sweep(), "Higher is faster."),
        (plots.ratios(), "Each point is one problem. Above 1, gemmsmith is the faster."),
        (plots.searches(), "Gains are from fresh rounds after the race that chose the winner. A bar is their spread."),
        (
            Some(plots.roofline()),
            "The limits are estimated from what the driver reports. They are left out if any point passes them, as it \
             can when its operands stay in a cache.",
        ),
    ];
    let mut html = String::new();
    for (chart, caption) in captioned {
        if let Some(svg) = chart.map(Chart::draw).transpose()?.flatten() {
            html += &format!(
                "<figure>{svg}<figcaption>{caption} Hover over a point for its problem.</figcaption></figure>\n"
            );
        }
    }
    Ok(html)
}

fn page(rows: &[Row], profile: &DeviceProfile, accuracy: Accuracy) -> Result<String> {
    let rivals: std::collections::BTreeSet<_> = rows.iter().flat_map(Row::rivals).map(|(name, _)| name).collect();
    let line = |tag: &str, cells: Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect::<String>()
        )
    };
    let headings = ["problem", "calls", "time", "GFLOP/s", "error"]
        .map(String::from)
        .into_iter()
        .chain(rivals.iter().map(|name| format!("over {name}")));
    let cells = |row: &Row| {
        let figures = [
            Some(row.label()),
            Some(row.calls.to_string()),
            row.seconds.map(|seconds| {
                duration(seconds) + &plus_or_minus(row.spread) + if row.stored { " (stored)" } else { "" }
            }),
            row.gflops.map(|gflops| format!("{gflops:.1}")),
            row.error.map(|error| format!("{error:.1e}")),
        ];
        let ratios = rivals.iter().map(|name| row.over(name).map(|ratio| format!("{ratio:.2}×")));
        let mut cells: Vec<_> = figures.into_iter().chain(ratios).map(Option::unwrap_or_default).collect();
        cells.push(row.failure.clone().or(row.params.map(|params| params.to_string())).unwrap_or_default());
        line("td", cells)
    };
    Ok(format!(
        include_str!("page.html"),
        device = escape(&profile.name),
        driver = escape(&profile.driver),
        accuracy = accuracy,
        summary = escape(&summary(rows).unwrap_or_default()),
        figures = figures(&Plots::new(rows, profile, accuracy))?,
        headings = line("th", headings.chain(["kernel".into()]).collect()),
        rows = rows.iter().map(cells).collect::<String>(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_text() {
        let mut profile = DeviceProfile::hopper();
        profile.name = "</title><script>alert(1)</script>".into();
        profile.driver = "<img src=x> & {rows}".into();
        let row = Row::blank(&"9x9x9".parse().unwrap(), &profile, Accuracy::Standard).timed(Some(1.0), None);
        let page = page(&[row], &profile, Accuracy::Standard).unwrap();
        assert!(page.contains("<svg") && !page.contains("<script") && !page.contains("<img"));
        assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&lt;img src=x&gt; &amp; {rows}"));
    }
}
