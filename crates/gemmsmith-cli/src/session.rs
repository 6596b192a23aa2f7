//! The flags that all subcommands share, and where output goes.

use std::{
    ffi::OsString,
    fmt::Display,
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gemmsmith::{
    Accuracy, Complex, Element, Engine, EngineOptions, Geometry, Location,
    engine::back_end,
    geometry::{
        DeviceProfile, Dialect,
        architecture::{self, Architecture},
    },
    runtime::driver::Driver,
    tune::Fixture,
    verify::Settings,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use crate::exit::{bad_input, tell};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every subcommand")]
#[group(skip)]
pub struct Arguments {
    /// For OpenCL, an index, PLATFORM:DEVICE or part of a name; or cuda:N [env: GEMMSMITH_DEVICE]
    #[arg(long, global = true)]
    device: Option<String>,
    /// Choose kernels as for this architecture. Without --device, explain and emit then need no device
    #[arg(long, global = true, value_name = "NAME", ignore_case = true, value_parser = architectures())]
    profile: Option<&'static Architecture>,
    /// The tuning file to read and write [env: GEMMSMITH_CACHE]
    #[arg(long, global = true, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// Use no tuning file, not even the shipped ones
    #[arg(long, global = true, conflicts_with = "cache")]
    no_cache: bool,
    /// The arithmetic of f32 products: standard, ieee, fast or tf32 [default: standard]
    #[arg(long, global = true)]
    accuracy: Option<Accuracy>,
    /// Allow split-k by atomics where there is no workspace; results then vary from run to run
    #[arg(long, global = true)]
    atomics: bool,
    /// The most workspace to use, such as 256MiB
    #[arg(long, global = true, value_name = "SIZE")]
    workspace: Option<ByteSize>,
    /// The factor of A·B; for complex types, such as 1-2i
    #[arg(long, global = true, default_value = "1", allow_hyphen_values = true, value_parser = factor)]
    alpha: Complex<f64>,
    /// The factor of C
    #[arg(long, global = true, default_value = "0", allow_hyphen_values = true, value_parser = factor)]
    beta: Complex<f64>,
    /// Where the matrices start in their buffers, in elements
    #[arg(long, global = true, value_name = "A,B,C", default_value = "0,0,0", value_parser = offsets)]
    offsets: [usize; 3],
    /// Decides the test data, random problems and the search
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    /// Say more; twice, every candidate
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Show no progress
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Add progress and every candidate to this file
    #[arg(long, global = true, value_name = "FILE")]
    log: Option<PathBuf>,
}

fn architectures() -> impl TypedValueParser<Value = &'static Architecture> {
    let names = PossibleValuesParser::new(architecture::ALL.iter().map(|architecture| architecture.name));
    names.try_map(|name| Architecture::named(&name).ok_or("there is no such profile"))
}

fn factor(text: &str) -> Result<Complex<f64>, &'static str> {
    // The parser of complex numbers does not take every spelling of a real one.
    let value = text.parse::<f64>().map(Complex::from).ok().or_else(|| text.parse().ok());
    value.filter(|value| Element::C32.round(*value).is_finite()).ok_or("expected a finite number")
}

fn offsets(text: &str) -> Result<[usize; 3], &'static str> {
    let values: Option<Vec<_>> = text.split(',').map(|offset| offset.trim().parse().ok()).collect();
    values.and_then(|values| values.try_into().ok()).ok_or("expected three whole numbers, such as 3,70,141")
}

pub struct Session {
    arguments: Arguments,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only `run` asks for it"))]
    log: Option<Arc<File>>,
    pub settings: Settings,
    /// The device that `--profile` stands for, unless `--device` names a real one.
    pub sample: Option<DeviceProfile>,
}

impl Session {
    pub fn new(mut arguments: Arguments) -> Result<Self> {
        let sample = arguments.profile.filter(|_| arguments.device.is_none()).map(DeviceProfile::sample);
        let variable = || std::env::var_os("GEMMSMITH_DEVICE").filter(|name| !name.is_empty());
        arguments.device = arguments.device.or_else(|| Some(variable()?.to_string_lossy().into()));
        let open = |path: &PathBuf| {
            let file = File::options().create(true).append(true).open(path);
            file.map(Arc::new).map_err(|error| bad_input(format!("{}: {error}", path.display())))
        };
        let log = arguments.log.as_ref().map(open).transpose()?;
        let (writer, level) = match &log {
            Some(file) => (BoxMakeWriter::new(file.clone()), Level::DEBUG),
            None if arguments.quiet => (BoxMakeWriter::new(io::stderr), Level::ERROR),
            None => (
                BoxMakeWriter::new(io::stderr),
                [Level::WARN, Level::INFO, Level::DEBUG][usize::from(arguments.verbose.min(2))],
            ),
        };
        tracing_subscriber::fmt()
            .with_writer(writer)
            .with_max_level(level)
            .with_target(false)
            .log_internal_errors(false)
            .init();
        let mut settings = Settings::default();
        settings.alpha = arguments.alpha;
        settings.beta = arguments.beta;
        settings.offsets = arguments.offsets;
        settings.seed = arguments.seed;
        settings.accuracy = arguments.accuracy.unwrap_or_default();
        Ok(Self { arguments, log, settings, sample })
    }

