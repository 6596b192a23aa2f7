use gemmsmith_geometry::{Element, Operand};
use opencl3::error_codes as codes;

const LOADING_NVRTC: &str = "loading NVRTC";

/// Why a device could not be opened, or a call could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver refused a call.
    #[error("{call} failed: {}", explain(*code))]
    #[non_exhaustive]
    OpenCl {
        /// The OpenCL function.
        call: &'static str,
        /// Its status.
        code: i32,
    },
    /// CUDA's driver, or its compiler, refused a call.
    #[error("{call} failed: {reason}")]
    #[non_exhaustive]
    Cuda {
        /// The function.
        call: &'static str,
        /// What its status means.
        reason: String,
    },
    /// No driver offers a device.
    #[error("no OpenCL device was found: install your GPU's driver, or PoCL (pocl-opencl-icd) to use the CPU")]
    NoDevice,
    /// Drivers are installed, but none of them offers a device.
    #[error("no OpenCL device was found, though these drivers are installed: {}{}", drivers.join(", "), advice_for(drivers))]
    #[non_exhaustive]
    DriversWithoutDevices {
        /// The names of their platforms.
        drivers: Vec<String>,
    },
    /// No device, or more than one kind of device, matches a description.
    #[error("{wanted:?} does not name one device; the devices are {}", known.join(", "))]
    #[non_exhaustive]
    UnknownDevice {
        /// The description.
        wanted: String,
        /// The devices that there are.
        known: Vec<String>,
    },
    /// A program did not compile.
    #[error("a kernel did not build:\n{0}")]
    Build(String),
    /// A buffer does not hold its matrix.
    #[error("{name} needs a buffer of {needed} elements, offset included, but its buffer has {available}")]
    #[non_exhaustive]
    BufferTooShort {
        /// The matrix.
        operand: Operand,
        /// What its routine calls it.
        name: &'static str,
        /// Elements needed.
        needed: usize,
        /// Elements in the buffer.
        available: usize,
    },
    /// The caller's workspace is too short.
    #[error("the workspace needs {needed} bytes after its offset, but has {available}")]
    #[non_exhaustive]
    WorkspaceTooShort {
        /// Bytes needed.
        needed: usize,
        /// Bytes there.
        available: usize,
    },
    /// The pool cannot lend a block.
    #[error("no workspace of {bytes} bytes is available: {reason}")]
    #[non_exhaustive]
    NoWorkspace {
        /// Bytes wanted.
        bytes: usize,
        /// Why not.
        reason: String,
    },
    /// Buffers would be larger than the device allows.
    #[error("this needs {needed} bytes of device memory, but the device allows {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Bytes needed.
        needed: usize,
        /// The device's limit.
        limit: usize,
    },
    /// The process cannot have the memory that the work needs on the host.
    #[error("this needs about {needed} bytes of the host's memory, and the process cannot have that many")]
    #[non_exhaustive]
    NoHostMemory {
        /// Bytes needed.
        needed: usize,
    },
    /// Something that is written shares memory with something else in the call.
    #[error("{written} overlaps {other}")]
    #[non_exhaustive]
    Overlap {
        /// What is written.
        written: &'static str,
        /// What it meets.
        other: &'static str,
    },
    /// The buffers are not of the problem's type.
    #[error("the problem is of {expected}, but the buffers hold {given}")]
    #[non_exhaustive]
    WrongElement {
        /// The problem's type.
        expected: Element,
        /// The buffers' type.
        given: Element,
    },
    /// An argument does not go with the rest of the call.
    #[error("{0}")]
    Argument(String),
    /// A launch failed after an earlier one had begun to write C, which is now undefined.
    #[error("C is partly written: {0}")]
    Interrupted(Box<Error>),
}

impl Error {
    /// A failure of one of CUDA's functions.
    pub fn cuda(call: &'static str, reason: impl ToString) -> Self {
        Self::Cuda { call, reason: reason.to_string() }
    }

    /// A refusal to lend workspace.
    pub fn no_workspace(bytes: usize, reason: impl ToString) -> Self {
        Self::NoWorkspace { bytes, reason: reason.to_string() }
    }

    /// A description that names none of the known devices.
    pub fn unknown_device(wanted: &str, known: Vec<String>) -> Self {
        Self::UnknownDevice { wanted: wanted.into(), known }
    }

    /// Whether the device or the host lacks the memory for it.
    pub fn is_want_of_memory(&self) -> bool {
        match self {
            Self::TooLarge { .. } | Self::NoHostMemory { .. } | Self::NoWorkspace { .. } => true,
            Self::OpenCl { code, .. } => {
                [codes::CL_OUT_OF_HOST_MEMORY, codes::CL_MEM_OBJECT_ALLOCATION_FAILURE].contains(code)
            }
            Self::Cuda { reason, .. } => reason.contains("out of memory"),
            _ => false,
        }
    }

    /// A failure to find CUDA's compiler, or to use the one that was found.
    pub fn no_compiler(reason: impl ToString) -> Self {
        Self::cuda(LOADING_NVRTC, reason)
    }

    /// Whether it is such a failure, which every other program would meet too.
    pub fn is_want_of_compiler(&self) -> bool {
        matches!(self, Self::Cuda { call: LOADING_NVRTC, .. })
    }

    /// Whether the kernels were at fault and C is untouched, so that other kernels may be tried.
    pub fn is_kernel_fault(&self) -> bool {
        const TOO_DEMANDING: [i32; 3] =
            [codes::CL_OUT_OF_RESOURCES, codes::CL_INVALID_WORK_GROUP_SIZE, codes::CL_INVALID_WORK_ITEM_SIZE];
        matches!(self, Self::Build(_))
            || matches!(self, Self::OpenCl { call: "clEnqueueNDRangeKernel", code } if TOO_DEMANDING.contains(code))
    }
}

fn advice_for(drivers: &[String]) -> &'static str {
    if drivers.iter().any(|name| name == "Portable Computing Language") {
        "; PoCL offers none if it cannot write its cache, so set POCL_CACHE_DIR to a folder that it can write"
    } else {
        ""
    }
}

fn explain(code: i32) -> String {
    match code {
        -2000 => "no OpenCL library was found: install an ICD loader (ocl-icd-libopencl1) and a driver".into(),
        -2001 => "the OpenCL library lacks this function: install a loader for OpenCL 1.2 or later".into(),
        _ => format!("{} ({code})", cl3::error_codes::error_text(code)),
    }
}
