//! The structures that callers fill. Each starts with its own size, and zero is every field's default, so that later
//! versions can add fields at the end.

use std::{
    ffi::{CStr, c_char, c_void},
    mem::MaybeUninit,
    slice,
};

use facade::{
    Accuracy, Element, EngineOptions, EventRef, Geometry, Layout, ListEntry, Location, Operand, Operands, Scalar, View,
};

use crate::status::Failure;

pub(crate) type cl_context = *mut c_void;
pub(crate) type cl_device_id = *mut c_void;
pub(crate) type cl_command_queue = *mut c_void;
pub(crate) type cl_mem = *mut c_void;
pub(crate) type cl_event = *mut c_void;

/// `float`.
pub const GEMMSMITH_F32: i32 = 0;
/// `double`.
pub const GEMMSMITH_F64: i32 = 1;
/// `cl_half`, summed in `float`.
pub const GEMMSMITH_F16: i32 = 2;
/// The upper half of a `float`, summed in `float`.
pub const GEMMSMITH_BF16: i32 = 3;

/// One product.
pub const GEMMSMITH_SINGLE: i32 = 0;
/// `batch` products, whose matrices are a stride apart.
pub const GEMMSMITH_STRIDED: i32 = 1;
/// `batch` products, whose offsets and factors each call lists.
pub const GEMMSMITH_LISTED: i32 = 2;

/// The fastest arithmetic that is as accurate as f32 FMA, to within a rounding.
pub const GEMMSMITH_STANDARD: i32 = 0;
/// f32 FMA only.
pub const GEMMSMITH_IEEE: i32 = 1;
/// f32 operands may be rounded to TF32.
pub const GEMMSMITH_TF32: i32 = 2;

/// How an engine chooses kernels, and what it may use.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_options {
    /// `sizeof(gemmsmith_options)`.
    pub size: usize,
    /// The tuning file; "none" for no tuning at all; null for `GEMMSMITH_CACHE`, or else the user's file.
    pub cache: *const c_char,
    /// The most bytes of pooled workspace, if `limit_workspace` is set.
    pub workspace_bytes: usize,
    /// Whether `workspace_bytes` replaces the default limit.
    pub limit_workspace: i32,
    /// `GEMMSMITH_STANDARD`, `GEMMSMITH_IEEE` or `GEMMSMITH_TF32`.
    pub accuracy: i32,
    /// Whether split-k may use atomics where there is no workspace. Results then vary from run to run.
    pub atomics: i32,
    /// Must be 0.
    pub reserved: i32,
}

/// C = alpha * op(A) * op(B) + beta * C, where C is m by n. Sizes and strides count elements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_problem {
    /// `sizeof(gemmsmith_problem)`.
    pub size: usize,
    /// The rows of C.
    pub m: usize,
    /// The columns of C.
    pub n: usize,
    /// The length of each sum.
    pub k: usize,
    /// The leading dimensions of A, B and C; 0 means tightly packed.
    pub leading: [usize; 3],
    /// The number of products, unless `batching` is `GEMMSMITH_SINGLE`.
    pub batch: usize,
    /// For `GEMMSMITH_STRIDED`, the distances between the matrices of A, B and C; 0 shares one A or B.
    pub strides: [usize; 3],
    /// `GEMMSMITH_F32`, `GEMMSMITH_F64`, `GEMMSMITH_F16` or `GEMMSMITH_BF16`.
    pub element: i32,
    /// Whether rows are contiguous, and not columns.
    pub row_major: i32,
    /// Whether A, B and C are stored transposed.
    pub transposed: [i32; 3],
    /// `GEMMSMITH_SINGLE`, `GEMMSMITH_STRIDED` or `GEMMSMITH_LISTED`.
    pub batching: i32,
}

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
}

pub(crate) fn not_null<T>(pointer: *const T, name: &str) -> Result<(), Failure> {
    if pointer.is_null() || !pointer.is_aligned() {
        Err(Failure::argument(format!("{name} is null, or misaligned")))
    } else {
        Ok(())
    }
}

