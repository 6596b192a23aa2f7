use std::{ffi::c_void, ptr::null_mut};

use gemmsmith_geometry::{Accuracy, Element};
use gemmsmith_runtime::{Buffer, Device, Queue, timing::Contender};

use crate::{
    Error, Job, Library, Run,
    library::{Call, Shared, bind},
};

type Handle = *mut c_void;
const DEFAULT_ALGORITHM: i32 = -1;
const TRANSFER_BYTES: usize = 16 << 20;

/// cuBLAS and the CUDA driver, on the thread that loaded them. Its context lives until the process ends.
pub(crate) struct Cublas {
    driver: Shared,
    blas: Shared,
    handle: Handle,
}

/// A copy of a buffer in CUDA's memory.
struct Copy {
    driver: Shared,
    address: u64,
}

struct Prepared<'a> {
    call: Call<'a>,
    copies: [Copy; 3],
}

impl Cublas {
    pub fn load(wanted: Device) -> Result<Self, Error> {
        // Names repeat on a machine with several GPUs, and CUDA orders them in its own way.
        let (wanted_uuid, name) = (wanted.uuid().ok(), wanted.name()?);
        let driver = Shared::open(&["libcuda.so.1", "nvcuda.dll"])?;
        let blas = Shared::open(&[
            "libcublas.so.13",
            "libcublas.so.12",
            "libcublas.so.11",
            "libcublas.so",
            "cublas64_13.dll",
            "cublas64_12.dll",
        ])?;
        let (mut uuid, mut context, mut handle) = ([0u8; 16], null_mut::<c_void>(), null_mut::<c_void>());
        let (uuid_place, context_place, handle_place) = (&raw mut uuid, &raw mut context, &raw mut handle);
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
        Ok(Self { driver, blas, handle })
    }

    fn copy(&self, buffer: &Buffer<u8>, queue: &Queue) -> Result<Copy, Error> {
        let (mut address, length) = (0u64, buffer.len());
        let place = &raw mut address;
        // SAFETY: the types are those of `cuda.h`, and the place outlives the call.
        unsafe { bind!(self.driver, "cuMemAlloc_v2", (place => *mut u64, length => usize))?() }?;
        let (copy, mut piece) = (Copy { driver: self.driver, address }, vec![0; TRANSFER_BYTES.min(length)]);
        for start in (0..length).step_by(TRANSFER_BYTES) {
            let piece = &mut piece[..TRANSFER_BYTES.min(length - start)];
            buffer.read(queue, start, piece)?;
            let (from, bytes) = (piece.as_ptr(), piece.len());
            // SAFETY: the piece is alive, and ends within the allocation.
            unsafe {
                bind!(self.driver, "cuMemcpyHtoD_v2", (address + start as u64 => u64, from => *const u8, bytes => usize))?(
                )
            }?;
        }
        Ok(copy)
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        let address = self.address;
        // SAFETY: the address came from `cuMemAlloc`, and nothing uses it after this. A failure leaves nothing to do.
        unsafe { bind!(self.driver, "cuMemFree_v2", (address => u64)).and_then(|free| free()) }.ok();
    }
}

impl Library for Cublas {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let (geometry, matrices @ [a, b, c]) = job.arguments()?;
        let copies =
            [self.copy(a.buffer, job.queue)?, self.copy(b.buffer, job.queue)?, self.copy(c.buffer, job.queue)?];
        let [left, right, out] =
            [0, 1, 2].map(|index| copies[index].address + (matrices[index].offset * geometry.element().bytes()) as u64);
        // The numbers of `cudaDataType` and `cublasComputeType_t`.
        let (data, compute) = match geometry.element() {
            Element::F32 if job.accuracy == Accuracy::Tf32 => (0, 77),
            Element::F32 => (0, 68),
            Element::F64 => (1, 70),
            Element::F16 => (2, 68),
            _ => (14, 68),
        };
        let [alpha, beta] =
            [job.alpha, job.beta].map(|factor| if data == 1 { factor } else { bytemuck::cast([factor as f32; 2]) });
        let (handle, m, n, k, batch) = (self.handle, geometry.m(), geometry.n(), geometry.k(), geometry.batch());
        // SAFETY: the types are those of `cublas_api.h`. The copies outlive the call, and hold the matrices.
        let call: Call<'a> = unsafe {
            if batch == 1 && compute == 68 && data == 0 {
                Box::new(bind!(self.blas, "cublasSgemm_v2", (
                    handle => Handle, a.transposed => i32, b.transposed => i32, m => i32, n => i32, k => i32, &raw const alpha => *const f64,
                    left => u64, a.leading => i32, right => u64, b.leading => i32, &raw const beta => *const f64, out => u64, c.leading => i32,
                ))?)
            } else if batch == 1 {
                Box::new(bind!(self.blas, "cublasGemmEx", (
                    handle => Handle, a.transposed => i32, b.transposed => i32, m => i32, n => i32, k => i32, &raw const alpha => *const f64,
                    left => u64, data => i32, a.leading => i32, right => u64, data => i32, b.leading => i32, &raw const beta => *const f64,
                    out => u64, data => i32, c.leading => i32, compute => i32, DEFAULT_ALGORITHM => i32,
                ))?)
            } else {
                Box::new(bind!(self.blas, "cublasGemmStridedBatchedEx", (
                    handle => Handle, a.transposed => i32, b.transposed => i32, m => i32, n => i32, k => i32, &raw const alpha => *const f64,
                    left => u64, data => i32, a.leading => i32, a.stride => i64, right => u64, data => i32, b.leading => i32, b.stride => i64,
                    &raw const beta => *const f64, out => u64, data => i32, c.leading => i32, c.stride => i64, batch => i32,
                    compute => i32, DEFAULT_ALGORITHM => i32,
                ))?)
            }
        };
        Ok(Box::new(Prepared { call, copies }))
    }
}

impl Contender for Prepared<'_> {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        (self.call)()
    }

    fn finish(&mut self) -> Result<(), Error> {
        // SAFETY: it takes no arguments.
        unsafe { bind!(self.copies[2].driver, "cuCtxSynchronize", ())?() }
    }
}

impl Run for Prepared<'_> {
    fn read_c(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let (to, length, from) =
            (bytes.as_mut_ptr(), bytes.len(), self.copies[2].address.saturating_add(offset as u64));
        // SAFETY: `bytes` has room, and the driver refuses a source outside its allocations.
        unsafe { bind!(self.copies[2].driver, "cuMemcpyDtoH_v2", (to => *mut u8, from => u64, length => usize))?() }
    }
}
