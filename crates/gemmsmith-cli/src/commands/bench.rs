use std::num::NonZeroUsize;

use anyhow::Result;
use gemmsmith::{
    Engine,
    geometry::{Dialect, routine::Variant},
    runtime::driver::Driver,
    tune::CountedProblem,
};
use gemmsmith_peers::Peer;

use crate::{
    exit::bad_input,
    measure::{Bench, Values},
    picks::Picks,
    problems::Problems,
    report::Destination,
    routines,
    row::{self, Row},
    session::Session,
    summary::summary,
    timings::TimingsFile,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    problems: Problems,
    #[command(flatten)]
    picks: Picks,
    #[command(flatten)]
    values: Values,
    /// Run these routines in place of GEMM, such as gemv, syrk or trsm:right:upper:unit
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["params", "candidates", "data", "untuned", "kernels", "cold", "graph", "timings"])]
    routine: Vec<Variant>,
    /// Also time these: cublas, clblast, openblas
    #[arg(long, value_name = "PEERS", value_delimiter = ',')]
    against: Vec<Peer>,
    /// Also time what would run with no tuning file
    #[arg(long)]
    untuned: bool,
    /// Add the time of each kernel
    #[arg(long)]
    kernels: bool,
    /// Read the larger input from memory in every call, as a model reads its weights
    #[arg(long)]
    cold: bool,
    /// Replay the calls from a CUDA graph, which leaves the host's time out
    #[arg(long)]
    graph: bool,
    /// Timings of each contender, whose median counts
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZeroUsize,
    /// Make fewer calls in a timing that would take longer than this
    #[arg(long, value_name = "TIME", default_value = "100ms")]
    run_time: humantime::Duration,
    #[command(flatten)]
    report: Destination,
    #[command(flatten)]
    timings: TimingsFile,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    if !arguments.graph {
        return run_on(session, arguments, |_| session.engine::<D>());
    }
    if session.back_end() != Dialect::Cuda || arguments.against.iter().any(|&peer| peer != Peer::Cublas) {
        return Err(bad_input("--graph needs a CUDA device, such as --device cuda:0, and no peer but cublas"));
    }
    // The stand-in's graphs have ordinary edges. It never serves quantised types, so those get the library's programmatic ones.
    let open = |problems: &[CountedProblem]| {
        let is_quantized = |problem: &CountedProblem| {
            problem.geometry.signature().elements().iter().any(|element| element.is_quantized())
        };
        let cuda = if problems.iter().all(is_quantized) { session.driver()? } else { session.cuda_as_in_stand_in()? };
        session.engine_with(cuda, session.options())
    };
    run_on(session, arguments, open)
}

fn run_on<D: Driver>(
    session: &Session,
    arguments: &Arguments,
    open: impl FnOnce(&[CountedProblem]) -> Result<Engine<D>>,
) -> Result<()> {
    let problems = arguments.problems.list(session, &[])?;
    let tasks = routines::tasks(session, &arguments.routine, &problems)?;
    arguments.report.check()?;
    let timings_writer = arguments.timings.open()?;
    let engine = open(&problems)?;
    session.check_room(&engine, &problems)?;
    let mut bench = Bench::new(session, &engine, &arguments.against)?;
    bench.turns.rounds = arguments.runs.get();
    bench.turns.run_time = arguments.run_time.into();
    bench.untuned = arguments.untuned;
    bench.kernels = arguments.kernels;
    bench.data = arguments.values.data;
    bench.cold = arguments.cold;
    bench.in_graph = arguments.graph;

    let rows = if tasks.is_empty() {
        arguments.picks.compile_ahead(&engine, &problems, arguments.untuned)?;
        let blank = |problem: &CountedProblem| Row::new(&engine, &problem.geometry, None).counted_as(problem);
        super::each(session, &problems, blank, |problem| {
            let rows = bench.run_counted(problem, &arguments.picks.of(&engine, problem)?)?;
            timings_writer.write(&bench.timings_of(&problem.geometry, &rows))?;
            Ok(rows)
        })?
    } else {
        super::each(session, &tasks, |task| task.row(&engine), |task| Ok(vec![task.bench(&bench)?]))?
    };
    summary(&rows).map_or(Ok(()), |summary| session.conclude(summary))?;
    arguments.report.write(&rows, engine.profile(), session.settings.accuracy)?;
    row::verdict(&rows)
}
