use std::{sync::Arc, time::Duration};

use gemmsmith_derived::{COUNTER_BYTES, CallValues, Derived, Launch, Parameter, Reduction, Role};
use gemmsmith_geometry::{Complex, Slot, Value};
use smallvec::SmallVec;

use crate::{
    Error, OpenCl, Operands,
    arguments::{Arguments, Bound, Listed},
    check::{Needs, check},
    driver::{Argument, Driver, QueueState, Token},
    kernels::Kernels,
    pool::Request,
    resources::Resources,
};

/// The event of each launch, where there is one.
type Events<D> = SmallVec<[Option<<D as Driver>::Event>; 4]>;
type Tokens = SmallVec<[Token; 4]>;

/// The launches of one problem, with their kernels loaded. It may be shared between threads and queues.
#[derive(Debug)]
pub struct Executable<D: Driver = OpenCl> {
    kernels: Kernels<D>,
    resources: Arc<Resources<D>>,
    derived: Derived,
    launches: SmallVec<[Launch; 4]>,
    parameters: Vec<Parameter>,
    sizes: Vec<u8>,
}

/// Which launches need an event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wanted {
    None,
    Last,
    All,
}

/// A call that has passed its checks.
struct Checked<'a, 'q, D: Driver> {
    queue: D::QueueRef<'q>,
    state: QueueState,
    arguments: &'a Arguments<'a>,
}

/// The workspace of one call.
#[derive(Default)]
struct Scratch {
    memory: Token,
    offset: usize,
    ready: Option<Token>,
}

impl<D: Driver> Executable<D> {
    pub(crate) fn new(resources: Arc<Resources<D>>, derived: Derived) -> Result<Self, Error> {
        let launches = derived.launches();
        let kernels = if launches.is_empty() {
            Kernels::<D>::default()
        } else {
            resources.kernels.load(&resources.compiler, &derived.program_key())?
        };
        Ok(Self {
            kernels,
            resources,
            launches,
            parameters: derived.parameters(),
            sizes: derived.size_bytes(),
            derived,
        })
    }

    /// What it runs.
    pub fn derived(&self) -> &Derived {
        &self.derived
    }

    /// Whether the driver reports that the main kernel's values do not fit its registers.
    pub fn spills(&self) -> bool {
        let compiler = &self.resources.compiler;
        let main = self.launches.iter().find(|launch| launch.role == Role::Multiply);
        main.is_some_and(|launch| compiler.driver.spills(&self.kernels[launch.kernel_index], &compiler.profile))
    }

