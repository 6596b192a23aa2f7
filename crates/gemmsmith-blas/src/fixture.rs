//! Test operands for a routine, on a device.

use gemmsmith::{
    Engine, Error, Value,
    geometry::routine::Problem,
    runtime::{driver::Driver, timing::Contender},
    tune,
    verify::{Conditioning, RoutineCase, Settings},
};

use crate::Call;

/// The operands of a [`RoutineCase`] in buffers of their own, with a queue.
#[derive(Debug)]
pub struct Fixture<'a, T, D: Driver> {
    engine: &'a Engine<D>,
    case: RoutineCase<T>,
    buffers: [D::Buffer; 3],
    queue: D::Queue,
}

impl<'a, T: Value, D: Driver> Fixture<'a, T, D> {
    /// Draws the data, and copies it to the device.
    ///
    /// # Errors
    /// If the problem is not valid, or the device cannot hold it.
    pub fn new(
        engine: &'a Engine<D>,
        problem: &Problem,
        settings: &Settings,
        conditioning: Conditioning,
    ) -> Result<Self, Error> {
        let (driver, problem) = (engine.runtime().driver(), Problem { element: T::TYPE, ..*problem });
        let lengths = RoutineCase::<T>::buffer_lengths(&problem, settings)?;
        engine.runtime().check_room(&lengths.map(|length| length.saturating_mul(size_of::<T>())))?;
        // There are the data, a CPU's buffers, the result that is read back, and the reference's copy in f64.
        let value_bytes = 3 * size_of::<T>() + size_of::<f64>() * T::TYPE.components();
        gemmsmith::runtime::check_host_memory(lengths.iter().sum::<usize>().saturating_mul(value_bytes))?;
        let (case, queue) = (RoutineCase::<T>::new(&problem, settings, conditioning)?, driver.queue()?);
        let [a, b, c] =
            case.buffers().each_ref().map(|values| driver.upload(bytemuck::cast_slice(values), D::borrow(&queue)));
        Ok(Self { engine, case, buffers: [a?, b?, c?], queue })
    }

    /// The data.
    pub fn case(&self) -> &RoutineCase<T> {
        &self.case
    }

    /// The queue.
    pub fn queue(&self) -> &D::Queue {
        &self.queue
    }

    /// The call on these operands.
    pub fn call(&self) -> Call<'_, D> {
        let starts = [0, 1, 2].map(|index| (D::memory(&self.buffers[index]), self.case.offsets()[index]));
        // SAFETY: the buffers live as long as `self`.
        unsafe { Call::of_problem(self.case.problem(), self.case.factors(), starts, &[]) }
    }

    /// The buffer that the routine writes, once the queue is done.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn output(&self) -> Result<Vec<T>, Error> {
        let operand = self.case.problem().variant.routine.output() as usize;
        let mut values = bytemuck::zeroed_vec(self.case.output().len());
        self.engine.runtime().driver().read(
            &self.buffers[operand],
            &self.queue,
            0,
            bytemuck::cast_slice_mut(&mut values),
        )?;
        Ok(values)
    }

    /// Makes the first call, and returns the relative error of its result.
    ///
    /// # Errors
    /// If the call fails, or the result is wrong.
    pub fn verify(&self) -> Result<f64, Error> {
        self.call().submit(self.engine, D::borrow(&self.queue))?;
        Ok(self.case.check(&self.output()?).map_err(tune::Error::from)?)
    }
}

impl<T: Value, D: Driver> Contender for &Fixture<'_, T, D> {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        self.call().submit(self.engine, D::borrow(&self.queue))
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(self.engine.runtime().driver().finish(&self.queue)?)
    }
}
