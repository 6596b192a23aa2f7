//! Test operands on a device.

use std::time::Duration;

use gemmsmith_derived::{Reduction, derive_within};
use gemmsmith_geometry::{DeviceKind, Element, Geometry, HyperParams, Operand, Slot, Value, with_value};
use gemmsmith_runtime::{
    Executable, OpenCl, Runtime,
    arguments::{Arguments, Bound, Listed},
    check_host_memory,
    driver::Driver,
    timing::Contender,
};
use gemmsmith_verify::{Case, Data, Settings, poison};
use rayon::prelude::*;

use crate::{Error, expand::expand};

/// Several times the last cache of a large GPU.
const COLD_BYTES: usize = 192 << 20;
/// Smaller inputs than this makes cold stay in a cache in real use too.
const MOST_COPIES: usize = 256;

type DeviceResult<T> = Result<T, gemmsmith_runtime::Error>;

/// Verifies parameters on a problem: integers exactly, `data` within its bounds, the guard zones, and uniform sums where
/// the parameters promise them. Returns the relative error on `data`.
///
/// # Errors
/// If they cannot run, or the result is wrong.
pub fn verify<D: Driver>(
    runtime: &Runtime<D>,
    geometry: &Geometry,
    params: &HyperParams,
    data: Data,
    settings: &Settings,
) -> Result<f64, Error> {
    let mut settings = settings.guarded();
    settings.accuracy = params.arithmetic(geometry.signature().multiplied());
    let check = |fixture: Fixture<D>, executable: &Executable<D>| -> Result<f64, Error> {
        fixture.run_once(executable)?;
        Ok(with_value!(geometry.element(), T => fixture.case.check(&fixture.result::<T>()?))?)
    };
    let integers = Fixture::new(runtime, geometry, Data::Integers, &settings)?;
    let executable = integers.load(params)?;
    check(integers, &executable)?;
    let error = check(Fixture::new(runtime, geometry, data, &settings)?, &executable)?;

    if params.has_uniform_sums() && executable.derived().reduction != Reduction::Atomic {
        let fixture = Fixture::of_case(runtime, Case::with_equal_rows(geometry, &settings))?;
        fixture.run_once(&executable)?;
        with_value!(geometry.element(), T => fixture.case.check_uniform(&fixture.result::<T>()?))?;
    }
    Ok(error)
}

/// The operands of a [`Case`] in buffers of their own, with a queue.
#[derive(Debug)]
pub struct Fixture<D: Driver = OpenCl> {
    /// By slot, where the problem has one.
    buffers: [Option<D::Buffer>; Slot::ALL.len()],
    /// An input, and more copies of it, which calls take in turn.
    spares: Option<(Slot, Vec<D::Buffer>)>,
    queue: D::Queue,
    runtime: Runtime<D>,
    case: Case,
    list: Option<Vec<Listed>>,
}

impl<D: Driver> Fixture<D> {
    /// Allocates and fills the buffers.
    ///
    /// # Errors
    /// If the device cannot hold them.
    pub fn new(runtime: &Runtime<D>, geometry: &Geometry, data: Data, settings: &Settings) -> DeviceResult<Self> {
        Self::room(runtime, geometry, settings)?;
        Self::of_case(runtime, Case::new(geometry, data, settings))
    }

    fn of_case(runtime: &Runtime<D>, case: Case) -> DeviceResult<Self> {
        let driver = runtime.driver();
        let geometry = case.geometry();
        let settings = case.settings();
        let mut buffers = [const { None }; Slot::ALL.len()];
        for slot in Slot::ALL.into_iter().filter(|&slot| geometry.element_of(slot).is_some()) {
            buffers[slot as usize] = Some(driver.allocate(buffer_bytes(geometry, slot, settings), None)?);
        }
        let [alpha, beta] = case.settings().factors();
        let list = geometry.is_listed().then(|| case.list().map(|offsets| Listed { alpha, beta, offsets }).collect());
        let fixture = Self { buffers, spares: None, queue: driver.queue()?, runtime: runtime.clone(), case, list };
        Slot::ALL.into_iter().try_for_each(|slot| fixture.fill(slot))?;
        Ok(fixture)
    }

