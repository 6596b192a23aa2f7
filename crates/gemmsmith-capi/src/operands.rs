use std::ffi::c_void;

use facade::{
    Complex, Geometry,
    geometry::Slot,
    runtime::{
        arguments::{Arguments, BoundBuffer, ListedProduct},
        driver::{Memory, RawHandle},
    },
};

use crate::{reading::array, status::Failure};

pub(crate) type cl_context = *mut c_void;
pub(crate) type cl_device_id = *mut c_void;
pub(crate) type cl_command_queue = *mut c_void;
pub(crate) type cl_mem = *mut c_void;
pub(crate) type cl_event = *mut c_void;

/// One product of a listed batch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_list_entry {
    /// Its alpha.
    pub alpha: f64,
    /// Its beta.
    pub beta: f64,
    /// Its offsets in A, B and C, which add to those of the operands.
    pub offsets: [usize; 3],
}

/// What one call computes on. Offsets count elements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_operands {
    /// `sizeof(gemmsmith_operands)`.
    pub size: usize,
    /// The factor of op(A) * op(B). If it is 0, A and B are not read.
    pub alpha: f64,
    /// The factor of C. If it is 0, C is not read.
    pub beta: f64,
    /// A, B and C.
    pub buffers: [cl_mem; 3],
    /// Where they start.
    pub offsets: [usize; 3],
    /// Memory to use in place of the engine's pool, or null.
    pub workspace: cl_mem,
    /// Where that starts.
    pub workspace_offset: usize,
    /// For `GEMMSMITH_LISTED`, one entry for each product; `alpha` and `beta` above are then ignored.
    pub list: *const gemmsmith_list_entry,
    /// The events to start after.
    pub waits: *const cl_event,
    /// How many there are.
    pub wait_count: usize,
    /// The imaginary parts of alpha and beta, for complex types.
    pub imaginary: [f64; 2],
    /// Null, or those of each entry of `list`: two values for each.
    pub list_imaginary: *const f64,
    /// D, if the output is separate. It may be C itself; and if beta is 0, C may be null. A list gives it C's offsets.
    pub output: cl_mem,
    /// Where that starts.
    pub output_offset: usize,
    /// The bias, if the problem has one. It has C's type, and a batch shares it.
    pub bias: cl_mem,
    /// Where that starts.
    pub bias_offset: usize,
    /// The `float` scales of A and of B, for each that is scaled fp8. Those of a batch's matrices follow each other.
    pub scales: [cl_mem; 2],
    /// Where they start.
    pub scale_offsets: [usize; 2],
    /// Alpha and beta, if the problem has `device_factors`. They have the type of the sums, and replace the values above.
    pub factors: [cl_mem; 2],
    /// Where they lie.
    pub factor_offsets: [usize; 2],
}

/// The entries of a listed batch; `None` for any other problem.
///
/// # Safety
/// The pointers must be null, or to as many values as the problem says.
pub(crate) unsafe fn listed(
    geometry: &Geometry,
    list: *const gemmsmith_list_entry,
    imaginary: *const f64,
) -> Result<Option<Vec<ListedProduct>>, Failure> {
    if !geometry.is_listed() {
        return Ok(None);
    }
    let count = geometry.batch();
    let has_imaginary = !imaginary.is_null() && geometry.element().is_complex();
    // SAFETY: the caller vouches for both.
    let (entries, imaginary) = unsafe {
        (
            array(list, count, "list")?,
            array(imaginary.cast::<[f64; 2]>(), if has_imaginary { count } else { 0 }, "list_imaginary")?,
        )
    };
    let entry = |(index, entry): (usize, &gemmsmith_list_entry)| {
        let [alpha, beta] =
            factors(geometry, [entry.alpha, entry.beta], imaginary.get(index).copied().unwrap_or_default());
        ListedProduct { alpha, beta, offsets: entry.offsets }
    };
    Ok(Some(entries.iter().enumerate().map(entry).collect()))
}

/// α and β, as the kernels will see them. Those of integers are not rounded, so that a fraction is refused.
pub(crate) fn factors(geometry: &Geometry, real: [f64; 2], imaginary: [f64; 2]) -> [Complex<f64>; 2] {
    let sums = geometry.signature().accumulator();
    whole_factors(real, imaginary).map(|factor| if sums.is_integer() { factor.re.into() } else { sums.round(factor) })
}

pub(crate) fn whole_factors(real: [f64; 2], imaginary: [f64; 2]) -> [Complex<f64>; 2] {
    [0, 1].map(|index| Complex::new(real[index], imaginary[index]))
}

/// What a slot holds. A buffer that the problem has no use for is passed on, to be refused with its name.
pub(crate) fn in_slot(geometry: &Geometry, slot: Slot, (memory, offset): (Memory, usize)) -> Option<BoundBuffer> {
    let element = geometry.element_of(slot).or((!memory.raw.0.is_null()).then(|| geometry.element()))?;
    Some(BoundBuffer { memory, offset, element })
}

impl gemmsmith_operands {
    /// A slot's buffer, and its first element there.
    pub(crate) fn start_of(&self, slot: Slot) -> (Memory, usize) {
        let (buffer, offset) = match slot {
            Slot::A | Slot::B | Slot::C => (self.buffers[slot as usize], self.offsets[slot as usize]),
            Slot::D => (self.output, self.output_offset),
            Slot::Bias => (self.bias, self.bias_offset),
            Slot::ScalesA => (self.scales[0], self.scale_offsets[0]),
            Slot::ScalesB => (self.scales[1], self.scale_offsets[1]),
            Slot::Alpha => (self.factors[0], self.factor_offsets[0]),
            Slot::Beta => (self.factors[1], self.factor_offsets[1]),
        };
        (Memory::of_handle(RawHandle(buffer)), offset)
    }

    /// # Safety
    /// The array must be as long as `wait_count` says.
    pub(crate) unsafe fn waits(&self) -> Result<&[RawHandle], Failure> {
        // SAFETY: the caller vouches for the array, and a `RawHandle` is a `cl_event`.
        unsafe { array(self.waits.cast(), self.wait_count, "waits") }
    }

    /// Runs `call` on these operands of a product.
    ///
    /// # Safety
    /// The arrays must be as long as the problem and `wait_count` say.
    pub(crate) unsafe fn with_arguments<R>(
        &self,
        geometry: &Geometry,
        wants_event: bool,
        call: impl FnOnce(&Arguments<'_>) -> Result<R, facade::Error>,
    ) -> Result<R, Failure> {
        // SAFETY: the caller vouches for the arrays.
        let list = unsafe { listed(geometry, self.list, self.list_imaginary) }?;
        // SAFETY: as above.
        let waits = unsafe { self.waits() }?;
        let slots = Slot::ALL.map(|slot| in_slot(geometry, slot, self.start_of(slot)));
        let [alpha, beta] = factors(geometry, [self.alpha, self.beta], self.imaginary);
        let memory = Memory::of_handle(RawHandle(self.workspace));
        let workspace = BoundBuffer { memory, offset: self.workspace_offset, element: geometry.element() };
        let workspace = (!self.workspace.is_null()).then_some(workspace);
        let has_pointers = geometry.has_pointers();
        Ok(call(&Arguments {
            alpha,
            beta,
            slots,
            workspace,
            waits,
            wants_event,
            list: list.as_deref(),
            has_pointers,
            exclusion_key: None,
        })?)
    }
}
