//! One run of the command: its device, its engine's options and its test settings, from the flags that all subcommands share.

mod flags;
pub mod help;
mod output;
mod progress;

use std::{cell::Cell, ffi::OsString, fs::File, sync::Arc};

use anyhow::{Context, Result};
pub use flags::{Arguments, factor};
use gemmsmith::{
    Complex, Engine, EngineOptions, Location,
    cuda::Cuda,
    engine::back_end,
    geometry::{DeviceProfile, Dialect},
    runtime::driver::Driver,
    tune::{CountedProblem, Fixture},
    verify::Settings,
};

pub use self::progress::set_time_left;
use crate::exit::bad_input;

pub struct Session {
    arguments: Arguments,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only `run` asks for it"))]
    log: Option<Arc<File>>,
    has_printed_header: Cell<bool>,
    pub settings: Settings,
    /// The device that `--profile` stands for, unless `--device` names a real one.
    pub sample: Option<DeviceProfile>,
}

impl Session {
    pub fn new(mut arguments: Arguments) -> Result<Self> {
        let sample = arguments.profile.filter(|_| arguments.device.is_none()).map(DeviceProfile::sample);
        let variable = || std::env::var_os("GEMMSMITH_DEVICE").filter(|name| !name.is_empty());
        arguments.device = arguments.device.or_else(|| Some(variable()?.to_string_lossy().into()));
        let log = output::start_log(&arguments)?;
        let mut settings = Settings::default();
        settings.alpha = arguments.alpha;
        settings.beta = arguments.beta;
        settings.offsets = arguments.offsets;
        settings.seed = arguments.seed;
        settings.accuracy = arguments.accuracy.unwrap_or_default();
        Ok(Self { arguments, log, has_printed_header: false.into(), settings, sample })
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
        let options = if arguments.invariant { options.invariant(true) } else { options };
        match arguments.workspace {
            Some(size) => options.workspace_limit(size.as_u64() as usize),
            None => options,
        }
    }

    /// The flags that were given, apart from paths, as the variables through which a stand-in takes them.
    #[cfg(target_os = "linux")]
    pub fn as_variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        let Arguments { accuracy, invariant, workspace, no_cache, verbose, profile, .. } = &self.arguments;
        let variables = [
            ("GEMMSMITH_ACCURACY", accuracy.map(|accuracy| accuracy.to_string().into())),
            (EngineOptions::INVARIANT_VARIABLE, invariant.then(|| "1".into())),
            ("GEMMSMITH_WORKSPACE", workspace.map(|size| size.as_u64().to_string().into())),
            ("GEMMSMITH_PROFILE", profile.map(|architecture| architecture.name.into())),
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

    pub fn driver<D: Driver>(&self) -> Result<D> {
        Ok(D::open(self.named_device())?)
    }

    /// The CUDA device, set to capture the same graphs as the stand-in for cuBLAS does.
    pub fn cuda_as_in_stand_in(&self) -> Result<Cuda> {
        Ok(self.driver::<Cuda>()?.with_ordinary_graph_edges())
    }

    pub fn engine<D: Driver>(&self) -> Result<Engine<D>> {
        self.engine_with(self.driver()?, self.options())
    }

    pub fn engine_with<D: Driver>(&self, driver: D, options: EngineOptions) -> Result<Engine<D>> {
        let engine = Engine::with_driver(driver, options)?;
        self.note(format_args!("device: {} ({:?})", engine.profile().name, engine.profile().kind));
        Ok(engine)
    }

    /// The settings, with a problem's own β.
    pub fn settings_for(&self, problem: &CountedProblem) -> Settings {
        let mut settings = self.settings;
        settings.beta = problem.beta;
        settings
    }

    /// Refuses a complex α or β for a real problem.
    pub fn check_factors(&self, problem: &CountedProblem) -> Result<()> {
        let CountedProblem { geometry, beta, .. } = problem;
        if geometry.element().is_complex() || self.settings.alpha.im == 0.0 && beta.im == 0.0 {
            return Ok(());
        }
        Err(bad_input(format!("--alpha and --beta must be real for {geometry:#}")))
    }

    /// Refuses, before any work starts, a list with a problem that the device cannot hold.
    pub fn check_room(&self, engine: &Engine<impl Driver>, problems: &[CountedProblem]) -> Result<()> {
        problems.iter().try_for_each(|CountedProblem { geometry, .. }| {
            Fixture::room(engine.runtime(), geometry, &self.settings).map(drop).with_context(|| format!("{geometry:#}"))
        })
    }
}

/// The command under which this program is its own worker.
pub fn worker() -> Result<Vec<OsString>> {
    Ok(vec![std::env::current_exe()?.into(), "worker".into()])
}
