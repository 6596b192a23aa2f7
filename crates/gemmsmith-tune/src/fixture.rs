//! Test operands on a device.

use std::time::Duration;

use gemmsmith_codegen::{Program, derive, generate};
use gemmsmith_geometry::{Geometry, HyperParams, Operand, Scalar, with_scalar};
use gemmsmith_runtime::{Buffer, Executable, ListEntry, Operands, Queue, Runtime, View, timing::Contender};
use gemmsmith_verify::{Case, Data, Settings, poison};
use rayon::prelude::*;

use crate::Error;

type DeviceResult<T> = Result<T, gemmsmith_runtime::Error>;

/// Verifies parameters on a problem: integers exactly, random data within its bounds, and the guard zones. Returns
/// the relative error on the random data.
///
/// # Errors
/// If they cannot run, or the result is wrong.
pub fn verify(runtime: &Runtime, geometry: &Geometry, params: &HyperParams, settings: &Settings) -> Result<f64, Error> {
    verify_on(Data::Random, runtime, geometry, params, settings)
}

/// Like [`verify`], with another kind of data in place of the random one.
///
/// # Errors
/// As for `verify`.
#[doc(hidden)]
pub fn verify_on(
    data: Data,
    runtime: &Runtime,
    geometry: &Geometry,
    params: &HyperParams,
    settings: &Settings,
) -> Result<f64, Error> {
    let mut settings = settings.guarded();
    settings.accuracy = params.arithmetic(geometry.element());
    [Data::Integers, data].into_iter().try_fold(0.0, |_, data| {
        let fixture = Fixture::new(runtime, geometry, data, &settings)?;
        fixture.run_once(&fixture.load(params)?)?;
        with_scalar!(geometry.element(), T => fixture.check::<T>())
    })
}

/// The operands of a [`Case`] in buffers of their own, with a queue.
#[derive(Debug)]
pub struct Fixture {
    runtime: Runtime,
    queue: Queue,
    case: Case,
    buffers: [Buffer<u8>; 3],
}

impl Fixture {
    /// Allocates and fills the buffers.
    ///
    /// # Errors
    /// If the device cannot hold them.
    pub fn new(runtime: &Runtime, geometry: &Geometry, data: Data, settings: &Settings) -> DeviceResult<Self> {
        let [a, b, c] = Self::room(runtime, geometry, settings)?.map(|bytes| Buffer::new(runtime.context(), bytes));
        let queue = Queue::new(runtime.context(), runtime.device())?;
        let fixture =
            Self { runtime: runtime.clone(), queue, buffers: [a?, b?, c?], case: Case::new(geometry, data, settings) };
        Operand::ALL.into_iter().try_for_each(|operand| fixture.reset(operand))?;
        Ok(fixture)
    }

    /// The bytes of the three buffers.
    ///
    /// # Errors
    /// If the device cannot hold them.
    pub fn room(runtime: &Runtime, geometry: &Geometry, settings: &Settings) -> DeviceResult<[usize; 3]> {
        let bytes = Case::buffer_lengths(geometry, &settings.guarded())
            .map(|length| length.saturating_mul(geometry.element().bytes()));
        runtime.check_room(&bytes)?;
        Ok(Case::buffer_lengths(geometry, settings).map(|length| length * geometry.element().bytes()))
    }

    /// The data.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// The bytes of A, B and C.
    pub fn buffers(&self) -> &[Buffer<u8>; 3] {
        &self.buffers
    }

    /// The queue.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Builds the kernels of `params` for this problem.
    ///
    /// # Errors
    /// If they do not derive, or do not build.
    pub fn load(&self, params: &HyperParams) -> Result<Executable, Error> {
        let geometry = self.case.geometry().within_workspace(self.runtime.workspace_limit());
        Ok(self.runtime.load(generate(&derive(&geometry, params, self.runtime.profile())?))?)
    }

