use gemmsmith_geometry::{Element, Slot};
use gemmsmith_runtime::{
    Arguments,
    arguments::BoundBuffer,
    driver::{Driver, Memory},
};

use crate::{Engine, Error};

/// Something that an engine can compute: a product, a routine or a copy. With [`Arguments`] and a queue, it is a whole call.
pub trait Problem {
    /// The type of a slot's elements; `None` if the problem has no use for the slot.
    fn element_of(&self, slot: Slot) -> Option<Element>;

    /// Checks the arguments against the problem's bindings, and enqueues its steps. Returns an event just if they ask for one.
    ///
    /// # Errors
    /// If the arguments do not fit the problem, or the driver refuses. The output is then untouched, unless the error is
    /// [`Interrupted`](gemmsmith_runtime::Error::Interrupted).
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive. Memory that is known by its address must hold its operand.
    unsafe fn launch<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> Result<Option<D::Event>, Error>;

    /// Fills the slots that the problem has. `start_of` is asked for each in turn, and gives its buffer and its offset.
    #[inline]
    fn bind(&self, mut start_of: impl FnMut(Slot) -> (Memory, usize)) -> [Option<BoundBuffer>; Slot::ALL.len()] {
        Slot::ALL.map(|slot| {
            let element = self.element_of(slot)?;
            let (memory, offset) = start_of(slot);
            Some(BoundBuffer { memory, offset, element })
        })
    }
}
