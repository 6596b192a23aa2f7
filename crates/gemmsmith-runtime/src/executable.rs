use std::{ptr::null_mut, time::Duration};

use gemmsmith_codegen::{Bundle, Call, Launch, Role};
use gemmsmith_derived::{COUNTER_BYTES, Reduction};
use gemmsmith_geometry::Scalar;
use parking_lot::Mutex;

use crate::{
    Buffer, Error, Event, EventRef, Kernel, Operands, Queue, QueueRef, Runtime,
    api::Raw,
    buffer::fill,
    check::check,
    pool::{Request, Use},
};

/// No bundle has more: two kernels that prepare, one that multiplies, and one that scales or reduces.
const MOST_LAUNCHES: usize = 4;
type Events = [Option<Event>; MOST_LAUNCHES];

/// A bundle whose kernels are built. It may be shared between threads and queues.
#[derive(Debug)]
pub struct Executable {
    runtime: Runtime,
    bundle: Bundle,
    /// Arguments are state, so setting them and launching is one critical section.
    kernels: Mutex<Vec<Kernel>>,
}

/// Which launches need an event.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Wanted {
    None,
    Last,
    All,
}

/// The workspace of one call.
struct Scratch<'a> {
    memory: Raw,
    offset: usize,
    ready: Option<&'a Event>,
}

/// A kernel that needs many registers may allow smaller groups than its device does.
fn check_group(runtime: &Runtime, kernel: &Kernel, launch: &Launch) -> Result<(), Error> {
    // NVIDIA's driver never answers more than this, whatever the kernel allows.
    const NVIDIA_CEILING: usize = 256;
    let (limit, needed) = (kernel.largest_group(runtime.device())?, launch.group_size);
    if needed <= limit || limit == NVIDIA_CEILING && runtime.profile().compute_capability.is_some() {
        return Ok(());
    }
    Err(Error::Build(format!("{} needs groups of {needed}, and the driver allows it {limit}", launch.name)))
}

impl Executable {
    pub(crate) fn new(runtime: Runtime, bundle: Bundle) -> Result<Self, Error> {
        let mut kernels = Vec::new();
        if !bundle.launches.is_empty() {
            let (program, sizes) = (runtime.build(&bundle.program)?, bundle.size_bytes());
            for launch in &bundle.launches {
                let mut kernel = program.kernel(launch.name)?;
                check_group(&runtime, &kernel, launch)?;
                kernel.set_memory(4, null_mut())?;
                // SAFETY: argument 6 of every generated kernel is the `Sizes` structure.
                unsafe { kernel.set_value(6, &sizes) }?;
                kernels.push(kernel);
            }
        }
        Ok(Self { runtime, bundle, kernels: Mutex::new(kernels) })
    }

