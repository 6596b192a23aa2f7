mod classic;
mod cublaslt;
mod memory;
mod operands;
mod routines;

use std::ptr::null_mut;

use gemmsmith_geometry::{Epilogue, Slot};
use gemmsmith_runtime::timing::Contender;

use self::{memory::Allocation, operands::Operands};
use crate::{
    Error, Job, Library, Problem, Run,
    library::{Call, Handle, Shared, bind},
};

/// cuBLAS and the CUDA driver, on the thread that loaded them. Its context lives until the process ends.
pub(crate) struct Cublas {
    driver: Shared,
    blas: Shared,
    handle: Handle,
    /// Without one of its own, cuBLAS would put allocations into a graph that captures it.
    workspace: Allocation,
}

/// What NVIDIA recommends for Hopper.
const WORKSPACE_BYTES: usize = 32 << 20;

struct Prepared {
    driver: Shared,
    /// These take turns.
    calls: Vec<Call<'static>>,
    turn: usize,
    /// By slot, and then any more copies of an input.
    copies: Vec<Allocation>,
    output: Slot,
}

impl Cublas {
    /// Names repeat on a machine with several GPUs, and CUDA orders them in its own way, so the UUID decides.
    pub fn load(name: &str, wanted_uuid: Option<[u8; 16]>) -> Result<Self, Error> {
        let driver = Shared::open(&["libcuda.so.1", "nvcuda.dll"])?;
        let blas = Shared::open(&[
            "libcublas.so.13",
            "libcublas.so.12",
            "libcublas.so.11",
            "libcublas.so",
            "cublas64_13.dll",
            "cublas64_12.dll",
        ])?;
        let mut uuid = [0u8; 16];
        let mut context = null_mut();
        let mut handle = null_mut();
        let uuid_place = &raw mut uuid;
        let context_place = &raw mut context;
        let handle_place = &raw mut handle;
        // SAFETY: the types are those of `cuda.h` and `cublas_api.h`, and each place outlives the call that fills it.
        unsafe {
            bind!(driver, "cuInit", (0 => u32))?()?;
            let mut uuids = (0..).map_while(|device: i32| {
                bind!(driver, "cuDeviceGetUuid", (uuid_place => *mut [u8; 16], device => i32)).ok()?().ok()?;
                Some(*uuid_place)
            });
            let device = uuids.position(|uuid| Some(uuid) == wanted_uuid);
            let device =
                device.ok_or_else(|| Error::Unavailable(format!("{name} is not a device that CUDA can see")))?;
            bind!(driver, "cuDevicePrimaryCtxRetain", (context_place => *mut Handle, device => i32))?()?;
            bind!(driver, "cuCtxSetCurrent", (*context_place => Handle))?()?;
            bind!(blas, "cublasCreate_v2", (handle_place => *mut Handle))?()?;
        }
        Ok(Self { driver, blas, handle, workspace: Allocation::new(driver, WORKSPACE_BYTES)? })
    }

    /// # Safety
    /// The operands' memory must outlive the call.
    unsafe fn bind(&self, operands: Operands, stream: Handle) -> Result<Call<'static>, Error> {
        let signature = operands.geometry.signature();
        let is_classic = signature.epilogue == Epilogue::default() && signature.elements()[0].bytes() > 1;
        // SAFETY: the handle lives until the process ends, and the caller vouches for the memory.
        unsafe {
            match (signature.triangle, is_classic) {
                (None, true) => classic::bind_gemm(self.blas, self.handle, operands),
                (None, false) => cublaslt::bind_matmul(self.handle, operands, self.workspace.address, stream),
                (Some(triangle), true) => classic::bind_triangle(self.blas, self.handle, operands, triangle),
                (Some(_), false) => Err(Error::Unsupported("a triangle with an epilogue, or of 8 bits")),
            }
        }
    }
}

impl Library for Cublas {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let stream = job.buffers.cuda_stream();
        let handle = self.handle;
        let workspace = self.workspace.address;
        // SAFETY: the types are those of `cublas_api.h`, and the stream outlives the calls. A new stream resets the workspace.
        unsafe {
            bind!(self.blas, "cublasSetStream_v2", (handle => Handle, stream => Handle))?()?;
            bind!(self.blas, "cublasSetWorkspace_v2", (handle => Handle, workspace => u64, WORKSPACE_BYTES => usize))?(
            )?;
        }
        let (rotated, count) = job.rotation.unwrap_or((Slot::A, 1));
        let slots = Slot::ALL.into_iter().chain(std::iter::repeat_n(rotated, count - 1));
        let copies = slots.map(|slot| Allocation::copy_of(self.driver, job, slot)).collect::<Result<Vec<_>, _>>()?;
        let call_on = |copy: &Allocation| {
            let addresses = Slot::ALL.map(|slot| if slot == rotated { copy } else { &copies[slot as usize] }.address);
            // SAFETY: the handle lives until the process ends, and the copies as long as the call.
            unsafe {
                match &job.problem {
                    Problem::Product(geometry) => self.bind(Operands::new(job, geometry, addresses)?, stream),
                    Problem::Routine(problem) => {
                        routines::bind_routine(self.blas, self.handle, job, problem, addresses)
                    }
                }
            }
        };
        let turns = std::iter::once(&copies[rotated as usize]).chain(&copies[Slot::ALL.len()..]);
        let calls = turns.map(call_on).collect::<Result<_, _>>()?;
        Ok(Box::new(Prepared { driver: self.driver, calls, turn: 0, copies, output: job.output_slot() }))
    }
}

impl Contender for Prepared {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        self.turn = (self.turn + 1) % self.calls.len();
        self.calls[self.turn]()
    }

    fn finish(&mut self) -> Result<(), Error> {
        // SAFETY: it takes no arguments.
        unsafe { bind!(self.driver, "cuCtxSynchronize", ())?() }
    }
}

impl Run for Prepared {
    fn read_output(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.copies[self.output as usize].read(offset, bytes)
    }
}
