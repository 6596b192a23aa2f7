//! Tunes on another thread, so that Python's own can show progress and see Ctrl-C.

use std::{path::PathBuf, sync::atomic::Ordering, thread, time::Duration};

use gemmsmith::{Engine, Geometry, TuneOptions, runtime::driver::Driver, tune::Progress};
use parking_lot::Mutex;
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::fork::with_driver;

const REPORT_EVERY: Duration = Duration::from_millis(100);

/// The fields of `gemmsmith.Tuned`.
pub(crate) type Summary = (String, String, Option<f64>, Option<f64>, bool);

pub(crate) fn options(seconds: f64, reads_c: bool, command: PathBuf) -> PyResult<TuneOptions> {
    let time = Duration::try_from_secs_f64(seconds)
        .map_err(|_| PyValueError::new_err(format!("seconds cannot be {seconds}")))?;
    let mut options = TuneOptions::default().time(time);
    options.worker = Some(vec![command.into(), "worker".into()]);
    // What matters of β is whether it is 0, and a small one keeps repeated sums finite.
    options.settings.beta.re = if reads_c { 0.5 } else { 0.0 };
    Ok(options)
}

/// `observe` gets the number of candidates so far, and the best time. If it or a signal's handler raises, the search
/// ends early, and saves the best so far.
pub(crate) fn tune<D: Driver>(
    engine: &Engine<D>,
    geometry: &Geometry,
    options: &TuneOptions,
    observe: &Bound<'_, PyAny>,
) -> PyResult<Summary> {
    let python = observe.py();
    let observe = observe.as_unbound();
    let latest = Mutex::new((0, None));
    let mut note = |progress: Progress<'_>| {
        if let Progress::Searching(_, outcome) = progress {
            *latest.lock() = (outcome.evaluations, outcome.records.last().map(|best| best.seconds));
        }
    };
    let report = || {
        let progress = *latest.lock();
        Python::attach(|python| python.check_signals().and_then(|()| observe.call1(python, progress)).map(drop))
    };
    let mut raised = None;
    let tuned = with_driver(python, || {
        thread::scope(|scope| {
            let search = scope.spawn(|| engine.tune_observed(geometry, options, &mut note));
            while !search.is_finished() && raised.is_none() {
                thread::sleep(REPORT_EVERY);
                raised = report().err();
            }
            options.interrupt.store(true, Ordering::Relaxed);
            Ok(search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    });
    let tuned = raised.map_or(tuned, Err)?;
    let params = tuned.entry.params.reflected_for(geometry);
    let is_stored = tuned.outcome.is_none();
    Ok((format!("{geometry:#}"), params.to_string(), tuned.entry.seconds, tuned.entry.untuned_seconds, is_stored))
}