    /// Makes timed calls go through copies of the larger input, so that no cache keeps it. Returns its slot, and the
    /// number of its copies.
    ///
    /// # Errors
    /// If the device cannot hold them.
    pub fn rotate(&mut self) -> DeviceResult<(Slot, usize)> {
        let (slot, element, length) = self.larger_input();
        let copies = COLD_BYTES.div_ceil(length).min(MOST_COPIES);
        let make_spare = |_| {
            let spare = self.runtime.driver().allocate(length, None)?;
            expand(&self.runtime, &self.queue, self.case.pattern(slot), element, &spare)?;
            Ok(spare)
        };
        self.spares = Some((slot, (1..copies).map(make_spare).collect::<DeviceResult<_>>()?));
        Ok((slot, copies))
    }

    /// Its slot, its type and its bytes.
    fn larger_input(&self) -> (Slot, Element, usize) {
        let (geometry, settings) = (self.case.geometry(), self.case.settings());
        let [a, b] = [Slot::A, Slot::B]
            .map(|slot| (slot, geometry.signature().elements()[slot as usize], buffer_bytes(geometry, slot, settings)));
        if a.2 >= b.2 { a } else { b }
    }

    /// The bytes of the three buffers.
    ///
    /// # Errors
    /// If the device cannot hold them, or the host their data.
    pub fn room(runtime: &Runtime<D>, geometry: &Geometry, settings: &Settings) -> DeviceResult<[usize; 3]> {
        let buffers = Slot::ALL.map(|slot| buffer_bytes(geometry, slot, &settings.guarded()));
        runtime.check_room(&buffers)?;
        let buffers_on_host = if runtime.profile().kind == DeviceKind::Cpu { buffers.iter().sum() } else { 0 };
        check_host_memory(Case::host_bytes(geometry, settings).saturating_add(buffers_on_host))?;
        Ok(Operand::ALL.map(|operand| buffer_bytes(geometry, operand.into(), settings)))
    }

    /// The data.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// The buffer in a slot, if the problem has one.
    pub fn buffer(&self, slot: Slot) -> Option<&D::Buffer> {
        self.buffers[slot as usize].as_ref()
    }

    /// Copies the bytes of a slot from an offset on.
    ///
    /// # Errors
    /// If it does not have them.
    pub fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> DeviceResult<()> {
        let buffer =
            self.buffer(slot).ok_or_else(|| gemmsmith_runtime::Error::Argument(format!("there is no {slot}")))?;
        self.runtime.driver().read(buffer, &self.queue, offset, bytes)
    }

    /// The queue.
    pub fn queue(&self) -> &D::Queue {
        &self.queue
    }

    /// Builds the kernels of `params` for this problem.
    ///
    /// # Errors
    /// If they do not derive, or do not build.
    pub fn load(&self, params: &HyperParams) -> Result<Executable<D>, Error> {
        let derived =
            derive_within(self.runtime.workspace_limit(), self.case.geometry(), params, self.runtime.profile())?;
        Ok(self.runtime.load(derived)?)
    }

