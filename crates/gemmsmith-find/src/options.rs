use std::{collections::HashSet, time::Duration};

use gemmsmith_derived::ProgramKey;
use gemmsmith_geometry::{Constraints, HyperParams};
use gemmsmith_select::Choice;

use crate::Halt;

/// How to search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Bounds the descents and the time, the final race included.
    pub halt: Halt,
    /// Whether to end early once the search has stopped improving.
    pub ends_when_stalled: bool,
    /// Decides every random choice.
    pub seed: u64,
    /// Constrains the starting points only.
    pub start: Constraints,
    /// What could run without this search. These take part in the final race. The first runs at present, and stays
    /// unless it is clearly beaten.
    pub incumbents: Vec<HyperParams>,
    /// Further starting points, such as the best of an earlier search, and what was tuned for similar problems.
    pub warm: Vec<HyperParams>,
    /// The [`fingerprint`]s of what an earlier search has tried. Only incumbents and warm starts are tried again.
    pub tried: HashSet<u16>,
    /// The only programs that candidates may need; `None` for any.
    pub programs: Option<HashSet<ProgramKey>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            halt: Halt::within(Duration::from_secs(10)),
            ends_when_stalled: false,
            seed: 0,
            start: Constraints::default(),
            incumbents: Vec::new(),
            warm: Vec::new(),
            tried: HashSet::new(),
            programs: None,
        }
    }
}

impl Options {
    /// Whether a candidate is one to time.
    pub(crate) fn wants(&self, choice: &Choice) -> bool {
        let params = &choice.derived.params;
        let is_new = self.tried.is_empty() || !self.tried.contains(&fingerprint(params));
        let has_program = self.programs.as_ref().is_none_or(|keys| keys.contains(&choice.derived.program_key()));
        has_program && (is_new || self.incumbents.contains(params) || self.warm.contains(params))
    }
}

/// A hash that is short enough to store for each candidate. A collision only makes a later search pass one over.
pub fn fingerprint(params: &HyperParams) -> u16 {
    let [low, high, ..] = *blake3::hash(params.to_string().as_bytes()).as_bytes();
    u16::from_le_bytes([low, high])
}
