//! Times contenders in turn, so that none gains from drift or suffers from the one before.

use std::{
    error::Error,
    ops::DerefMut,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use gemmsmith::{
    find::Timing,
    runtime::timing::{self, Contender},
};
use gemmsmith_cuda::{Graph, Stream};
use gemmsmith_peers::Run;

/// A graph has about this many operations, so that its own launch is a small part of its time; and at most this many calls.
const FLOPS_IN_GRAPH: f64 = 5e10;
const MOST_CALLS_IN_GRAPH: usize = 32;

/// A contender whose errors become `anyhow::Error`, so that contenders of different types fit one list.
struct WithAnyError<C>(C);

impl<C: DerefMut<Target: Contender<Error: Error + Send + Sync + 'static>>> Contender for WithAnyError<C> {
    type Error = anyhow::Error;

    fn start(&mut self) -> Result<()> {
        Ok(self.0.start()?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.0.finish()?)
    }

    fn time(&mut self, calls: usize) -> Result<f64> {
        Ok(self.0.time(calls)?)
    }
}

/// Calls of another contender, replayed from a graph.
struct Replayed<'a> {
    graph: Graph,
    captured: Box<dyn Contender<Error = anyhow::Error> + 'a>,
}

impl Contender for Replayed<'_> {
    type Error = anyhow::Error;

    fn start(&mut self) -> Result<()> {
        // SAFETY: the captured contender keeps its operands alive.
        Ok(unsafe { self.graph.replay() }?)
    }

    fn finish(&mut self) -> Result<()> {
        self.captured.finish()
    }
}

/// One contender.
pub struct Timer<'a> {
    contender: Box<dyn Contender<Error = anyhow::Error> + 'a>,
    /// The calls that each of its starts makes: more than one where it replays a graph.
    calls_per_start: usize,
    /// How long it keeps cores busy afterwards.
    lingers: Duration,
}

impl<'a> Timer<'a> {
    fn new(contender: impl Contender<Error = anyhow::Error> + 'a, lingers: Duration) -> Self {
        Self { contender: Box::new(contender), calls_per_start: 1, lingers }
    }

    pub fn of_ours(running: impl Contender<Error: Error + Send + Sync + 'static> + 'a) -> Self {
        Self::new(WithAnyError(Box::new(running)), Duration::ZERO)
    }

    pub fn of_peer(run: &'a mut dyn Run) -> Self {
        let lingers = run.lingers();
        Self::new(WithAnyError(run), lingers)
    }

    /// The same calls, of `flops` operations each, replayed from a graph. They must go to `stream`.
    pub fn in_graph(mut self, stream: &Stream, flops: f64) -> Result<Self> {
        let calls_in_graph = ((FLOPS_IN_GRAPH / flops) as usize).clamp(1, MOST_CALLS_IN_GRAPH);
        let graph = Graph::capture(stream, || (0..calls_in_graph).try_for_each(|_| self.contender.start()))?;
        let replayed = Replayed { graph, captured: self.contender };
        Ok(Self { calls_per_start: calls_in_graph, ..Self::new(replayed, self.lingers) })
    }

    /// The seconds of one call, among at least this many.
    fn time(&mut self, calls: usize) -> Result<f64> {
        let starts = calls.div_ceil(self.calls_per_start);
        Ok(self.contender.time(starts)? / self.calls_per_start as f64)
    }

    /// Gives the contender the machine, and waits until it has let go of it again.
    fn turn<R>(&mut self, work: impl FnOnce(&mut dyn FnMut(usize) -> Result<f64>) -> R) -> R {
        let result = work(&mut |calls| self.time(calls));
        std::thread::sleep(self.lingers);
        result
    }
}

pub struct Turns {
    pub rounds: usize,
    /// The longest that one timing of one contender should take.
    pub run_time: Duration,
    /// Whether a turn begins with a call that is not timed. A GPU takes a millisecond or two to change contexts.
    pub warms_up: bool,
    /// No turn begins after this.
    pub deadline: Option<Instant>,
}

/// The deadline has passed before the timings were complete.
#[derive(Debug, thiserror::Error)]
#[error("the time is up")]
pub struct OutOfTime;

impl Turns {
    pub fn check_deadline(&self) -> Result<()> {
        ensure!(self.deadline.is_none_or(|deadline| Instant::now() < deadline), OutOfTime);
        Ok(())
    }

    /// Each contender's time for a call of `flops` operations.
    pub fn take(&self, flops: f64, mut timers: Vec<Timer<'_>>) -> Result<Vec<Timing>> {
        let count = |time: &mut dyn FnMut(usize) -> Result<f64>| {
            self.check_deadline()?;
            // The first call may include a change of context, and a single call includes a whole wait.
            let rough = time(1).and_then(|_| time(1))?;
            let few = timing::calls(flops, rough, self.run_time / 10);
            Ok(timing::calls(flops, if few > 2 { time(few)? } else { rough }, self.run_time))
        };
        let calls = timers.iter_mut().map(|timer| timer.turn(count)).collect::<Result<Vec<_>>>()?;
        let mut times = vec![Vec::new(); timers.len()];
        for _ in 0..self.rounds {
            for ((timer, &calls), times) in timers.iter_mut().zip(&calls).zip(&mut times) {
                self.check_deadline()?;
                times.push(timer.turn(|time| {
                    if self.warms_up {
                        time(1)?;
                    }
                    time(calls)
                })?);
            }
        }
        times.iter().map(|times| Timing::of(times).context("the timer gave no usable reading")).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// A contender whose times are made up.
    struct Pretending<F>(F);

    impl<F: FnMut(usize) -> Result<f64>> Contender for Pretending<F> {
        type Error = anyhow::Error;

        fn start(&mut self) -> Result<()> {
            Ok(())
        }

        fn finish(&mut self) -> Result<()> {
            Ok(())
        }

        fn time(&mut self, calls: usize) -> Result<f64> {
            (self.0)(calls)
        }
    }

    #[test]
    fn nobody_is_timed_while_another_s_threads_linger() {
        let lingers = Duration::from_millis(20);
        let busy_until = Cell::new(Instant::now());
        let greedy = |_| {
            busy_until.set(Instant::now() + lingers);
            Ok(3.0)
        };
        let victim = |_| Ok(if Instant::now() < busy_until.get() { 2.0 } else { 1.0 });
        let timers = vec![Timer::new(Pretending(victim), Duration::ZERO), Timer::new(Pretending(greedy), lingers)];
        let turns = Turns { rounds: 3, run_time: Duration::from_secs(1), warms_up: true, deadline: None };
        assert_eq!(turns.take(1e9, timers).unwrap(), [1.0, 3.0].map(|seconds| Timing { seconds, spread: Some(0.0) }));
    }
}