/// Copies one of the structures above. That of an earlier header is shorter, and zeros stand for the rest. That of a
/// later one will do, if it sets nothing that we do not know.
///
/// # Safety
/// Unless it is null, the pointer must be to as many bytes as its first field says. Zeros must be a valid `T`.
pub(crate) unsafe fn read<T: Copy>(pointer: *const T, name: &str) -> Result<T, Failure> {
    const LARGEST: usize = 4096;
    not_null(pointer, name)?;
    // SAFETY: the caller vouches for the first field.
    let size = unsafe { pointer.cast::<usize>().read() };
    if !(size_of::<usize>()..=LARGEST).contains(&size) || !size.is_multiple_of(size_of::<i32>()) {
        return Err(Failure::argument(format!("the size field of {name} is {size}: set it to the structure's sizeof")));
    }
    // SAFETY: the caller vouches for `size` bytes.
    let (known, later) =
        unsafe { slice::from_raw_parts(pointer.cast::<u8>(), size) }.split_at(size.min(size_of::<T>()));
    if later.iter().any(|&byte| byte != 0) {
        return Err(Failure::argument(format!("{name} sets a field that this version of the library does not have")));
    }
    let mut whole = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` is no longer than a `T`, whose fields are numbers and pointers, and so take any bytes.
    unsafe {
        whole.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(whole.assume_init())
    }
}

/// # Safety
/// Unless it is null or `count` is 0, the pointer must be to `count` values that outlive `'a`.
unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    not_null(pointer, name)?;
    // SAFETY: the caller vouches for a pointer that is not null.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

fn pick<T: Copy>(choices: &[T], code: i32, name: &str) -> Result<T, Failure> {
    usize::try_from(code)
        .ok()
        .and_then(|index| choices.get(index).copied())
        .ok_or_else(|| Failure::argument(format!("{name} cannot be {code}")))
}

impl gemmsmith_options {
    /// # Safety
    /// `cache` must be null or a C string.
    pub(crate) unsafe fn engine_options(&self) -> Result<EngineOptions, Failure> {
        pick(&[()], self.reserved, "reserved")?;
        // SAFETY: the caller vouches for the string.
        let cache = (!self.cache.is_null())
            .then(|| unsafe { CStr::from_ptr(self.cache) }.to_str())
            .transpose()
            .map_err(Failure::argument)?;
        let cache =
            cache.map_or(
                Location::Default,
                |path| if path == "none" { Location::Nowhere } else { Location::At(path.into()) },
            );
        let accuracy = pick(&[Accuracy::Standard, Accuracy::Ieee, Accuracy::Tf32], self.accuracy, "accuracy")?;
        let options = EngineOptions::default().accuracy(accuracy).atomics(self.atomics != 0).cache(cache);
        Ok(if self.limit_workspace == 0 { options } else { options.workspace_limit(self.workspace_bytes) })
    }
}

impl gemmsmith_problem {
    pub(crate) fn geometry(&self) -> Result<Geometry, Failure> {
        let element = pick(&[Element::F32, Element::F64, Element::F16, Element::Bf16], self.element, "element")?;
        let single = Geometry::builder(self.m, self.n, self.k).element(element).layout(if self.row_major == 0 {
            Layout::ColumnMajor
        } else {
            Layout::RowMajor
        });
        let mut builder =
            pick(&[single, single.batch(self.batch), single.listed_batch(self.batch)], self.batching, "batching")?;
        for (index, operand) in Operand::ALL.into_iter().enumerate() {
            builder =
                builder.transposed(operand, self.transposed[index] != 0).batch_stride(operand, self.strides[index]);
            if self.leading[index] != 0 {
                builder = builder.leading_dimension(operand, self.leading[index]);
            }
        }
        builder.build().map_err(Failure::argument)
    }
}

impl gemmsmith_operands {
    /// Runs `call` on these operands.
    ///
    /// # Safety
    /// The handles must be null or live, and the arrays as long as the problem and `wait_count` say.
    pub(crate) unsafe fn lend<T: Scalar, R>(
        &self,
        geometry: &Geometry,
        call: impl FnOnce(Operands<'_, T>) -> Result<R, facade::Error>,
    ) -> Result<R, Failure> {
        // SAFETY: the caller vouches for the handles and the arrays; an `EventRef` is a `cl_event`.
        let (views, workspace, list, waits) = unsafe {
            (
                [0, 1, 2].map(|index| View::from_raw(self.buffers[index]).at(self.offsets[index])),
                View::from_raw(self.workspace).at(self.workspace_offset),
                array(self.list, if geometry.is_listed() { geometry.batch() } else { 0 }, "list")?,
                array(self.waits.cast::<EventRef<'_>>(), self.wait_count, "waits")?,
            )
        };
        let ([a, b, c], factor) = (views, T::Factor::from_f64);
        let list: Vec<_> =
            list.iter().map(|entry| ListEntry::new(factor(entry.alpha), factor(entry.beta), entry.offsets)).collect();
        let operands = if geometry.is_listed() {
            Operands::listed(&list, a, b, c)
        } else {
            Operands::new(factor(self.alpha), a, b, factor(self.beta), c)
        };
        Ok(call(if self.workspace.is_null() { operands } else { operands.workspace(workspace) }.after(waits))?)
    }
}
