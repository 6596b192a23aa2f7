//! Prints to standard error what `GEMMSMITH_LOG` asks for.
//!
//! A program may call us from an exit handler, when its thread-local storage is gone. `tracing-subscriber` panics
//! there, so this one keeps nothing in it.

use std::{
    collections::HashSet,
    fmt::{self, Write as _},
    io::Write,
    sync::Once,
};

use parking_lot::Mutex;
use tracing::{Event, Level, Metadata, Subscriber, field::Field, level_filters::LevelFilter, span};

/// A program with many contexts opens many engines, and each meets the same trouble.
const WARNINGS_REMEMBERED: usize = 64;

struct Log {
    level: LevelFilter,
    warnings: Mutex<HashSet<String>>,
    warn: Option<fn(String)>,
}

/// Starts the log, unless it has been started. Warnings go to `warn`, if there is one.
pub fn install(warn: Option<fn(String)>) {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let level = std::env::var("GEMMSMITH_LOG").ok().and_then(|level| level.parse().ok());
        let log = Log { level: level.unwrap_or(LevelFilter::WARN), warnings: Mutex::default(), warn };
        tracing::subscriber::set_global_default(log).ok();
    });
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() <= self.level
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn event(&self, event: &Event<'_>) {
        let level = *event.metadata().level();
        let mut line = format!("gemmsmith {level}:");
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" { write!(line, " {value:?}") } else { write!(line, " {field}={value:?}") }
                .ok();
        });
        if level == Level::WARN {
            let mut warnings = self.warnings.lock();
            if warnings.contains(&line) {
                return;
            }
            if warnings.len() < WARNINGS_REMEMBERED {
                warnings.insert(line.clone());
            }
            if let Some(warn) = self.warn {
                return warn(line);
            }
        }
        std::io::stderr().write_all((line + "\n").as_bytes()).ok();
    }

    // gemmsmith opens no spans.
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
