//! Results as rows of CSV.

use gemmsmith_peers::Peer;

use crate::row::{Row, factor_text};

/// A result with the same headings as every other of its type.
pub trait Cells {
    /// Each heading, with its cell.
    fn cells(&self) -> Vec<(String, String)>;
}

/// The cell of a value that may be absent.
pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The cell of text from outside, which a spreadsheet must not take for a formula.
pub fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}

impl Cells for Row {
    fn cells(&self) -> Vec<(String, String)> {
        let ours = [
            ("problem", self.name.clone()),
            ("routine", optional(self.routine.as_ref())),
            ("calls", self.calls.to_string()),
            ("beta", factor_text(self.beta)),
            ("seconds", optional(self.seconds)),
            ("spread", optional(self.spread)),
            ("gflops", optional(self.gflops)),
            ("error", optional(self.error)),
            ("untuned_seconds", optional(self.untuned_seconds)),
            ("untuned_spread", optional(self.untuned_spread)),
        ];
        let peers = Peer::ALL.iter().flat_map(|peer| {
            let measured = self.peers.get(&peer.to_string());
            [
                (format!("{peer}_seconds"), optional(measured.map(|measured| measured.seconds))),
                (format!("{peer}_spread"), optional(measured.and_then(|measured| measured.spread))),
            ]
        });
        let provenance = [
            ("stored", self.stored.to_string()),
            ("device", inert(&self.device)),
            ("source", optional(self.source.as_ref())),
            ("params", optional(self.params)),
            ("failure", optional(self.failure.as_deref().map(inert))),
        ];
        let owned = |(heading, cell): (&str, String)| (heading.to_owned(), cell);
        ours.into_iter().map(owned).chain(peers).chain(provenance.map(owned)).collect()
    }
}