    /// Checks the operands and enqueues the product. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the operands do not fit the problem, there is no workspace, or the driver refuses. C is then untouched,
    /// unless the error is [`Error::Interrupted`].
    pub fn enqueue<'a, T: Value>(
        &self,
        queue: impl Into<D::QueueRef<'a>>,
        operands: Operands<'_, T, D>,
    ) -> Result<D::Event, Error> {
        // SAFETY: operands borrow their buffers and events.
        unsafe { self.enqueue_arguments(queue.into(), operands.arguments()) }
    }

    /// Like [`enqueue`](Self::enqueue), with no event, which makes small products faster on some drivers.
    ///
    /// # Errors
    /// As for `enqueue`.
    pub fn submit<'a, T: Value>(
        &self,
        queue: impl Into<D::QueueRef<'a>>,
        operands: Operands<'_, T, D>,
    ) -> Result<(), Error> {
        // SAFETY: operands borrow their buffers and events.
        unsafe { self.submit_arguments(queue.into(), operands.arguments()) }
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn enqueue_arguments(
        &self,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> Result<D::Event, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe {
            let last = self.run(queue, arguments, Wanted::Last)?.into_iter().flatten().last();
            last.map_or_else(|| self.resources.driver().marker(queue, arguments.waits), Ok)
        }
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn submit_arguments(&self, queue: D::QueueRef<'_>, arguments: &Arguments<'_>) -> Result<(), Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe { self.run(queue, arguments, Wanted::None) }.map(drop)
    }

    /// Runs the product on a profiling queue of its own, and returns the time of each kernel that ran.
    ///
    /// # Errors
    /// As for [`enqueue`](Self::enqueue).
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn time_kernels(&self, arguments: &Arguments<'_>) -> Result<Vec<(&'static str, Duration)>, Error> {
        let times = self.resources.driver().time(&mut |queue| {
            // SAFETY: the caller vouches for the buffers and the events.
            let [_warm_up, timed] =
                [Wanted::None, Wanted::All].map(|wanted| unsafe { self.run(queue, arguments, wanted) });
            Ok(timed?.into_iter().flatten().collect())
        })?;
        let ran = self.launches.iter().filter(|launch| !is_idle(launch, arguments));
        Ok(ran.map(|launch| launch.kernel.name).zip(times).collect())
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    unsafe fn run(
        &self,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
        wanted: Wanted,
    ) -> Result<Events<D>, Error> {
        let (driver, derived) = (self.resources.driver(), &self.derived);
        let state = driver.state(queue)?;
        let needs =
            Needs { workspace_bytes: derived.workspace.bytes, adds_to_c: derived.reduction == Reduction::Atomic };
        // SAFETY: the caller vouches for the buffers.
        unsafe { check(driver, &derived.geometry, needs, arguments) }?;
        let (call, wanted) =
            (&Checked { queue, state, arguments }, if state.is_in_order { wanted } else { Wanted::All });
        match arguments.workspace {
            _ if self.launches.is_empty() => Ok(SmallVec::new()),
            _ if needs.workspace_bytes == 0 => self.launch_all(call, Scratch::default(), wanted),
            Some(workspace) => self.launch_in(workspace, call, wanted),
            None => self.launch_in_pool(call, wanted),
        }
    }

    /// Uses the caller's workspace, which may hold anything.
    fn launch_in(&self, workspace: Bound, call: &Checked<'_, '_, D>, wanted: Wanted) -> Result<Events<D>, Error> {
        let layout = &self.derived.workspace;
        let start = workspace.offset * workspace.element.bytes();
        let (memory, offset) = if D::HAS_ONE_ADDRESS_SPACE {
            // These kernels find their counters at the pointer itself.
            let aligned = |address: usize| (address + start).next_multiple_of(layout.alignment);
            (Token(workspace.memory.token.0.map_addr(aligned)), 0)
        } else {
            // A buffer that is known by a handle starts on an aligned address.
            (workspace.memory.token, start.next_multiple_of(layout.alignment))
        };
        // SAFETY: the check has shown that the workspace holds the counters.
        let clear = || unsafe {
            self.resources.driver().clear(call.queue, memory, [offset, COUNTER_BYTES], call.arguments.waits)
        };
        let cleared = if layout.has_counters { clear()? } else { None };
        self.launch_all(call, Scratch { memory, offset, ready: cleared.as_ref().map(D::token) }, wanted)
    }

    fn launch_in_pool(&self, call: &Checked<'_, '_, D>, wanted: Wanted) -> Result<Events<D>, Error> {
        let (layout, mut events) = (&self.derived.workspace, SmallVec::new());
        // Kernels that do not count keep clear of the block's counters.
        let offset = if layout.has_counters { 0 } else { COUNTER_BYTES };
        let request =
            Request { queue: call.queue, state: call.state, waits: call.arguments.waits, bytes: offset + layout.bytes };
        let last = self.resources.pool.lend(self.resources.driver(), &request, &mut |loan| {
            let scratch =
                Scratch { memory: loan.memory.token, offset: loan.offset.wrapping_add(offset), ready: loan.ready };
            events =
                self.launch_all(call, scratch, if loan.wants_event { wanted.max(Wanted::Last) } else { wanted })?;
            Ok(events.pop().flatten())
        })?;
        events.push(last);
        Ok(events)
    }

    /// The words of the kernels' `Call`: the call's own, or those of one product of its list.
    fn call_words(
        &self,
        arguments: &Arguments<'_>,
        entry: Option<&Listed>,
        scratch: &Scratch,
    ) -> impl Iterator<Item = u64> + use<D> {
        let own = |slot: Slot| arguments.slots[slot as usize].map_or(0, |bound| bound.offset);
        let offsets = Slot::ALL.map(|slot| own(slot).wrapping_add(entry.map_or(0, |entry| entry.shift(slot))));
        let (alpha, beta) = entry.map_or((arguments.alpha, arguments.beta), |entry| (entry.alpha, entry.beta));
        self.derived.call_words(&CallValues { offsets, workspace: scratch.offset, alpha, beta })
    }

    fn launch_all(&self, call: &Checked<'_, '_, D>, scratch: Scratch, wanted: Wanted) -> Result<Events<D>, Error> {
        let (driver, arguments) = (self.resources.driver(), call.arguments);
        let upload = |list: &[Listed]| {
            let words: Vec<_> =
                list.iter().flat_map(|entry| self.call_words(arguments, Some(entry), &scratch)).collect();
            driver.upload(bytemuck::cast_slice(&words), call.queue)
        };
        let list = arguments.list.map(upload).transpose()?;
        // These are filled where they stand: collecting would copy each, which is a tenth of a whole call.
        let (mut words, mut values) = (SmallVec::<[u64; 10]>::new(), SmallVec::<[_; 11]>::new());
        self.call_words(arguments, None, &scratch).for_each(|word| words.push(word));
        let value_of = |parameter: &Parameter| match *parameter {
            Parameter::Buffer(slot) => {
                Argument::Memory(arguments.slots[slot as usize].map(|bound| bound.memory.token).unwrap_or_default())
            }
            Parameter::Workspace => Argument::Memory(scratch.memory),
            Parameter::List => Argument::Memory(list.as_ref().map(|list| D::memory(list).token).unwrap_or_default()),
            Parameter::Call => Argument::Bytes(bytemuck::cast_slice(&words)),
            Parameter::Sizes => Argument::Bytes(&self.sizes),
        };
        self.parameters.iter().for_each(|parameter| values.push(value_of(parameter)));
        let ready = scratch.ready.filter(|_| !call.state.is_in_order);
        let first_waits: Tokens = arguments.waits.iter().copied().chain(ready).collect();

        let events = self.launch_each(call, &values, &first_waits, wanted);
        list.into_iter().for_each(|list| driver.free(list, call.queue));
        events
    }

    fn launch_each(
        &self,
        call: &Checked<'_, '_, D>,
        values: &[Argument<'_>],
        first_waits: &[Token],
        wanted: Wanted,
    ) -> Result<Events<D>, Error> {
        let (launches, mut events, mut is_c_touched) = (&self.launches, Events::<D>::new(), false);
        for launch in launches {
            let kernel = &self.kernels[launch.kernel_index];
            if is_idle(launch, call.arguments) {
                events.push(None);
                continue;
            }
            if call.state.is_captured {
                D::keep_for_capture(kernel);
            }
            let earlier = launch.waits_for.clone().filter_map(|index| events[index].as_ref().map(D::token));
            let earlier: Tokens = earlier.filter(|_| !call.state.is_in_order).collect();
            let waits = if earlier.is_empty() { first_waits } else { &earlier };
            let wants_event = wanted == Wanted::All || wanted == Wanted::Last && events.len() + 1 == launches.len();
            // SAFETY: the values are the bundle's own parameters. The check has shown that the buffers, which are
            // alive, hold every element that its kernels touch.
            let event = unsafe {
                self.resources.driver().launch(call.queue, kernel, launch.groups, values, waits, wants_event)
            };
            events.push(event.map_err(|error| if is_c_touched { Error::Interrupted(error.into()) } else { error })?);
            is_c_touched |= launch.role == Role::Scale;
        }
        Ok(events)
    }
}

/// Whether a launch would only multiply C by 1.
fn is_idle(launch: &Launch, arguments: &Arguments<'_>) -> bool {
    launch.role == Role::Scale && arguments.list.is_none() && arguments.beta == Complex::from(1.0)
}
