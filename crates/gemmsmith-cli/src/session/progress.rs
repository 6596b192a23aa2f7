//! The progress line. All but its message takes under 36 columns, and the message is cut to fit the terminal.

use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::Session;

impl Session {
    /// A line whose time left is estimated from the steps so far.
    pub fn progress(&self, steps: usize) -> ProgressBar {
        let bar = if self.arguments.quiet { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        bar.with_style(style("{eta}")).with_finish(ProgressFinish::AndClear)
    }
}

/// Gives the line a time left that is known, in place of its estimate.
pub fn set_time_left(bar: &ProgressBar, time: Duration) {
    bar.set_style(style(&format!("{:#}", HumanDuration(time))));
}

fn style(time_left: &str) -> ProgressStyle {
    let template = format!("{{bar:10}} {{pos}}/{{len}}, {time_left} left  {{wide_msg}}");
    ProgressStyle::with_template(&template).expect("the template is valid")
}
