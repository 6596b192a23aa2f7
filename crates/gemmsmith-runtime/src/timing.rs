//! The one way in which speed is measured, for gemmsmith and for its peers.

use std::time::{Duration, Instant};

/// Something whose calls can be timed.
pub trait Contender {
    /// Why it could not run.
    type Error;

    /// Starts one product.
    ///
    /// # Errors
    /// If it cannot.
    fn start(&mut self) -> Result<(), Self::Error>;

    /// Waits for all that were started.
    ///
    /// # Errors
    /// If one failed.
    fn finish(&mut self) -> Result<(), Self::Error>;

    /// The seconds that each of `calls` calls takes when they are made back to back, with one wait, by the wall clock.
    ///
    /// # Errors
    /// If a call fails.
    fn time(&mut self, calls: usize) -> Result<f64, Self::Error> {
        let started = Instant::now();
        (0..calls).try_for_each(|_| self.start())?;
        self.finish()?;
        Ok(started.elapsed().as_secs_f64() / calls as f64)
    }
}

/// DeepBench's number of calls for one timing, cut to what fits in `patience` at `seconds` a call.
pub fn calls(flops: f64, seconds: f64, patience: Duration) -> usize {
    (1e11 / flops).ceil().min(1500.0).min(patience.as_secs_f64() / seconds).max(2.0) as usize
}
