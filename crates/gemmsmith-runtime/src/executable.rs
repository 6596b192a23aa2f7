use std::{borrow::Cow, sync::Arc, time::Duration};

use gemmsmith_derived::{CallValues, Derived, Launch, Parameter, Reduction, Role, SizeBytes, residues::Parts};
use gemmsmith_geometry::{Complex, Slot, Value};
use smallvec::SmallVec;

use crate::{
    Error, OpenCl, Operands,
    arguments::{Arguments, ListedProduct},
    check::{Needs, check},
    driver::{Argument, Driver, RawHandle},
    kernels::Kernels,
    residues::{FallBack, ResidueCall, ResidueSteps},
    resources::Resources,
    step::{Events, Launcher, Step, WantedEvents, Work},
    workspace::{self, Placement},
};

/// The launches of one problem, with their kernels loaded. It may be shared between threads and queues.
#[derive(Debug)]
pub struct Executable<D: Driver = OpenCl> {
    kernels: Kernels<D>,
    resources: Arc<Resources<D>>,
    derived: Derived,
    launches: SmallVec<[Launch; 4]>,
    parameters: SmallVec<[Parameter; 13]>,
    sizes: SizeBytes,
    /// A product by residues has these in place of its launches.
    residue_steps: Option<Box<ResidueSteps<D>>>,
}