    /// Puts an operand back as it was before any call.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn reset(&self, operand: Operand) -> DeviceResult<()> {
        with_scalar!(self.case.geometry().element(), T => self.fill::<T>(operand))
    }

    fn fill<T: Scalar>(&self, operand: Operand) -> DeviceResult<()> {
        let (pattern, buffer, context) =
            (self.case.pattern(operand), &self.buffers[operand as usize], self.runtime.context());
        buffer.fill(&self.queue, bytemuck::bytes_of(&poison::<T>()))?;
        if pattern.labels.is_empty() {
            return Ok(());
        }
        let table = Buffer::from_slice(
            context,
            &pattern.table.par_iter().map(|&value| T::from_f64(value)).collect::<Vec<_>>(),
        )?;
        let labels = Buffer::from_slice(context, &pattern.labels)?;
        let mut program = Program::default();
        program.source = include_str!("expand.cl").into();
        let mut kernel = self.runtime.build(&program)?.kernel(&format!("expand_{}", size_of::<T>()))?;
        kernel.set_buffer(0, buffer)?;
        kernel.set_buffer(1, &table)?;
        kernel.set_buffer(2, &labels)?;

        let ([rows, length], [row_step, along_step, stride]) = (pattern.shape, pattern.steps);
        let layout = [rows, length, pattern.labels.len(), pattern.offset, row_step, along_step, stride, 0]
            .map(|value| value as u64);
        let group = self.runtime.profile().largest_group.min(256);
        let groups = (pattern.labels.len() * length).div_ceil(group).min(1 << 20);
        // SAFETY: argument 3 is a vector. The kernel writes the pattern's elements, for which the buffer was sized,
        // and reads the classes that the labels name.
        unsafe {
            kernel.set_value(3, &layout)?;
            kernel.launch((&self.queue).into(), [groups, group], &[], false)?;
        }
        self.queue.finish()
    }

    fn with_operands<T: Scalar, R>(&self, call: impl FnOnce(Operands<'_, T>) -> R) -> R {
        let settings = self.case.settings();
        let [alpha, beta] = [settings.alpha, settings.beta].map(T::Factor::from_f64);
        // SAFETY: the buffers live as long as `self`.
        let [a, b, c] = [0, 1, 2]
            .map(|index| unsafe { View::from_raw(self.buffers[index].at(0).raw()) }.at(settings.offsets[index]));
        if !self.case.geometry().is_listed() {
            return call(Operands::new(alpha, a, b, beta, c));
        }
        call(Operands::listed(
            &self.case.list().map(|offsets| ListEntry::new(alpha, beta, offsets)).collect::<Vec<_>>(),
            a,
            b,
            c,
        ))
    }

    /// The kernels on these operands, for timing.
    pub fn running<'a>(&'a self, executable: &'a Executable) -> Running<'a> {
        Running { fixture: self, executable }
    }

    /// Runs the kernels once, and waits.
    ///
    /// # Errors
    /// If they fail.
    pub fn run_once(&self, executable: &Executable) -> DeviceResult<()> {
        self.running(executable).time(1).map(drop)
    }

    /// The time of each kernel.
    ///
    /// # Errors
    /// If they fail.
    pub fn time_kernels(&self, executable: &Executable) -> DeviceResult<Vec<(&'static str, Duration)>> {
        self.runtime.release_workspace()?;
        with_scalar!(self.case.geometry().element(), T => self.with_operands::<T, _>(|operands| executable.time_kernels(operands)))
    }

    fn check<T: Scalar>(&self) -> Result<f64, Error> {
        let mut c: Vec<T> = bytemuck::zeroed_vec(self.buffers[2].len() / size_of::<T>());
        // Faulting the pages in on all cores is much faster than leaving it to the driver's copy.
        c.par_chunks_mut(1 << 18).for_each(|chunk| chunk.fill(poison()));
        self.buffers[2].read(&self.queue, 0, bytemuck::cast_slice_mut(&mut c))?;
        Ok(self.case.check(&c)?)
    }

    /// Checks a few lines of C after one call, and returns their relative error.
    ///
    /// # Errors
    /// If they are wrong.
    pub fn check_samples(&self) -> Result<f64, Error> {
        self.check_samples_of(|offset, bytes| Ok(self.buffers[2].read(&self.queue, offset, bytes)?))
    }

    /// The same, for a copy of C whose bytes `read` fetches from a byte offset.
    ///
    /// # Errors
    /// If `read` fails, or the lines are wrong.
    pub fn check_samples_of<E: From<gemmsmith_verify::Mismatch>>(
        &self,
        mut read: impl FnMut(usize, &mut [u8]) -> Result<(), E>,
    ) -> Result<f64, E> {
        with_scalar!(self.case.geometry().element(), T => {
            let fetch = |range: std::ops::Range<usize>| {
                let mut values: Vec<T> = bytemuck::zeroed_vec(range.len());
                read(range.start * size_of::<T>(), bytemuck::cast_slice_mut(&mut values)).map(|()| values)
            };
            Ok(self.case.check_samples(&self.case.samples().map(fetch).collect::<Result<Vec<_>, E>>()?)?)
        })
    }
}

/// Kernels and the operands that they are timed on.
#[derive(Debug)]
pub struct Running<'a> {
    fixture: &'a Fixture,
    executable: &'a Executable,
}

impl Contender for Running<'_> {
    type Error = gemmsmith_runtime::Error;

    fn start(&mut self) -> DeviceResult<()> {
        let Self { fixture, executable } = self;
        let submit = || with_scalar!(fixture.case.geometry().element(), T => fixture.with_operands::<T, _>(|operands| executable.submit(&fixture.queue, operands)));
        match submit() {
            // Blocks left by other candidates are in the way, and unlike a user's call, this one may wait for them.
            Err(gemmsmith_runtime::Error::NoWorkspace { .. }) => {
                fixture.runtime.release_workspace().and_then(|()| submit())
            }
            other => other,
        }
    }

    fn finish(&mut self) -> DeviceResult<()> {
        self.fixture.queue.finish()
    }
}
