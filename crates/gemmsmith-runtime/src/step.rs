//! Plans as lists of steps, and the one launcher that enqueues them.

use std::{borrow::Cow, ops::Range};

use smallvec::SmallVec;

use crate::{
    Error,
    driver::{Argument, Driver, QueueState, RawHandle},
};

/// One step of a plan.
pub struct Step<'a, D: Driver> {
    /// What it does.
    pub work: Work<'a, D>,
    /// The earlier steps that must be complete first. With none, it waits only for the call's wait list.
    pub waits_for: Range<usize>,
    /// Whether it writes the caller's output. If a later step fails, the call is then [interrupted](Error::Interrupted).
    pub writes_output: bool,
}

/// What a step does.
pub enum Work<'a, D: Driver> {
    /// Launches a kernel.
    Kernel {
        /// The kernel.
        kernel: &'a D::Kernel,
        /// Its work-groups. With none, the step is skipped.
        groups: usize,
        /// Its arguments.
        arguments: Cow<'a, [Argument<'a>]>,
    },
    /// Computes a product, which has steps and workspace of its own.
    Product(&'a dyn ProductStep<D>),
}

/// A product whose operands are bound, and whose kernels are loaded.
pub trait ProductStep<D: Driver> {
    /// Enqueues it after `waits`, and returns an event if one is wanted.
    ///
    /// # Errors
    /// If the operands do not fit the problem, or the driver refuses.
    ///
    /// # Safety
    /// Its buffers, and the events, must be alive.
    unsafe fn launch(
        &self,
        queue: D::QueueRef<'_>,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error>;
}

/// Which steps need an event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WantedEvents {
    None,
    Last,
    All,
}

impl WantedEvents {
    pub fn last_if(wants_event: bool) -> Self {
        if wants_event { Self::Last } else { Self::None }
    }
}

/// The event of each step, where there is one.
pub(crate) type Events<D> = SmallVec<[Option<<D as Driver>::Event>; 4]>;

/// Enqueues steps on one queue, for one call.
pub struct Launcher<'a, 'q, D: Driver> {
    pub(crate) driver: &'a D,
    pub(crate) queue: D::QueueRef<'q>,
    pub(crate) state: QueueState,
}

impl<'a, 'q, D: Driver> Launcher<'a, 'q, D> {
    /// Asks the driver about the queue.
    ///
    /// # Errors
    /// If it belongs to another device or context.
    pub fn new(driver: &'a D, queue: D::QueueRef<'q>) -> Result<Self, Error> {
        Ok(Self { driver, queue, state: driver.state(queue)? })
    }

    /// Whether the queue's commands are being recorded, to run any number of times later.
    pub fn is_captured(&self) -> bool {
        self.state.is_captured
    }

    /// Enqueues the steps after `waits`. The last step must wait, directly or not, for all the others. So its event, which
    /// this returns if one is wanted, covers them all.
    ///
    /// # Errors
    /// If the driver refuses a step. The output is then untouched, unless the error is [`Error::Interrupted`].
    ///
    /// # Safety
    /// Each kernel's arguments must be its own, and it must stay inside their buffers. Those and the events must be alive.
    pub unsafe fn launch<'s>(
        &self,
        steps: impl ExactSizeIterator<Item = Step<'s, D>>,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        // SAFETY: the caller vouches for the steps and the events.
        unsafe {
            let events = self.launch_with_events(steps, waits, WantedEvents::last_if(wants_event))?;
            self.covering_event(events, waits, wants_event)
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    pub(crate) unsafe fn launch_with_events<'s>(
        &self,
        steps: impl ExactSizeIterator<Item = Step<'s, D>>,
        first_waits: &[RawHandle],
        wanted: WantedEvents,
    ) -> Result<Events<D>, Error> {
        // Only events order the steps on an out-of-order queue.
        let wanted = if self.state.is_in_order { wanted } else { WantedEvents::All };
        let step_count = steps.len();
        let mut events = Events::<D>::new();
        let mut is_output_written = false;
        for step in steps {
            if let Work::Kernel { groups: 0, .. } = step.work {
                events.push(None);
                continue;
            }
            let mut earlier = SmallVec::<[RawHandle; 4]>::new();
            if !self.state.is_in_order {
                earlier.extend(events[step.waits_for].iter().flatten().map(D::raw_event));
            }
            let waits = if earlier.is_empty() { first_waits } else { &earlier };
            let is_last = events.len() + 1 == step_count;
            let wants_event = wanted == WantedEvents::All || wanted == WantedEvents::Last && is_last;
            // SAFETY: the caller vouches for the step and for its own events. The others are ours.
            match unsafe { self.enqueue(&step.work, waits, wants_event) } {
                Ok(event) => events.push(event),
                Err(error @ Error::Interrupted(_)) => return Err(error),
                Err(error) if is_output_written => return Err(Error::Interrupted(error.into())),
                Err(error) => return Err(error),
            }
            is_output_written |= step.writes_output;
        }
        Ok(events)
    }

    /// The one event for a whole call, if it is wanted. A call that has launched nothing gets a marker.
    ///
    /// # Safety
    /// The events in `waits` must be alive.
    pub(crate) unsafe fn covering_event(
        &self,
        events: Events<D>,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        if !wants_event {
            return Ok(None);
        }
        match events.into_iter().flatten().last() {
            Some(last) => Ok(Some(last)),
            // SAFETY: the caller vouches for the events.
            None => unsafe { self.driver.marker(self.queue, waits) }.map(Some),
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn enqueue(
        &self,
        work: &Work<'_, D>,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        match work {
            Work::Kernel { kernel, groups, arguments } => {
                if self.state.is_captured {
                    D::keep_for_capture(kernel);
                }
                // SAFETY: the caller vouches for the arguments, the buffers and the events.
                unsafe { self.driver.launch(self.queue, kernel, *groups, arguments, waits, wants_event) }
            }
            // SAFETY: the caller vouches for the buffers and the events.
            Work::Product(product) => unsafe { product.launch(self.queue, waits, wants_event) },
        }
    }
}
