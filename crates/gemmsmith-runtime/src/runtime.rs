use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use blake3::Hash;
use gemmsmith_codegen::{self as codegen, Bundle};
use gemmsmith_geometry::{DeviceProfile, Geometry, Scalar};

use crate::{
    Context, ContextRef, Device, Error, Executable, Operands, Program, binaries::Binaries, check::check, pool::Pool,
    probe,
};

const PROGRAMS_IN_MEMORY: usize = 512;
const BINARY_CACHE_BYTES: u64 = 1 << 30;

/// The resources that a [`Runtime`] may use.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RuntimeOptions {
    /// The most bytes of pooled workspace. By default, 1 GiB or a sixteenth of the device, whichever is less.
    pub workspace_limit: Option<usize>,
    /// A directory in which to keep compiled programs.
    pub binary_cache: Option<PathBuf>,
}

/// One device of one context, with its programs and its pool of workspace. Clones share them.
#[derive(Clone, Debug)]
pub struct Runtime(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    compiler: Compiler,
    pool: Pool,
    matrix_units_failure: Option<String>,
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
        let device = device.into();
        let mut compiler = Compiler {
            context: Context::retain(context.into())?,
            device,
            profile: device.profile()?,
            programs: quick_cache::sync::Cache::new(PROGRAMS_IN_MEMORY),
            binaries: options
                .binary_cache
                .clone()
                .map(|directory| Binaries { directory, limit_bytes: BINARY_CACHE_BYTES }),
            compiled: AtomicUsize::new(0),
        };
        let units = probe::matrix_units(&compiler);
        compiler.profile.nvidia_units = units.as_ref().ok().copied();
        let pool = Pool::new(options.workspace_limit.unwrap_or((compiler.profile.global_bytes / 16).min(1 << 30)));
        Ok(Self(Arc::new(Shared { compiler, pool, matrix_units_failure: units.err() })))
    }

    /// The context.
    pub fn context(&self) -> ContextRef<'_> {
        (&self.0.compiler.context).into()
    }

    /// The device.
    pub fn device(&self) -> Device {
        self.0.compiler.device
    }

    /// What is known of the device, its matrix units included.
    pub fn profile(&self) -> &DeviceProfile {
        &self.0.compiler.profile
    }

    /// Why the tensor family is not offered, if it is not.
    pub fn matrix_units_failure(&self) -> Option<&str> {
        self.0.matrix_units_failure.as_deref()
    }

    /// Builds a program, unless it is in memory or on disk.
    ///
    /// # Errors
    /// If it does not compile.
    pub fn build(&self, program: &codegen::Program) -> Result<Arc<Program>, Error> {
        self.0.compiler.build(program)
    }

    /// Whether [`build`](Self::build) would not have to compile.
    pub fn is_built(&self, program: &codegen::Program) -> bool {
        let compiler = &self.0.compiler;
        let key = compiler.key(program);
        compiler.programs.contains_key(&key)
            || compiler.binaries.as_ref().is_some_and(|binaries| binaries.contains(&key))
    }

    /// How many programs have been compiled from source.
    pub fn programs_compiled(&self) -> usize {
        self.0.compiler.compiled.load(Ordering::Relaxed)
    }

    /// The directory of compiled programs.
    pub fn binary_cache(&self) -> Option<&std::path::Path> {
        self.0.compiler.binaries.as_ref().map(|binaries| binaries.directory.as_path())
    }

    /// Makes a bundle ready to run.
    ///
    /// # Errors
    /// If its program does not compile.
    pub fn load(&self, bundle: Bundle) -> Result<Executable, Error> {
        Executable::new(self.clone(), bundle)
    }

    /// Checks operands against a problem, as every call does, without needing its kernels.
    ///
    /// # Errors
    /// If a buffer is too short, or C overlaps something.
    pub fn check<T: Scalar>(&self, geometry: &Geometry, operands: &Operands<'_, T>) -> Result<(), Error> {
        check(geometry, 0, operands, self.context().raw())
    }

    /// Checks that buffers of these sizes fit the device, each and together.
    ///
    /// # Errors
    /// If they do not.
    pub fn check_room(&self, bytes: &[usize]) -> Result<(), Error> {
        let (profile, total) = (self.profile(), bytes.iter().copied().fold(0, usize::saturating_add));
        let demands =
            bytes.iter().map(|&needed| (needed, profile.largest_buffer_bytes)).chain([(total, profile.global_bytes)]);
        demands.into_iter().try_for_each(
            |(needed, limit)| if needed > limit { Err(Error::TooLarge { needed, limit }) } else { Ok(()) },
        )
    }

    /// The most workspace that one call can have from the pool.
    pub fn workspace_limit(&self) -> usize {
        self.0.pool.largest_loan()
    }

    /// The bytes that the pool holds now.
    pub fn workspace_bytes(&self) -> usize {
        self.0.pool.bytes()
    }

    /// Waits for the calls that use the pool, and frees all of it.
    ///
    /// # Errors
    /// If one of those calls failed.
    pub fn release_workspace(&self) -> Result<(), Error> {
        self.0.pool.drain()
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }
}

/// Builds each program once.
#[derive(Debug)]
pub(crate) struct Compiler {
    pub context: Context,
    pub device: Device,
    pub profile: DeviceProfile,
    programs: quick_cache::sync::Cache<Hash, Arc<Program>>,
    binaries: Option<Binaries>,
    compiled: AtomicUsize,
}

impl Compiler {
    fn key(&self, program: &codegen::Program) -> Hash {
        let profile = &self.profile;
        let texts = [&profile.name, &profile.vendor, &profile.driver, &program.options, &program.source];
        let mut hasher = blake3::Hasher::new();
        for text in texts.into_iter().chain(program.rewrites.iter().flatten()) {
            hasher.update(text.as_bytes()).update(&[0]);
        }
        hasher.finalize()
    }

    pub fn build(&self, program: &codegen::Program) -> Result<Arc<Program>, Error> {
        let key = self.key(program);
        self.programs.get_or_insert_with(&key, || {
            let kept = self.binaries.as_ref().and_then(|binaries| binaries.load(&key));
            let loaded = kept.and_then(|binary| {
                Program::from_binary((&self.context).into(), self.device, &binary, &program.options).ok()
            });
            loaded.map_or_else(|| self.compile(&key, program), Ok).map(Arc::new)
        })
    }

    fn compile(&self, key: &Hash, program: &codegen::Program) -> Result<Program, Error> {
        self.compiled.fetch_add(1, Ordering::Relaxed);
        let context = (&self.context).into();
        let mut built = Program::from_source(context, self.device, &program.source, &program.options)?;
        if !program.rewrites.is_empty() {
            let rewritten = program.rewrite(&String::from_utf8_lossy(&built.binary()?));
            built = Program::from_binary(context, self.device, rewritten.as_bytes(), &program.options)?;
        }
        if let Some(binaries) = &self.binaries {
            binaries.store(key, || built.binary().map_err(std::io::Error::other));
        }
        Ok(built)
    }
}
