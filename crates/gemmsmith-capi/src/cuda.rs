//! The functions for CUDA.

use std::{ffi::c_void, ptr::null_mut};

use facade::{
    Engine, Geometry,
    cuda::{Cuda, StreamRef},
    engine::{Problem, back_end::AnyEngine},
    geometry::Slot,
    runtime::{
        arguments::{Arguments, BoundBuffer},
        driver::{Memory, RawHandle},
    },
};

use crate::{
    gemmsmith_engine, gemmsmith_list_entry, gemmsmith_options, gemmsmith_plan, gemmsmith_problem, gemmsmith_status,
    handles::{ENGINES, PLANS, for_cuda},
    operands::{factors, in_slot, listed},
    options::engine_options,
    reading::{deliver, read},
    status::{Failure, guarded},
};

/// In place of a GPU's number: the calling thread's current context, which must outlive the engine and its plans.
pub const GEMMSMITH_CURRENT_CONTEXT: i32 = -1;

/// What one call computes on, in CUDA's memory. Nothing can check that the matrices are as large as the problem says.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_cuda_operands {
    /// `sizeof(gemmsmith_cuda_operands)`.
    pub size: usize,
    /// The factor of op(A) * op(B). If it is 0, A and B are not read.
    pub alpha: f64,
    /// The factor of C. If it is 0, C is not read.
    pub beta: f64,
    /// The imaginary parts of alpha and beta, for complex types.
    pub imaginary: [f64; 2],
    /// A.
    pub a: *const c_void,
    /// B. TRMM and TRSM write it.
    pub b: *const c_void,
    /// C.
    pub c: *mut c_void,
    /// D, if the output is separate. It may be C itself; and if beta is 0, C may be null.
    pub output: *mut c_void,
    /// The bias, if the problem has one. It has C's type, and a batch shares it.
    pub bias: *const c_void,
    /// Memory to use in place of the engine's pool, or null.
    pub workspace: *mut c_void,
    /// Its size.
    pub workspace_bytes: usize,
    /// For `GEMMSMITH_LISTED`, one entry for each product, on the host; the factors above are then ignored.
    pub list: *const gemmsmith_list_entry,
    /// Null, or the imaginary parts of each entry's factors: two values for each.
    pub list_imaginary: *const f64,
    /// The scales of A and of B, for each that is scaled fp8. Those of a batch's matrices follow each other.
    pub scales: [*const f32; 2],
    /// Alpha and beta, if the problem has `device_factors`. They have the type of the sums, and replace the values above.
    pub factors: [*const c_void; 2],
}

impl gemmsmith_cuda_operands {
    /// A slot's memory, and its first element there.
    pub(crate) fn start_of(&self, slot: Slot) -> (Memory, usize) {
        let [a_scales, b_scales] = self.scales.map(|scales| scales.cast());
        let [alpha, beta] = self.factors;
        let addresses = [self.a, self.b, self.c, self.output, self.bias, a_scales, b_scales, alpha, beta];
        (Memory::unbounded(RawHandle(addresses[slot as usize].cast_mut())), 0)
    }

    /// Runs `call` on these operands of a product.
    ///
    /// # Safety
    /// The lists must be as long as the problem says.
    unsafe fn with_arguments<R>(
        &self,
        geometry: &Geometry,
        call: impl FnOnce(&Arguments<'_>) -> Result<R, facade::Error>,
    ) -> Result<(), Failure> {
        // SAFETY: the caller vouches for the lists.
        let list = unsafe { listed(geometry, self.list, self.list_imaginary) }?;
        let slots = Slot::ALL.map(|slot| in_slot(geometry, slot, self.start_of(slot)));
        let [alpha, beta] = factors(geometry, [self.alpha, self.beta], self.imaginary);
        let memory = Memory { raw: RawHandle(self.workspace), bytes: self.workspace_bytes };
        let workspace =
            (!self.workspace.is_null()).then(|| BoundBuffer { memory, offset: 0, element: geometry.element() });
        let has_pointers = geometry.has_pointers();
        call(&Arguments {
            alpha,
            beta,
            slots,
            workspace,
            list: list.as_deref(),
            has_pointers,
            ..Arguments::default()
        })?;
        Ok(())
    }
}

/// Creates an engine in the primary context of the GPU with this number, which CUDA's runtime uses too; or in
/// `GEMMSMITH_CURRENT_CONTEXT`. `options` may be null.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_cuda_engine_create(
    device: i32,
    options: *const gemmsmith_options,
    engine: *mut *mut gemmsmith_engine,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for the context and for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        deliver(engine, null_mut(), || {
            let options = engine_options(options)?;
            let cuda = match device {
                GEMMSMITH_CURRENT_CONTEXT => Cuda::current(),
                0.. => Cuda::primary(device as usize),
                _ => return Err(Failure::argument(format!("device cannot be {device}"))),
            };
            Ok(ENGINES.add(AnyEngine::Cuda(Engine::on_cuda(cuda.map_err(facade::Error::from)?, options)?)))
        })
    })
}

/// Enqueues a product on a `cudaStream_t` or a `CUstream`, choosing and compiling its kernels if it is new. The stream
/// may be null, for the default one, and may be under capture.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_cuda_gemm(
    engine: *const gemmsmith_engine,
    stream: *mut c_void,
    problem: *const gemmsmith_problem,
    operands: *const gemmsmith_cuda_operands,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        let engine = ENGINES.get(engine)?;
        let geometry = read(problem, "problem")?.geometry()?;
        let engine = for_cuda(&engine)?;
        let stream = StreamRef::from_raw(stream);
        read(operands, "operands")?.with_arguments(&geometry, |arguments| geometry.launch(engine, stream, arguments))
    })
}

/// Enqueues a plan's product. `stream` is as for `gemmsmith_cuda_gemm`.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_cuda_plan_enqueue(
    plan: *const gemmsmith_plan,
    stream: *mut c_void,
    operands: *const gemmsmith_cuda_operands,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        let plan = PLANS.get(plan)?;
        let operands = read(operands, "operands")?;
        let plan = for_cuda(&plan)?;
        let stream = StreamRef::from_raw(stream);
        operands.with_arguments(&plan.executable().derived().geometry, |arguments| plan.launch(stream, arguments))
    })
}