    /// Puts an operand back as it was before any call. D goes with C.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn reset(&self, operand: Operand) -> DeviceResult<()> {
        Slot::ALL.into_iter().filter(|slot| slot.follows() == Some(operand)).try_for_each(|slot| self.fill(slot))
    }

    fn fill(&self, slot: Slot) -> DeviceResult<()> {
        let Some((element, buffer)) = self.case.geometry().element_of(slot).zip(self.buffer(slot)) else {
            return Ok(());
        };
        expand(&self.runtime, &self.queue, self.case.pattern(slot), element, buffer)
    }

    /// Their buffers live as long as `self`.
    fn arguments(&self) -> Arguments<'_> {
        let bound = |slot| {
            let (element, offset) = (self.case.geometry().element_of(slot)?, self.case.pattern(slot).offset);
            Some(Bound { memory: D::memory(self.buffer(slot)?), offset, element })
        };
        let [alpha, beta] = self.case.settings().factors();
        Arguments { alpha, beta, slots: Slot::ALL.map(bound), list: self.list.as_deref(), ..Arguments::default() }
    }

    /// The kernels on these operands, for timing.
    pub fn running<'a>(&'a self, executable: &'a Executable<D>) -> Running<'a, D> {
        Running { fixture: self, executable, arguments: self.arguments(), turn: 0 }
    }

    /// Runs the kernels once, and waits.
    ///
    /// # Errors
    /// If they fail.
    pub fn run_once(&self, executable: &Executable<D>) -> DeviceResult<()> {
        self.running(executable).time(1).map(drop)
    }

    /// The time of each kernel.
    ///
    /// # Errors
    /// If they fail.
    pub fn time_kernels(&self, executable: &Executable<D>) -> DeviceResult<Vec<(&'static str, Duration)>> {
        self.runtime.release_workspace()?;
        // SAFETY: the buffers are ours.
        unsafe { executable.time_kernels(&self.arguments()) }
    }

    /// The whole buffer of the output.
    fn result<T: Value>(&self) -> DeviceResult<Vec<T>> {
        let slot = self.case.geometry().output_slot();
        let mut c: Vec<T> = bytemuck::zeroed_vec(self.case.pattern(slot).buffer_length);
        // Faulting the pages in on all cores is much faster than leaving it to the driver's copy.
        c.par_chunks_mut(1 << 18).for_each(|chunk| chunk.fill(poison()));
        self.read(slot, 0, bytemuck::cast_slice_mut(&mut c))?;
        Ok(c)
    }

    /// Checks a few lines of C after one call, and returns their relative error.
    ///
    /// # Errors
    /// If they are wrong.
    pub fn check_samples(&self) -> Result<f64, Error> {
        self.check_samples_of(|offset, bytes| Ok(self.read(self.case.geometry().output_slot(), offset, bytes)?))
    }

    /// The same, for a copy of C whose bytes `read` fetches from a byte offset.
    ///
    /// # Errors
    /// If `read` fails, or the lines are wrong.
    pub fn check_samples_of<E: From<gemmsmith_verify::Mismatch>>(
        &self,
        mut read: impl FnMut(usize, &mut [u8]) -> Result<(), E>,
    ) -> Result<f64, E> {
        with_value!(self.case.geometry().element(), T => {
            let fetch = |range: std::ops::Range<usize>| {
                let mut values: Vec<T> = bytemuck::zeroed_vec(range.len());
                read(range.start * size_of::<T>(), bytemuck::cast_slice_mut(&mut values)).map(|()| values)
            };
            Ok(self.case.check_samples(&self.case.samples().map(fetch).collect::<Result<Vec<_>, E>>()?)?)
        })
    }
}

fn buffer_bytes(geometry: &Geometry, slot: Slot, settings: &Settings) -> usize {
    geometry.element_of(slot).map_or(0, |element| element.bytes_of(Case::buffer_length(geometry, slot, settings)))
}

/// Kernels and the operands that they are timed on.
#[derive(Debug)]
pub struct Running<'a, D: Driver = OpenCl> {
    fixture: &'a Fixture<D>,
    executable: &'a Executable<D>,
    arguments: Arguments<'a>,
    /// The calls so far.
    turn: usize,
}

impl<D: Driver> Contender for Running<'_, D> {
    type Error = gemmsmith_runtime::Error;

    fn start(&mut self) -> DeviceResult<()> {
        let Self { fixture, executable, arguments, turn } = self;
        if let Some((slot, spares)) = &fixture.spares {
            let buffer = spares.get(*turn % (spares.len() + 1)).or(fixture.buffer(*slot));
            if let Some((bound, buffer)) = arguments.slots[*slot as usize].as_mut().zip(buffer) {
                bound.memory = D::memory(buffer);
            }
            *turn += 1;
        }
        // SAFETY: the buffers are the fixture's.
        let submit = || unsafe { executable.submit_arguments(D::borrow(&fixture.queue), arguments) };
        match submit() {
            // Blocks left by other candidates are in the way, and unlike a user's call, this one may wait for them.
            Err(gemmsmith_runtime::Error::NoWorkspace { .. }) => {
                fixture.runtime.release_workspace().and_then(|()| submit())
            }
            other => other,
        }
    }

    fn finish(&mut self) -> DeviceResult<()> {
        self.fixture.runtime.driver().finish(&self.fixture.queue)
    }
}
