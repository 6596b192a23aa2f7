//! The tuning files that ship with gemmsmith, as text.
//!
//! ```
//! assert!(gemmsmith_tunings::FILES.iter().all(|(_, text)| text.contains("version: 1")));
//! ```

/// The name and the text of each file.
pub const FILES: &[(&str, &str)] =
    &[("h100.ron", include_str!("../h100.ron")), ("h200.ron", include_str!("../h200.ron"))];
