//! What holds for the whole process.

use std::sync::LazyLock;

use gemmsmith::{Element, EngineOptions};
use gemmsmith_boundary::{contest, tally::Outcome};

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);

pub struct Settings {
    pub options: EngineOptions,
    /// Whether even a call that we would never expect to win must be decoded: to be recorded, or looked up.
    decodes_all: bool,
    /// NVIDIA's variable, which makes cuBLAS use TF32 whatever a program asks for.
    pub is_tf32_forced: bool,
}

impl Settings {
    fn read() -> Self {
        let options = gemmsmith_boundary::drop_in_options();
        let store = options.open_store().unwrap_or_default();
        let has_measurements = store.user().entries().iter().any(|entry| entry.over_cublas.is_some());
        Self {
            decodes_all: has_measurements || options.record_path().is_some(),
            is_tf32_forced: std::env::var_os("NVIDIA_TF32_OVERRIDE").is_some_and(|value| value == "1"),
            options,
        }
    }

    /// These two let most calls that are passed on cost next to nothing.
    pub fn screen_type(&self, element: Element) -> Result<(), Outcome> {
        if self.decodes_all { Ok(()) } else { contest::screen_type(element) }
    }

    pub fn screen_sizes(&self, sizes: [usize; 4]) -> Result<(), Outcome> {
        if self.decodes_all { Ok(()) } else { contest::screen_sizes(sizes) }
    }
}