    /// What it runs.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// Checks the operands and enqueues the product. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the operands do not fit the problem, there is no workspace, or the driver refuses. C is then untouched,
    /// unless the error is [`Error::Interrupted`].
    pub fn enqueue<'a, T: Scalar>(
        &self,
        queue: impl Into<QueueRef<'a>>,
        operands: Operands<'_, T>,
    ) -> Result<Event, Error> {
        let queue = queue.into();
        self.run(queue, &operands, Wanted::Last)?
            .into_iter()
            .flatten()
            .last()
            .map_or_else(|| queue.marker(operands.waits), Ok)
    }

    /// Like [`enqueue`](Self::enqueue), with no event, which makes small products faster on some drivers.
    ///
    /// # Errors
    /// As for `enqueue`.
    pub fn submit<'a, T: Scalar>(
        &self,
        queue: impl Into<QueueRef<'a>>,
        operands: Operands<'_, T>,
    ) -> Result<(), Error> {
        self.run(queue.into(), &operands, Wanted::None).map(drop)
    }

    /// Runs the product on a profiling queue of its own, and returns the time of each kernel that ran.
    ///
    /// # Errors
    /// As for [`enqueue`](Self::enqueue).
    pub fn time_kernels<T: Scalar>(&self, operands: Operands<'_, T>) -> Result<Vec<(&'static str, Duration)>, Error> {
        let queue = Queue::with_properties(
            self.runtime.context(),
            self.runtime.device(),
            cl3::command_queue::CL_QUEUE_PROFILING_ENABLE,
        )?;
        self.submit(&queue, operands)?;
        let events = self.run((&queue).into(), &operands, Wanted::All)?;
        queue.finish()?;
        let ran = self.bundle.launches.iter().zip(events).filter_map(|(launch, event)| Some((launch.name, event?)));
        ran.map(|(name, event)| Ok((name, event.duration()?))).collect()
    }

    fn run<T: Scalar>(&self, queue: QueueRef<'_>, operands: &Operands<'_, T>, wanted: Wanted) -> Result<Events, Error> {
        let (context, layout) = (self.runtime.context(), &self.bundle.derived.workspace);
        if queue.context()? != context || queue.device()? != self.runtime.device() {
            return Err(Error::Argument("the queue belongs to another context or device".into()));
        }
        let adds_to_c = self.bundle.derived.reduction == Reduction::Atomic;
        check(&self.bundle.derived.geometry, layout.bytes, adds_to_c, operands, context.raw())?;
        if self.bundle.launches.is_empty() {
            return Ok(Events::default());
        }
        let in_order = queue.is_in_order()?;
        let wanted = if in_order { wanted } else { Wanted::All };
        let mut events = Events::default();
        let mut launch = |scratch, wanted| self.launch_all(queue, in_order, operands, scratch, wanted, &mut events);

        if layout.bytes == 0 {
            launch(Scratch { memory: null_mut(), offset: 0, ready: None }, wanted)?;
        } else if let Some(view) = operands.workspace {
            let offset = (view.offset * size_of::<T>()).next_multiple_of(layout.alignment);
            let cleared = layout
                .has_counters
                .then(|| fill(queue, view.memory, [offset, COUNTER_BYTES], &[0; 4], operands.waits))
                .transpose()?;
            launch(Scratch { memory: view.memory, offset, ready: cleared.as_ref() }, wanted)?;
        } else {
            let offset = if layout.has_counters { 0 } else { COUNTER_BYTES };
            let request = Request { queue, waits: (!in_order).then_some(operands.waits), bytes: offset + layout.bytes };
            self.runtime.pool().lend(context, request, |loan| {
                let wanted = if loan.wants_event && wanted < Wanted::Last { Wanted::Last } else { wanted };
                let scratch = Scratch { memory: loan.buffer.at(0).memory, offset, ready: loan.last_use.end.as_ref() };
                let result = self.launch_all(queue, in_order, operands, scratch, wanted, &mut events);
                *loan.last_use = match result {
                    Ok(()) => Use::new(events.iter().flatten().last(), request)?,
                    Err(_) => Use::of_whole_queue(queue),
                };
                result
            })??;
        }
        Ok(events)
    }

    fn launch_all<T: Scalar>(
        &self,
        queue: QueueRef<'_>,
        in_order: bool,
        operands: &Operands<'_, T>,
        scratch: Scratch<'_>,
        wanted: Wanted,
        events: &mut Events,
    ) -> Result<(), Error> {
        let (bundle, [a, b, c]) = (&self.bundle, operands.views);
        let call = |shifts: [usize; 3], alpha: T::Factor, beta: T::Factor| {
            let offsets = [0, 1, 2].map(|index| operands.views[index].offset.wrapping_add(shifts[index]));
            bundle.call(offsets, scratch.offset, alpha.to_f64(), beta.to_f64())
        };
        let entries = operands.list.map(|list| {
            list.iter().flat_map(|entry| call(entry.offsets, entry.alpha, entry.beta).0).collect::<Vec<_>>()
        });
        let list = entries.map(|entries| Buffer::from_slice(self.runtime.context(), &entries)).transpose()?;
        let Call(words) = call([0; 3], operands.alpha, operands.beta);
        let [a, b] = if bundle.derived.product.exchanged { [b, a] } else { [a, b] };

        // On an out-of-order queue, one marker stands for everything that the first kernels wait for.
        let ready = scratch.ready.filter(|_| !in_order).map(EventRef::from);
        let joined = ready
            .filter(|_| !operands.waits.is_empty())
            .map(|ready| queue.marker(&[operands.waits, &[ready]].concat()))
            .transpose()?;
        let gate = joined.as_ref().map(EventRef::from).or(ready);
        let first_waits = if gate.is_some() { gate.as_slice() } else { operands.waits };

        let mut c_is_touched = false;
        for (index, (launch, kernel)) in bundle.launches.iter().zip(self.kernels.lock().iter_mut()).enumerate() {
            if launch.role == Role::Scale && list.is_none() && operands.beta.to_f64() == 1.0 {
                continue;
            }
            let mut earlier = launch
                .waits_for
                .iter()
                .filter_map(|&index| events[index].as_ref().filter(|_| !in_order))
                .map(EventRef::from);
            let earlier =
                earlier.next().map(|first| [first, earlier.next().unwrap_or(first), earlier.next().unwrap_or(first)]);
            let wants_event = wanted == Wanted::All || wanted == Wanted::Last && index + 1 == bundle.launches.len();
            let mut start = || {
                for (index, memory) in (0..).zip([a.memory, b.memory, c.memory, scratch.memory]) {
                    kernel.set_memory(index, memory)?;
                }
                list.as_ref().map_or(Ok(()), |list| kernel.set_buffer(4, list))?;
                // SAFETY: argument 5 is the `Call` structure. `check` has shown that the buffers, which the caller
                // keeps alive, hold every element that the bundle's kernels touch.
                unsafe {
                    kernel.set_value(5, &words)?;
                    kernel.launch(
                        queue,
                        [launch.groups, launch.group_size],
                        earlier.as_ref().map_or(first_waits, |events| events),
                        wants_event,
                    )
                }
            };
            events[index] =
                start().map_err(|error| if c_is_touched { Error::Interrupted(error.into()) } else { error })?;
            c_is_touched |= launch.role == Role::Scale;
        }
        Ok(())
    }
}
