//! Enqueues the steps of a product by residues: its own kernels, its i8 products and its fall-back.

use std::{borrow::Cow, ops::Range, sync::Arc};

use gemmsmith_derived::{
    COUNTER_BYTES, Derived,
    residues::{self, Gate, Helper, InnerProduct, InnerShape, Panel, Parts},
};
use gemmsmith_geometry::{Complex, Slot};

use crate::{
    Error, Executable,
    arguments::{Arguments, BoundBuffer},
    driver::{Argument, Driver, Memory, RawHandle},
    resources::Resources,
    step::{Events, Launcher, ProductStep, Step, WantedEvents, Work},
    workspace::Placement,
};

/// Where a caller's own fall-back finds what it needs. The places are bytes from `workspace`, and may wrap round.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FallBackPlaces {
    /// The buffer.
    pub workspace: RawHandle,
    /// A 32-bit word that is 0 unless the proof has failed.
    pub gate: usize,
    /// Memory that is free for the fall-back if it runs.
    pub scratch: Range<usize>,
}

/// Enqueues work on the call's own in-order queue, which computes the whole product just if its gate is not 0.
pub type FallBack<'a> = &'a dyn Fn(FallBackPlaces) -> Result<(), Error>;

/// The steps, with the kernels of their parts loaded.
#[derive(Debug)]
pub(crate) struct ResidueSteps<D: Driver> {
    steps: Vec<residues::Step>,
    products: Vec<(InnerShape, Executable<D>)>,
    pub fall_back: Option<Executable<D>>,
}

/// One call of those.
pub(crate) struct ResidueCall<'a, 'l, 'q, D: Driver> {
    pub derived: &'a Derived,
    pub kernels: &'a [D::Kernel],
    /// The arguments that the kernels of every family take.
    pub values: &'a [Argument<'a>],
    /// Null, or where the device counts its verdicts.
    pub outcomes: RawHandle,
    pub launcher: &'a Launcher<'l, 'q, D>,
    pub arguments: &'a Arguments<'a>,
    pub workspace: Placement,
    pub fall_back: Option<FallBack<'a>>,
}

struct BoundStep<'a, 'l, 'q, D: Driver> {
    loaded: &'a ResidueSteps<D>,
    call: &'a ResidueCall<'a, 'l, 'q, D>,
    step: &'a residues::Step,
}

impl<D: Driver> ResidueSteps<D> {
    pub fn new(resources: &Arc<Resources<D>>, derived: &Derived, parts: Parts) -> Result<Self, Error> {
        let load = |kernels| Executable::new(resources.clone(), kernels, None);
        let products = parts.products.into_iter().map(|(shape, kernels)| Ok((shape, load(kernels)?)));
        Ok(Self {
            steps: derived.residue_steps(),
            products: products.collect::<Result<_, Error>>()?,
            fall_back: parts.fall_back.map(load).transpose()?,
        })
    }

    /// What each step is called.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.steps.iter().map(residues::Step::name)
    }

    /// # Safety
    /// The arguments must have passed the check, the workspace must have room for the layout, and the events must be alive.
    pub unsafe fn launch(
        &self,
        call: &ResidueCall<'_, '_, '_, D>,
        waits: &[RawHandle],
        wanted: WantedEvents,
    ) -> Result<Events<D>, Error> {
        if self.fall_back.is_none() && call.fall_back.is_none() {
            return Err(Error::Argument("these kernels need a fall-back from their caller".into()));
        }
        let bound: Vec<_> = self.steps.iter().map(|step| BoundStep { loaded: self, call, step }).collect();
        let steps = bound.iter().enumerate().map(|(index, bound)| Step {
            work: Work::Product(bound),
            waits_for: index.saturating_sub(1)..index,
            writes_output: bound.step.writes_output(),
        });
        // SAFETY: every step lies within the operands or the workspace, for which the caller vouches.
        unsafe { call.launcher.launch_with_events(steps, waits, wanted) }
    }
}

impl<D: Driver> ProductStep<D> for BoundStep<'_, '_, '_, D> {
    unsafe fn launch(
        &self,
        _: D::QueueRef<'_>,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe {
            match self.step {
                residues::Step::Helper { helper, groups, panel } => {
                    self.launch_helper(*helper, *groups, panel, waits, wants_event)
                }
                residues::Step::Product(product) => self.launch_product(product, waits, wants_event),
                residues::Step::FallBack => self.launch_fall_back(waits, wants_event),
            }
        }
    }
}

