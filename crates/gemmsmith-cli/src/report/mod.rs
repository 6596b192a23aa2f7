//! One self-contained page of results.

mod plots;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gemmsmith::{Accuracy, geometry::DeviceProfile};
use html_escape::encode_safe as escape;

use crate::{
    exit::bad_input,
    row::{Row, duration},
    summary::summary,
};

#[derive(clap::Args)]
pub struct Destination {
    /// Write a page of plots and results; a name that ends in .svg gets one plot, of ratios if there are any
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
            let plot = plots::ratios(rows)?.map_or_else(|| plots::roofline(rows), |plot| Ok(Some(plot)))?;
            plot.context("nothing was timed, so there is nothing to plot")?
        } else {
            page(rows, profile, accuracy)?
        };
        fs::write(path, text).with_context(|| path.display().to_string())
    }
}

fn page(rows: &[Row], profile: &DeviceProfile, accuracy: Accuracy) -> Result<String> {
    let figures = [
        (
            "The search",
            "Each line is one problem: its best time so far, over the first time measured.",
            plots::searches(rows)?,
        ),
        (
            "Against the others",
            "Each point is one problem. Above 1, gemmsmith's kernel is the faster.",
            plots::ratios(rows)?,
        ),
        (
            "Roofline",
            "The roofs are estimated from the device's profile. Operands that stay in its cache can pass them.",
            plots::roofline(rows)?,
        ),
    ];
    let figures = figures.into_iter().filter_map(|(title, caption, plot)| {
        Some(format!("<h2>{title}</h2>\n<figure>{}<figcaption>{caption}</figcaption></figure>\n", plot?))
    });

    let rivals: std::collections::BTreeSet<_> = rows.iter().flat_map(Row::rivals).map(|(name, _)| name).collect();
    let line = |tag: &str, cells: Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect::<String>()
        )
    };
    let headings = ["problem", "time", "GFLOP/s", "of roofline", "error"]
        .map(String::from)
        .into_iter()
        .chain(rivals.iter().map(|name| format!("over {name}")));
    let cells = |row: &Row| {
        let figures = [
            Some(row.label()),
            row.seconds.map(duration),
            row.gflops.map(|gflops| format!("{gflops:.1}")),
            row.of_roofline().map(|share| format!("{:.0}%", 100.0 * share)),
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
        figures = figures.collect::<String>(),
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
        let page = page(&[], &profile, Accuracy::Standard).unwrap();
        assert!(!page.contains("<script") && !page.contains("<img"));
        assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&lt;img src=x&gt; &amp; {rows}"));
    }
}
