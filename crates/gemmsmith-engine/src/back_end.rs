//! For programs that learn only at run time which back end they will use.

use gemmsmith_cuda::Cuda;
use gemmsmith_geometry::{Dialect, Geometry};
use gemmsmith_runtime::{OpenCl, driver::Driver};

pub use crate::on_back_end;
use crate::{Engine, EngineOptions, Error, Plan};

/// Something of one back end or the other. [`on_back_end!`] runs the same code on either.
#[derive(Debug)]
pub enum PerBackEnd<O, C> {
    /// That of OpenCL.
    OpenCl(O),
    /// That of CUDA.
    Cuda(C),
}

/// An engine of either back end.
pub type AnyEngine = PerBackEnd<Engine<OpenCl>, Engine<Cuda>>;
/// A plan of either back end.
pub type AnyPlan = PerBackEnd<Plan<OpenCl>, Plan<Cuda>>;

/// Evaluates an expression with a name bound to what a [`PerBackEnd`](crate::back_end::PerBackEnd) holds.
#[macro_export]
macro_rules! on_back_end {
    ($either:expr, $name:ident => $body:expr) => {
        match $either {
            $crate::back_end::PerBackEnd::OpenCl($name) => $body,
            $crate::back_end::PerBackEnd::Cuda($name) => $body,
        }
    };
}

/// The back end of the device that `--device` would call `name`. With no name, it is OpenCL.
pub fn of_device(name: Option<&str>) -> Dialect {
    if name.is_some_and(Cuda::is_named_by) { Dialect::Cuda } else { Dialect::OpenCl }
}

impl AnyEngine {
    /// Opens the device that `--device` would call `name`; or, with none, the preferred one.
    ///
    /// # Errors
    /// If there is no such device, or a tuning file that the options name cannot be read.
    pub fn open(name: Option<&str>, options: EngineOptions) -> Result<Self, Error> {
        match of_device(name) {
            Dialect::OpenCl => Engine::with_driver(OpenCl::open(name)?, options).map(Self::OpenCl),
            Dialect::Cuda => Engine::with_driver(Cuda::open(name)?, options).map(Self::Cuda),
        }
    }

    /// Opens the device of `engine` through the other back end; `None` if that does not reach it.
    ///
    /// # Errors
    /// If the driver refuses, or a tuning file that the options name cannot be read.
    pub fn open_twin(engine: &Engine<impl Driver>, options: EngineOptions) -> Result<Option<Self>, Error> {
        let Some(uuid) = engine.runtime().driver().uuid() else { return Ok(None) };
        let twin = match engine.profile().dialect {
            Dialect::OpenCl => Cuda::open_by_uuid(uuid).map(|cuda| Engine::with_driver(cuda, options).map(Self::Cuda)),
            Dialect::Cuda => {
                OpenCl::open_by_uuid(uuid).map(|opencl| Engine::with_driver(opencl, options).map(Self::OpenCl))
            }
        };
        twin.transpose()
    }

    /// Chooses and compiles the kernels for a problem.
    ///
    /// # Errors
    /// As for [`Engine::plan`].
    pub fn plan(&self, geometry: &Geometry) -> Result<AnyPlan, Error> {
        match self {
            Self::OpenCl(engine) => engine.plan(geometry).map(AnyPlan::OpenCl),
            Self::Cuda(engine) => engine.plan(geometry).map(AnyPlan::Cuda),
        }
    }
}
