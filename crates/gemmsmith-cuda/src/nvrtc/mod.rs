//! NVIDIA's run-time compiler. It needs no driver and no GPU.

mod search;

use std::{
    ffi::{CString, c_char},
    path::Path,
    ptr::null,
    sync::OnceLock,
};

use gemmsmith_codegen::Program;
use gemmsmith_runtime::Error;

use crate::api::{Handle, functions};

/// The statuses `NVRTC_ERROR_INVALID_OPTION` and `NVRTC_ERROR_COMPILATION`.
const PROGRAM_FAULTS: [i32; 2] = [5, 6];
const COMPILER_STACK_BYTES: usize = 16 << 20;

functions!(Api {
    nvrtcVersion(*mut i32, *mut i32);
    nvrtcGetNumSupportedArchs(*mut i32);
    nvrtcGetSupportedArchs(*mut u32);
    nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, i32, *const Handle, *const Handle);
    nvrtcDestroyProgram(*mut Handle);
    nvrtcCompileProgram(Handle, i32, *const *const c_char);
    nvrtcGetProgramLogSize(Handle, *mut usize);
    nvrtcGetProgramLog(Handle, *mut u8);
    nvrtcGetCUBINSize(Handle, *mut usize);
    nvrtcGetCUBIN(Handle, *mut u8);
});

/// Calls NVRTC. Unsafe, as the function is.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        match ($api.$name)($($argument),*) {
            0 => Ok(()),
            status => Err(Error::cuda(stringify!($name), format!("status {status}"))),
        }
    };
}

/// A loaded NVRTC.
#[derive(Debug)]
pub struct Nvrtc {
    api: Api,
    version: [i32; 2],
    architectures: Vec<u32>,
}

impl Nvrtc {
    /// The process's NVRTC, which is found once. A driver cannot run what one of a later major version compiles.
    ///
    /// # Errors
    /// If there is none.
    pub fn for_driver(major: i32) -> Result<&'static Self, Error> {
        static FOUND: OnceLock<Result<Nvrtc, Error>> = OnceLock::new();
        let find = || match std::env::var_os("GEMMSMITH_NVRTC").filter(|path| !path.is_empty()) {
            Some(path) => Self::load(path.as_ref()),
            None => search::candidates(major).find_map(|path| Self::load(&path).ok()).ok_or_else(|| {
                let package = if major == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
                Error::no_compiler(format!("none was found: run `pip install {package}`, or set GEMMSMITH_NVRTC"))
            }),
        };
        FOUND.get_or_init(find).as_ref().map_err(Error::clone)
    }

    fn load(path: &Path) -> Result<Self, Error> {
        let refuse = |fault: &str| Error::no_compiler(format!("{} {fault}", path.display()));
        // SAFETY: NVRTC's initialisers have no preconditions.
        let open = |path: &Path| unsafe { libloading::Library::new(path) }.map(|library| &*Box::leak(library.into()));
        let library = open(path).map_err(|_| refuse("cannot be opened"))?;
        let [mut major, mut minor, mut count] = [0; 3];
        let mut architectures = Vec::new();
        // SAFETY: the types are those of `nvrtc.h`, and the list has the length that it was asked for.
        let api = unsafe {
            let api = Api::of(library).map_err(|name| refuse(&format!("has no {name}")))?;
            call!(api, nvrtcVersion(&raw mut major, &raw mut minor))?;
            call!(api, nvrtcGetNumSupportedArchs(&raw mut count))?;
            architectures.resize(count as usize, 0);
            call!(api, nvrtcGetSupportedArchs(architectures.as_mut_ptr()))?;
            api
        };
        // NVRTC opens this by its name alone, which finds one beside it only if that is open already.
        open(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"))).ok();
        tracing::info!(path = %path.display(), "using NVRTC {major}.{minor}");
        Ok(Self { api, version: [major, minor], architectures })
    }

    /// Checks that it knows an architecture.
    ///
    /// # Errors
    /// If this version does not compile for a compute capability.
    pub fn check_architecture(&self, capability: u32) -> Result<(), Error> {
        let [major, minor] = self.version;
        let refusal = || Error::no_compiler(format!("version {major}.{minor} does not compile for sm_{capability}"));
        self.architectures.contains(&capability).then_some(()).ok_or_else(refusal)
    }

    /// Whether it can assemble the kernels that write tensor maps. Earlier versions take a map's stride in other units.
    pub fn has_tensor_maps(&self) -> bool {
        self.version >= [12, 6]
    }

    /// Compiles and assembles a program for the architecture that its options name.
    ///
    /// # Errors
    /// If it does not compile.
    pub fn compile(&self, program: &Program) -> Result<Vec<u8>, Error> {
        // The calling thread may be another program's, with a stack far too small for a compiler.
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || self.compile_here(program));
            let outcome = thread.map_err(|error| Error::cuda("starting NVRTC", error))?.join();
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn compile_here(&self, program: &Program) -> Result<Vec<u8>, Error> {
        let text = |text: &str| CString::new(text).map_err(|error| Error::Build(error.to_string()));
        let source = text(&program.source)?;
        let options = program.options.split_whitespace().chain(["-w"]).map(text).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let api = &self.api;
        let mut raw = Handle::default();
        // SAFETY: the strings outlive the program, which is destroyed last.
        unsafe {
            call!(api, nvrtcCreateProgram(&raw mut raw, source.as_ptr(), c"kernels.cu".as_ptr(), 0, null(), null()))?;
            let result = match (api.nvrtcCompileProgram)(raw, pointers.len() as i32, pointers.as_ptr()) {
                0 => self.cubin(raw),
                status => self.log(raw).and_then(|log| {
                    let is_program_s = PROGRAM_FAULTS.contains(&status);
                    Err(if is_program_s { Error::Build(log) } else { Error::cuda("nvrtcCompileProgram", log) })
                }),
            };
            call!(api, nvrtcDestroyProgram(&raw mut raw)).and(result)
        }
    }

    /// # Safety
    /// The program must be alive.
    unsafe fn cubin(&self, program: Handle) -> Result<Vec<u8>, Error> {
        let mut length = 0;
        // SAFETY: the caller vouches for the program, and the bytes have the length that it asks for.
        unsafe {
            call!(self.api, nvrtcGetCUBINSize(program, &raw mut length))?;
            let mut bytes = vec![0; length];
            call!(self.api, nvrtcGetCUBIN(program, bytes.as_mut_ptr())).map(|()| bytes)
        }
    }

    /// # Safety
    /// The program must be alive.
    unsafe fn log(&self, program: Handle) -> Result<String, Error> {
        let mut length = 0;
        // SAFETY: as for `cubin`.
        unsafe {
            call!(self.api, nvrtcGetProgramLogSize(program, &raw mut length))?;
            let mut bytes = vec![0; length];
            call!(self.api, nvrtcGetProgramLog(program, bytes.as_mut_ptr()))?;
            Ok(String::from_utf8_lossy(&bytes).trim_end_matches(['\0', '\n']).into())
        }
    }
}