/// The safety conditions of these are those of [`ProductStep::launch`].
impl<D: Driver> BoundStep<'_, '_, '_, D> {
    unsafe fn launch_helper(
        &self,
        helper: Helper,
        groups: usize,
        panel: &Panel,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        let call = self.call;
        let words = panel.words();
        let own = [Argument::Bytes(bytemuck::cast_slice(&words)), Argument::Memory(call.outcomes)];
        let arguments = Cow::Owned([call.values, &own].concat());
        let work = Work::Kernel { kernel: &call.kernels[helper as usize], groups, arguments };
        let step = Step { work, waits_for: 0..0, writes_output: false };
        // SAFETY: these are the kernel's own arguments, and the caller vouches for the rest.
        unsafe { call.launcher.launch(std::iter::once(step), waits, wants_event) }
    }

    unsafe fn launch_product(
        &self,
        product: &InnerProduct,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        let ResidueCall { derived, workspace, .. } = *self.call;
        let loaded = self.loaded.products.iter().find(|(shape, _)| *shape == product.shape);
        let (_, kernels) = loaded.ok_or_else(|| Error::Argument("these parts are those of another product".into()))?;
        let inner = &kernels.derived().product;
        let elements = [inner.inputs[0].element, inner.inputs[1].element, inner.output_element()];
        let beta = if product.accumulates { Complex::ONE } else { Complex::ZERO };
        let mut arguments = Arguments { alpha: Complex::ONE, beta, waits, ..Arguments::default() };
        for ((slot, element), place) in [Slot::A, Slot::B, Slot::C].into_iter().zip(elements).zip(product.places) {
            let offset = workspace.offset.wrapping_add(place) / element.bytes();
            arguments.slots[slot as usize] =
                Some(BoundBuffer { memory: Memory::of_handle(workspace.memory), offset, element });
        }
        let gate = Gate::Of(product.shape.pass);
        // SAFETY: the planes lie within the workspace, and the caller vouches for the events.
        unsafe { self.launch_part(kernels, &arguments, derived.workspace.maps, gate, wants_event) }
    }

    unsafe fn launch_fall_back(&self, waits: &[RawHandle], wants_event: bool) -> Result<Option<D::Event>, Error> {
        let ResidueCall { derived, workspace, launcher, .. } = *self.call;
        if let (None, Some(kernels)) = (self.call.fall_back, &self.loaded.fall_back) {
            // Kernels that do not count keep clear of the counters.
            let start = if kernels.derived().workspace.has_counters { 0 } else { COUNTER_BYTES };
            let arguments = Arguments { waits, ..*self.call.arguments };
            // SAFETY: they were derived for the same problem, within this workspace. The caller vouches for the events.
            return unsafe { self.launch_part(kernels, &arguments, start, Gate::FallBack, wants_event) };
        }
        let at = |place: usize| workspace.offset.wrapping_add(place);
        let places = FallBackPlaces {
            workspace: workspace.memory,
            gate: at(Gate::FallBack.offset(derived)),
            scratch: at(derived.workspace.partials)..at(derived.workspace.maps),
        };
        self.call.fall_back.map_or(Ok(()), |fall_back| fall_back(places))?;
        // SAFETY: there are no events.
        unsafe { launcher.covering_event(Events::<D>::new(), &[], wants_event) }
    }

    /// Launches another family's kernels, whose own workspace begins `start` bytes into the call's.
    unsafe fn launch_part(
        &self,
        kernels: &Executable<D>,
        arguments: &Arguments<'_>,
        start: usize,
        gate: Gate,
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        let ResidueCall { derived, workspace, launcher, .. } = *self.call;
        let offset = workspace.offset.wrapping_add(start);
        let placement = Placement { offset, gate: gate.offset(derived) - start, ready: None, ..workspace };
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            let events =
                kernels.launch_steps(launcher, arguments, placement, None, WantedEvents::last_if(wants_event))?;
            launcher.covering_event(events, arguments.waits, wants_event)
        }
    }
}
