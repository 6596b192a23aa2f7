use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use gemmsmith_codegen as codegen;
use gemmsmith_derived::{Derived, Kernel, residues::Parts};
use gemmsmith_geometry::{
    Binding, DeviceProfile, Dialect, Element, Geometry, architecture::Architecture, params::matrix::Atom,
};

use crate::{
    ContextRef, Device, Error, Executable, OpenCl,
    arguments::Arguments,
    atoms::{self, Verdicts},
    check::{Needs, check, check_bindings, check_slot},
    compiler::Compiler,
    driver::{Driver, RawHandle},
    kernels::{KernelCache, Kernels, ProgramSource},
    pool::Pool,
    resources::Resources,
};

/// The resources that a [`Runtime`] may use.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RuntimeOptions {
    /// The most bytes of pooled workspace. By default, 1 GiB or a sixteenth of the device, whichever is less.
    pub workspace_limit: Option<usize>,
    /// A directory in which to keep compiled programs.
    pub binary_cache: Option<PathBuf>,
    /// The architecture whose kernels to run, in place of the device's own.
    pub imitation: Option<&'static Architecture>,
}

/// One device of one context, with its programs and its pool of workspace. Clones share them.
#[derive(Debug)]
pub struct Runtime<D: Driver = OpenCl> {
    resources: Arc<Resources<D>>,
    atoms: Arc<Verdicts>,
}

impl<D: Driver> Clone for Runtime<D> {
    fn clone(&self) -> Self {
        Self { resources: self.resources.clone(), atoms: self.atoms.clone() }
    }
}

impl Runtime {
    /// Opens a device, and probes its matrix units.
    ///
    /// # Errors
    /// If the driver refuses a query.
    pub fn new<'a>(
        context: impl Into<ContextRef<'a>>,
        device: impl Into<Device>,
        options: &RuntimeOptions,
    ) -> Result<Self, Error> {
        Self::with_driver(OpenCl::new(context.into(), device.into())?, options)
    }

    /// The context.
    pub fn context(&self) -> ContextRef<'_> {
        (&self.driver().context).into()
    }

    /// The device.
    pub fn device(&self) -> Device {
        self.driver().device
    }
}

impl<D: Driver> Runtime<D> {
    /// Opens a device of any back end, and probes its matrix units.
    ///
    /// # Errors
    /// If the driver refuses a query.
    pub fn with_driver(driver: D, options: &RuntimeOptions) -> Result<Self, Error> {
        let mut compiler = Compiler::new(driver, options.binary_cache.clone())?;
        let imitating = |profile: DeviceProfile| match options.imitation {
            Some(architecture) => profile.imitating(architecture),
            None => profile,
        };
        let mut own = compiler.profile.clone();
        compiler.profile = imitating(own.clone());
        let is_portable = compiler.profile.compute_capability.is_none();
        if is_portable && own.dialect == Dialect::Cuda {
            return Err(Error::Argument("CUDA can take only the profile of its own GPU, or of an earlier one".into()));
        }
        let probed = if is_portable { &compiler.profile } else { &own };
        let units = compiler.driver.matrix_units(probed, &|program| compiler.build(program));
        own.nvidia_units = units.as_ref().ok().copied();
        compiler.profile = imitating(own);
        let limit = options.workspace_limit.unwrap_or((compiler.profile.global_bytes / 16).min(1 << 30));
        let pool = Pool::new(&compiler.driver, limit)?;
        let resources = Resources {
            compiler,
            pool,
            kernels: KernelCache::default(),
            matrix_units_failure: units.err(),
            proof_outcomes: OnceLock::new(),
        };
        Ok(Self { resources: resources.into(), atoms: Arc::default() })
    }

    /// The back end.
    pub fn driver(&self) -> &D {
        self.resources.driver()
    }

    /// What is known of the device, its matrix units included.
    pub fn profile(&self) -> &DeviceProfile {
        &self.resources.compiler.profile
    }

    /// Why the tensor family is not offered, if it is not.
    pub fn matrix_units_failure(&self) -> Option<&str> {
        self.resources.matrix_units_failure.as_deref()
    }

    /// Probes a matrix instruction, unless that has been done.
    ///
    /// # Errors
    /// Why it cannot be used.
    pub fn check_atom(&self, atom: Atom, element: Element) -> Result<(), String> {
        // CUDA documents its instructions, and a call there must not wait for the device.
        if self.profile().dialect == Dialect::Cuda {
            Ok(())
        } else {
            atoms::check(&self.resources, &self.atoms, atom, element)
        }
    }

    /// The same, for the instruction that some kernels rest on, if any.
    ///
    /// # Errors
    /// Why they cannot be used.
    pub fn check_atom_of(&self, derived: &Derived) -> Result<(), String> {
        let Kernel::Matrix(kernel) = derived.kernel else { return Ok(()) };
        self.check_atom(kernel.params.atom, derived.product.element)
    }

    /// Builds a program, unless it is in memory or on disk.
    ///
    /// # Errors
    /// If it does not compile.
    pub fn build(&self, program: &codegen::Program) -> Result<Arc<D::Program>, Error> {
        self.resources.compiler.build(program)
    }