impl<D: Driver> Executable<D> {
    pub(crate) fn new(resources: Arc<Resources<D>>, derived: Derived, parts: Option<Parts>) -> Result<Self, Error> {
        let launches = derived.launches();
        let kernels = if launches.is_empty() {
            Kernels::<D>::default()
        } else {
            resources.kernels.load(&resources.compiler, &derived.program_key())?
        };
        let residue_steps = match (derived.residue_panels(), parts) {
            (None, _) => None,
            (Some(_), Some(parts)) => Some(ResidueSteps::new(&resources, &derived, parts)?.into()),
            (Some(_), None) => {
                return Err(Error::Argument("a product by residues must be loaded with its parts".into()));
            }
        };
        Ok(Self {
            residue_steps,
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

    /// What a product by residues runs if its proof fails, unless its caller sees to that.
    pub fn fall_back(&self) -> Option<&Derived> {
        self.fall_back_kernels().map(Self::derived)
    }

    fn fall_back_kernels(&self) -> Option<&Self> {
        self.residue_steps.as_ref()?.fall_back.as_ref()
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
        let event = unsafe { self.launch(queue.into(), &operands.into_arguments(true)) }?;
        Ok(event.expect("an event was asked for"))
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
        unsafe { self.launch(queue.into(), &operands.into_arguments(false)) }.map(drop)
    }

    /// Checks the arguments and enqueues the product. Returns an event just if they ask for one.
    ///
    /// A product by residues takes so much workspace that another queue may hold it. It then runs its fall-back alone.
    ///
    /// # Errors
    /// As for [`enqueue`](Self::enqueue).
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn launch(&self, queue: D::QueueRef<'_>, arguments: &Arguments<'_>) -> Result<Option<D::Event>, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        let launch = |kernels: &Self| unsafe { kernels.launch_with(queue, arguments, None) };
        match (launch(self), self.fall_back_kernels()) {
            (Err(Error::NoWorkspace { .. }), Some(fall_back)) => launch(fall_back),
            (outcome, _) => outcome,
        }
    }

    /// Like [`launch`](Self::launch), but want of workspace is always an error. In a product by residues, `fall_back` takes
    /// the place of its own.
    ///
    /// # Errors
    /// As for [`enqueue`](Self::enqueue), and those of `fall_back`.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline]
    pub unsafe fn launch_with(
        &self,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
        fall_back: Option<FallBack<'_>>,
    ) -> Result<Option<D::Event>, Error> {
        let launcher = Launcher::new(self.resources.driver(), queue)?;
        let wanted = WantedEvents::last_if(arguments.wants_event);
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe {
            let events = self.check_and_launch(&launcher, arguments, fall_back, wanted)?;
            launcher.covering_event(events, arguments.waits, arguments.wants_event)
        }
    }

    /// Runs the product on a profiling queue of its own, and returns the time of each kernel that ran.
    ///
    /// # Errors
    /// As for [`enqueue`](Self::enqueue).
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn time_kernels(&self, arguments: &Arguments<'_>) -> Result<Vec<(&'static str, Duration)>, Error> {
        let driver = self.resources.driver();
        let times = driver.time(&mut |queue| {
            let launcher = Launcher::new(driver, queue)?;
            // SAFETY: the caller vouches for the buffers and the events.
            let run = |wanted| unsafe { self.check_and_launch(&launcher, arguments, None, wanted) };
            let _warm_up = run(WantedEvents::None)?;
            Ok(run(WantedEvents::All)?.into_iter().flatten().collect())
        })?;
        if let Some(steps) = &self.residue_steps {
            return Ok(totals_by_name(steps.names().zip(times)));
        }
        let ran = self.launches.iter().filter(|launch| !is_idle(launch, arguments));
        Ok(ran.map(|launch| launch.kernel.name).zip(times).collect())
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    unsafe fn check_and_launch(
        &self,
        launcher: &Launcher<'_, '_, D>,
        arguments: &Arguments<'_>,
        fall_back: Option<FallBack<'_>>,
        wanted: WantedEvents,
    ) -> Result<Events<D>, Error> {
        let layout = &self.derived.workspace;
        let needs = Needs { workspace_bytes: layout.bytes, adds_to_c: self.derived.reduction == Reduction::Atomic };
        // SAFETY: the caller vouches for the buffers.
        unsafe { check(launcher.driver, &self.derived.geometry, needs, arguments) }?;
        if self.launches.is_empty() {
            return Ok(Events::<D>::new());
        }

        // SAFETY: the arguments have passed the check, and each placement below has room for the layout.
        let launch =
            |placement, wanted| unsafe { self.launch_steps(launcher, arguments, placement, fall_back, wanted) };
        match arguments.workspace {
            _ if layout.bytes == 0 => launch(Placement::default(), wanted),
            // SAFETY: the check has shown that it has room, and the caller vouches for the events.
            Some(own) => unsafe {
                workspace::in_callers(own, layout, launcher, arguments.waits, |placement| launch(placement, wanted))
            },
            None => workspace::in_pool(&self.resources.pool, layout, launcher, arguments, |placement, for_pool| {
                launch(placement, wanted.max(for_pool))
            }),
        }
    }

    /// # Safety
    /// The arguments must have passed the check, and the workspace must have room for the layout.
    pub(crate) unsafe fn launch_steps(
        &self,
        launcher: &Launcher<'_, '_, D>,
        arguments: &Arguments<'_>,
        workspace: Placement,
        fall_back: Option<FallBack<'_>>,
        wanted: WantedEvents,
    ) -> Result<Events<D>, Error> {
        let upload = |list: &[ListedProduct]| {
            let words = list.iter().flat_map(|entry| self.call_words(arguments, Some(entry), workspace));
            launcher.driver.upload(bytemuck::cast_slice(&Vec::from_iter(words)), launcher.queue)
        };
        let list = arguments.list.map(upload).transpose()?;

        // These two are filled where they stand: collecting would copy each, which is a tenth of a whole call.
        let mut call = SmallVec::<[u64; 12]>::new();
        let mut values = SmallVec::<[Argument<'_>; 13]>::new();
        self.call_words(arguments, None, workspace).for_each(|word| call.push(word));
        for parameter in &self.parameters {
            values.push(match *parameter {
                Parameter::Buffer(slot) => Argument::Memory(arguments.buffer(slot)),
                Parameter::Workspace => Argument::Memory(workspace.memory),
                Parameter::List => Argument::Memory(list.as_ref().map(D::memory).unwrap_or_default().raw),
                Parameter::Call => Argument::Bytes(bytemuck::cast_slice(&call)),
                Parameter::Sizes => Argument::Bytes(&self.sizes),
            });
        }
        let steps = self.launches.iter().map(|launch| Step {
            work: Work::Kernel {
                kernel: &self.kernels[launch.kernel_index],
                groups: if is_idle(launch, arguments) { 0 } else { launch.groups },
                arguments: Cow::Borrowed(&values),
            },
            waits_for: launch.waits_for.clone(),
            writes_output: launch.writes_output,
        });
        let ready = workspace.ready.filter(|_| !launcher.state.is_in_order);
        let waits: SmallVec<[RawHandle; 4]> = arguments.waits.iter().copied().chain(ready).collect();

        // SAFETY: the values are these kernels' own parameters, and the check has shown that the buffers hold every element
        // that they touch.
        let events = unsafe {
            if let Some(residue_steps) = &self.residue_steps {
                let outcomes = self.resources.proof_outcomes.get().copied().unwrap_or_default();
                let Self { derived, kernels, .. } = self;
                let call = ResidueCall {
                    derived,
                    kernels,
                    values: &values,
                    outcomes,
                    launcher,
                    arguments,
                    workspace,
                    fall_back,
                };
                residue_steps.launch(&call, &waits, wanted)
            } else {
                launcher.launch_with_events(steps, &waits, wanted)
            }
        };
        if let Some(list) = list {
            launcher.driver.free(list, launcher.queue);
        }
        events
    }

    /// The words of the kernels' `Call`: the call's own, or those of one product of its list.
    fn call_words(
        &self,
        arguments: &Arguments<'_>,
        entry: Option<&ListedProduct>,
        workspace: Placement,
    ) -> impl Iterator<Item = u64> + use<D> {
        let own = |slot: Slot| arguments.slots[slot as usize].map_or(0, |bound| bound.offset);
        let offsets = Slot::ALL.map(|slot| own(slot).wrapping_add(entry.map_or(0, |entry| entry.shift(slot))));
        let (alpha, beta) = entry.map_or((arguments.alpha, arguments.beta), |entry| (entry.alpha, entry.beta));
        self.derived.call_words(&CallValues { offsets, workspace: workspace.offset, gate: workspace.gate, alpha, beta })
    }
}

/// Adds up the times that have one name, in the order in which the names first come.
fn totals_by_name(times: impl Iterator<Item = (&'static str, Duration)>) -> Vec<(&'static str, Duration)> {
    let mut totals = Vec::<(&str, Duration)>::new();
    for (name, time) in times {
        match totals.iter_mut().find(|(other, _)| *other == name) {
            Some((_, total)) => *total += time,
            None => totals.push((name, time)),
        }
    }
    totals
}

/// Whether a launch would only multiply C by 1.
fn is_idle(launch: &Launch, arguments: &Arguments<'_>) -> bool {
    let has_one_beta = arguments.list.is_none() && arguments.slots[Slot::Beta as usize].is_none();
    launch.role == Role::Scale && has_one_beta && arguments.beta == Complex::ONE
}