    pub fn options(&self) -> EngineOptions {
        let arguments = &self.arguments;
        let cache = if arguments.no_cache {
            Location::Nowhere
        } else {
            arguments.cache.clone().map_or(Location::Default, Location::At)
        };
        let options = EngineOptions::default()
            .accuracy(self.settings.accuracy)
            .atomics(arguments.atomics)
            .reads_c(self.settings.beta != Complex::ZERO)
            .imitating(arguments.profile)
            .cache(cache)
            .record(Location::Nowhere);
        match arguments.workspace {
            Some(size) => options.workspace_limit(size.as_u64() as usize),
            None => options,
        }
    }

    /// The flags that were given, apart from paths, as the variables through which a stand-in takes them.
    #[cfg(target_os = "linux")]
    pub fn as_variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        let Arguments { accuracy, workspace, no_cache, verbose, profile, .. } = &self.arguments;
        if profile.is_some() {
            return Err(bad_input("another program cannot be given --profile"));
        }
        let variables = [
            ("GEMMSMITH_ACCURACY", accuracy.map(|accuracy| accuracy.to_string().into())),
            ("GEMMSMITH_WORKSPACE", workspace.map(|size| size.as_u64().to_string().into())),
            ("GEMMSMITH_CACHE", no_cache.then(|| "none".into())),
            ("GEMMSMITH_LOG", (*verbose > 0).then(|| if *verbose == 1 { "info" } else { "debug" }.into())),
        ];
        Ok(variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }

    /// The device that `--device` or its variable names.
    pub fn named_device(&self) -> Option<&str> {
        self.arguments.device.as_deref()
    }

    /// What a command that we suggest needs in order to run on the same device, each after a space.
    pub fn device_flags(&self) -> String {
        let device = self.named_device().map(|device| format!(" --device '{}'", device.replace('\'', r"'\''")));
        let profile = self.arguments.profile.map(|architecture| format!(" --profile {}", architecture.name));
        device.into_iter().chain(profile).collect()
    }

    pub fn back_end(&self) -> Dialect {
        back_end::of_device(self.named_device())
    }

    /// The descriptor of the file that `--log` has opened.
    #[cfg(target_os = "linux")]
    pub fn log_descriptor(&self) -> Option<i32> {
        self.log.as_deref().map(std::os::fd::AsRawFd::as_raw_fd)
    }

    pub fn is_json(&self) -> bool {
        self.arguments.json
    }

    pub fn driver<D: Driver>(&self) -> Result<D> {
        if self.back_end() == Dialect::Cuda && self.arguments.profile.is_some() {
            return Err(bad_input("--profile needs an OpenCL device"));
        }
        Ok(D::open(self.named_device())?)
    }

    pub fn engine<D: Driver>(&self) -> Result<Engine<D>> {
        self.engine_with(self.driver()?, self.options())
    }

    pub fn engine_with<D: Driver>(&self, driver: D, options: EngineOptions) -> Result<Engine<D>> {
        let engine = Engine::with_driver(driver, options)?;
        self.note(format_args!("device: {} ({:?})", engine.profile().name, engine.profile().kind));
        Ok(engine)
    }

    /// Refuses a complex α or β for a real problem.
    pub fn check_factors(&self, problem: &Geometry) -> Result<()> {
        if problem.element().is_complex() || self.settings.factors().iter().all(|factor| factor.im == 0.0) {
            return Ok(());
        }
        Err(bad_input(format!("--alpha and --beta must be real for {problem:#}")))
    }

    /// Refuses, before any work starts, a list with a problem that the device cannot hold.
    pub fn check_room(&self, engine: &Engine<impl Driver>, problems: &[Geometry]) -> Result<()> {
        problems.iter().try_for_each(|problem| {
            Fixture::room(engine.runtime(), problem, &self.settings).map(drop).with_context(|| format!("{problem:#}"))
        })
    }

    /// Prints a result, as JSON or as text.
    pub fn print(&self, json: &impl serde::Serialize, text: impl Display) -> Result<()> {
        let line = if self.arguments.json { serde_json::to_string(json)? } else { text.to_string() };
        Ok(writeln!(io::stdout(), "{line}")?)
    }

    /// Prints a conclusion. Among JSON lines it would be in the way, so there it is a note.
    pub fn conclude(&self, text: impl Display) -> Result<()> {
        if self.arguments.json {
            self.note(text);
        } else {
            writeln!(io::stdout(), "{text}")?;
        }
        Ok(())
    }

    /// Tells the user something that is not a result.
    pub fn note(&self, text: impl Display) {
        if self.arguments.log.is_some() {
            tracing::info!("{text}");
        }
        if !self.arguments.quiet {
            tell(text);
        }
    }

    /// Tells the user of something that may make the results mislead, even with `--quiet`.
    pub fn warn(&self, text: impl Display) {
        if self.arguments.log.is_some() {
            tracing::warn!("{text}");
        }
        tell(format_args!("warning: {text}"));
    }

    pub fn progress(&self, steps: usize) -> ProgressBar {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed:>3} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if self.arguments.quiet { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }
}

/// The command under which this program is its own worker.
pub fn worker() -> Result<Vec<OsString>> {
    Ok(vec![std::env::current_exe()?.into(), "worker".into()])
}