    /// The kernels of the program that a key stands for. If they are loaded, no source is generated.
    ///
    /// # Errors
    /// If the program does not compile, or a kernel cannot have its groups.
    pub fn kernels(&self, key: &impl ProgramSource) -> Result<Kernels<D>, Error> {
        self.resources.kernels.load(&self.resources.compiler, key)
    }

    /// The same, from memory or from disk; `None` if they are in neither, or fail to load. It never compiles.
    pub fn built_kernels(&self, key: &impl ProgramSource) -> Option<Kernels<D>> {
        self.resources.kernels.find(&self.resources.compiler, key)
    }

    /// Whether [`kernels`](Self::kernels) would not have to compile.
    pub fn is_built<K: ProgramSource>(&self, key: &K) -> bool {
        self.resources.kernels.is_loaded::<K, D>(key) || self.resources.compiler.is_built(&key.generate(self.profile()))
    }

    /// Whether a directory of compiled programs has this one, whole.
    pub fn is_on_disk(&self, key: &impl ProgramSource) -> bool {
        self.resources.compiler.is_on_disk(&key.generate(self.profile()))
    }

    /// How often source has been generated in order to load kernels.
    pub fn programs_generated(&self) -> usize {
        self.resources.kernels.programs_generated()
    }

    /// How many programs have been compiled from source.
    pub fn programs_compiled(&self) -> usize {
        self.resources.compiler.programs_compiled()
    }

    /// The directory of compiled programs.
    pub fn binary_cache(&self) -> Option<&std::path::Path> {
        self.resources.compiler.binary_cache()
    }

    /// Makes derived kernels ready to run.
    ///
    /// # Errors
    /// If they were derived for a device with something that this one lacks, or their program does not compile.
    pub fn load(&self, derived: Derived) -> Result<Executable<D>, Error> {
        self.load_with_parts(derived, None)
    }

    /// The same, with the parts that a product by residues needs.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_with_parts(&self, derived: Derived, parts: Option<Parts>) -> Result<Executable<D>, Error> {
        let is_foreign = |reason| Error::Argument(format!("these kernels were derived for another device: {reason}"));
        for kernels in parts.iter().flat_map(Parts::all).chain([&derived]) {
            kernels.check_device(self.profile()).map_err(is_foreign)?;
            self.check_atom_of(kernels).map_err(Error::Build)?;
        }
        Executable::new(self.resources.clone(), derived, parts)
    }

    /// Has the device count its products by residues in two 32-bit words: those that fall back, and then the others. Only
    /// the first call of this has any effect.
    ///
    /// # Safety
    /// The buffer must hold those words for as long as any of this runtime's kernels can run.
    pub unsafe fn count_proofs_in(&self, counters: RawHandle) {
        self.resources.proof_outcomes.get_or_init(|| counters);
    }

    /// Checks arguments against a problem, as every call does, without needing its kernels.
    ///
    /// # Errors
    /// If a buffer is too short, or C overlaps something.
    ///
    /// # Safety
    /// The buffers must be null or alive.
    pub unsafe fn check(&self, geometry: &Geometry, arguments: &Arguments<'_>) -> Result<(), Error> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { check(self.driver(), geometry, Needs::default(), arguments) }
    }

    /// The same checks, for work that is not one product. Slots that have no binding are ignored.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    ///
    /// # Safety
    /// The buffers must be null or alive.
    pub unsafe fn check_bindings(&self, bindings: &[Binding], arguments: &Arguments<'_>) -> Result<(), Error> {
        for binding in bindings {
            check_slot(binding.slot, Some(binding.element), arguments)?;
        }
        // SAFETY: the caller vouches for the buffers.
        unsafe { check_bindings(self.driver(), bindings.iter().copied(), Needs::default(), arguments) }
    }

    /// Checks that buffers of these sizes fit the device, each and together.
    ///
    /// # Errors
    /// If they do not.
    pub fn check_room(&self, bytes: &[usize]) -> Result<(), Error> {
        let profile = self.profile();
        let total = bytes.iter().copied().fold(0, usize::saturating_add);
        let demands =
            bytes.iter().map(|&needed| (needed, profile.largest_buffer_bytes)).chain([(total, profile.global_bytes)]);
        demands.into_iter().try_for_each(
            |(needed, limit)| if needed > limit { Err(Error::TooLarge { needed, limit }) } else { Ok(()) },
        )
    }

    /// The most workspace that one call can have from the pool.
    pub fn workspace_limit(&self) -> usize {
        self.resources.pool.largest_loan()
    }

    /// The most workspace that a call in a graph should take. A graph keeps what it gets, and this leaves other calls half.
    pub fn graph_workspace_limit(&self) -> usize {
        self.workspace_limit() / 2
    }

    /// The bytes that the pool holds now; or, with CUDA, that it has set aside for its streams.
    pub fn workspace_bytes(&self) -> usize {
        self.resources.pool.bytes()
    }

    /// Waits for the calls that use the pool, and frees all of it.
    ///
    /// # Errors
    /// If one of those calls failed.
    pub fn release_workspace(&self) -> Result<(), Error> {
        self.resources.pool.drain(self.driver())
    }
}
