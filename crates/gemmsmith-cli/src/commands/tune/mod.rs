mod observer;
mod other_back_end;
mod peers;

use std::{num::NonZeroUsize, sync::atomic::Ordering, time::Duration};

use anyhow::{Result, ensure};
use gemmsmith::{
    Constraints, TuneOptions,
    find::{Halt, Statistic},
    runtime::driver::Driver,
};
use gemmsmith_peers::Peer;

use self::observer::Observer;
use crate::{
    exit::{INTERRUPTED, Interrupted},
    measure::Bench,
    problems::Problems,
    report::Destination,
    row,
    session::{Session, worker},
    summary::summary,
    timings::TimingsFile,
};

/// With the default time for each, these take about a minute.
const DEFAULT_PROBLEMS: [&str; 5] =
    ["1024x1024x1024", "512x512x512:TN", "1760x16x1760:TN", "3072x1x1024", "64x64x64:batch100"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    problems: Problems,
    /// The time for each problem, such as 30s [default: 10s; none with --descents]
    #[arg(long)]
    time: Option<humantime::Duration>,
    /// The time for the whole list, spent in proportion to what each problem could save, given its calls
    #[arg(long, value_name = "TIME", conflicts_with = "time")]
    total_time: Option<humantime::Duration>,
    /// The most descents for each problem
    #[arg(long, value_name = "N")]
    descents: Option<usize>,
    /// Search at least this long, whatever --time and --descents say
    #[arg(long, value_name = "TIME")]
    min_time: Option<humantime::Duration>,
    /// Make at least this many descents, whatever --time and --descents say
    #[arg(long, value_name = "N")]
    min_descents: Option<usize>,
    /// The most timed runs of a candidate [default: 3]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroUsize>,
    /// Start no new run of a candidate after this long [default: 5ms; none with --runs]
    #[arg(long, value_name = "TIME")]
    run_time: Option<humantime::Duration>,
    /// The fewest timed runs of a candidate that is not hopeless [default: 1]
    #[arg(long, value_name = "N")]
    min_runs: Option<usize>,
    /// How a candidate's runs are summed up
    #[arg(long, value_parser = ["min", "median", "mean"], default_value = "min", ignore_case = true)]
    stat: String,
    /// Read the larger input from memory in every call, as a model reads its weights
    #[arg(long)]
    cold: bool,
    /// Pins keys for the whole search, such as C_ICE1, or names a family
    #[arg(long, value_name = "STR")]
    constrain: Option<Constraints>,
    /// Pins keys of the starting points only
    #[arg(long, value_name = "STR")]
    start: Option<Constraints>,
    /// Processes that compile candidates [default: about one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Try only the programs of the cost model's menu, so that no entry costs a program a compile
    #[arg(long)]
    menu_only: bool,
    /// Search afresh, even where an entry has had this much time already
    #[arg(long)]
    retune: bool,
    /// Also time each winner beside these: cublas, clblast, openblas
    #[arg(long, value_name = "PEERS", value_delimiter = ',')]
    against: Vec<Peer>,
    #[command(flatten)]
    report: Destination,
    #[command(flatten)]
    timings: TimingsFile,
}

/// Options under which this program is its own worker.
pub fn with_workers(session: &Session) -> Result<TuneOptions> {
    let mut options = TuneOptions::default();
    options.settings = session.settings;
    options.worker = Some(worker()?);
    Ok(options)
}

impl Arguments {
    fn options(&self, session: &Session) -> Result<TuneOptions> {
        let mut options = with_workers(session)?;
        // A count that is given alone is not cut short by the default time.
        let bound =
            |halt: &mut Halt, runs: Option<usize>, time: Option<humantime::Duration>, min_runs: Option<usize>| {
                halt.max_time = time.map(Into::into).or(runs.map(|_| Duration::MAX)).unwrap_or(halt.max_time);
                halt.max_runs = runs.or(time.map(|_| usize::MAX)).unwrap_or(halt.max_runs);
                halt.min_runs = min_runs.unwrap_or(halt.min_runs);
            };
        bound(&mut options.search, self.descents, self.time, self.min_descents);
        bound(&mut options.runs, self.runs.map(usize::from), self.run_time, self.min_runs);
        options.search.min_time = self.min_time.map(Into::into).unwrap_or_default();
        options.statistic = match self.stat.to_lowercase().as_str() {
            "median" => Statistic::Median,
            "mean" => Statistic::Mean,
            _ => Statistic::Min,
        };
        options.total_time = self.total_time.map(Into::into);
        options.start = self.start.clone().unwrap_or_default();
        options.jobs = self.jobs.map(Into::into);
        options.menu_only = self.menu_only;
        options.retune = self.retune;
        options.cold = self.cold;
        Ok(options)
    }
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    let problems = arguments.problems.list(session, &DEFAULT_PROBLEMS)?;
    let options = arguments.options(session)?;
    arguments.report.check()?;
    let timings_writer = arguments.timings.open()?;
    let engine_options = session.options().constraints(arguments.constrain.clone().unwrap_or_default());
    let engine = session.engine_with(session.driver::<D>()?, engine_options.clone())?;
    session.check_room(&engine, &problems)?;
    let mut bench = Bench::new(session, &engine, &arguments.against)?;
    bench.cold = arguments.cold;
    bench.untuned = true;
    // A file that cannot be written should be found out now, not after the first search.
    engine.store().reload_and_save()?;
    let other_engine = other_back_end::open(session, &engine, engine_options)?;
    let race_on = |other| other_back_end::race_on(session, other, &arguments.against, &options);
    let race_on_other_back_end = other_engine.as_ref().map(race_on).transpose()?;
    let interrupt = options.interrupt.clone();
    ctrlc::set_handler(move || {
        if interrupt.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    })?;

    let mut observer = Observer::new(bench, race_on_other_back_end, timings_writer);
    engine.tune_workload(&problems, &options, &mut |progress| observer.observe(progress))?;
    let (rows, planned) = observer.finish();

    summary(&rows).map_or(Ok(()), |summary| session.conclude(summary))?;
    match engine.store().path() {
        Some(path) => session.note(format_args!("tuning file: {}", path.display())),
        None => session.note("nothing is saved without a tuning file"),
    }
    let is_interrupted = options.interrupt.load(Ordering::Relaxed);
    let not_reached = planned - rows.len();
    if is_interrupted {
        session.note("interrupted: the best so far is kept, and the same command goes on from here");
    } else if not_reached > 0 {
        let rest = "the same command goes on with them";
        session.warn(format_args!("{not_reached} of {planned} problems were not reached; {rest}"));
    }
    let report = arguments.report.write(&rows, engine.profile(), session.settings.accuracy);
    ensure!(!is_interrupted, Interrupted);
    report.and_then(|()| row::verdict(&rows))
}
