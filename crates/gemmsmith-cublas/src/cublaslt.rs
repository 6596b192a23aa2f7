//! Decoding `cublasLtMatmul`.

use std::{
    num::NonZeroUsize,
    ptr::{null_mut, without_provenance_mut},
};

use gemmsmith::{
    Layout,
    geometry::codes::cublas::{EPILOGUES, ORDERS, layout_attribute::*, matmul_attribute::*},
};
use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, WORKSPACE_ALIGNMENT, require},
    call::{Call, product_of},
    decode::{self, Decoded, Factors, Matrix, PointerMode, size},
    defaults::Defaults,
    description::{Description, Storage},
    descriptors::Descriptor,
    original::{Library, Route},
    pass_on::RealCall,
    refusal::Refusal,
    serve::serve,
    settings::SETTINGS,
};

/// The attributes that decoding reads. A call that sets any other is passed on.
const OF_OPERATION: [i32; 8] =
    [COMPUTE_TYPE, SCALE_TYPE, POINTER_MODE, TRANSA, TRANSB, EPILOGUE, BIAS_POINTER, BIAS_DATA_TYPE];
const OF_LAYOUT: [i32; 7] = [TYPE, ORDER, ROWS, COLS, LD, BATCH_COUNT, STRIDED_BATCH_OFFSET];

/// The bias has D's type.
const DEFAULT_BIAS_TYPE: i32 = -1;

/// The arguments of `cublasLtMatmul`, without its algorithm, which only says how cuBLASLt would do it.
pub struct Matmul<'a> {
    pub library: &'a Library,
    pub handle: Pointer,
    pub operation: Pointer,
    pub factors: [Pointer; 2],
    /// Of A, B, C and D.
    pub addresses: [Pointer; 4],
    pub layouts: [Pointer; 4],
    pub workspace: Pointer,
    pub workspace_bytes: usize,
    pub stream: Pointer,
}

impl Call for Matmul<'_> {
    unsafe fn multiply_adds(&self) -> u64 {
        let sizes = || {
            // SAFETY: the caller vouches for the pointers.
            let (operation, [a, _, _, d]) = unsafe { self.descriptors() }?;
            let k = a.long(if operation.int(TRANSA)? == 0 { COLS } else { ROWS })?;
            Ok::<_, Outcome>([d.long(ROWS)?, d.long(COLS)?, k, d.int(BATCH_COUNT)?.into()])
        };
        sizes().map_or(0, product_of)
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        require(!self.handle.is_null(), Outcome::Invalid)?;
        // SAFETY: the caller vouches for the pointers.
        unsafe { serve(&self.decode()?, || self.is_understood(), real) }
    }
}

impl Matmul<'_> {
    /// # Safety
    /// The pointers must be what cuBLASLt takes.
    unsafe fn descriptors(&self) -> Result<(Descriptor, [Descriptor; 4]), Outcome> {
        // SAFETY: the caller vouches for them.
        let (operation, [a, b, c, d]) = unsafe {
            let operation = Descriptor::of_operation(self.library, self.operation);
            (operation, self.layouts.map(|layout| Descriptor::of_layout(self.library, layout)))
        };
        Ok((operation?, [a?, b?, c?, d?]))
    }

    /// Whether [`decode`](Self::decode) has seen all that the call says. It is the slower of the two.
    ///
    /// # Safety
    /// The pointers must be what cuBLASLt takes.
    unsafe fn is_understood(&self) -> bool {
        // SAFETY: the caller vouches for them.
        let Ok((operation, layouts)) = (unsafe { self.descriptors() }) else { return false };
        let Some(defaults) = Defaults::of(self.library) else { return false };
        let distinct = if self.layouts[3] == self.layouts[2] { &layouts[..3] } else { &layouts[..] };
        operation.sets_only(&OF_OPERATION, &defaults.operation)
            && distinct.iter().all(|layout| layout.sets_only(&OF_LAYOUT, &defaults.layout))
    }

    /// # Safety
    /// The pointers must be what cuBLASLt takes.
    unsafe fn decode(&self) -> Result<Decoded<Description>, Outcome> {
        // SAFETY: the caller vouches for them.
        let (operation, layouts) = unsafe { self.descriptors() }?;
        let input = decode::element(layouts[0].int(TYPE)?)?;
        let screen = SETTINGS.screen(Some(self.workspace_bytes));
        screen.check_type(input)?;
        let operations = [operation.int(TRANSA)?, operation.int(TRANSB)?];
        let [m, k, batch] = shape(layouts[0], operations[0])?;
        let [b_rows, n, b_batch] = shape(layouts[1], operations[1])?;
        screen.check_sizes([m, n, k, batch])?;

        let sums = input.accumulator();
        let math = decode::math(operation.int(COMPUTE_TYPE)?, false, input)?;
        screen.check_math(math, input, [m, n, k, batch])?;
        require(decode::element(operation.int(SCALE_TYPE)?) == Ok(sums), Outcome::OtherMath)?;
        let mode = PointerMode::decode(operation.int(POINTER_MODE)?)?;
        // We do not use the workspace, but pass a misaligned one on, so that cuBLASLt reports its error.
        let is_usable = (self.workspace_bytes == 0 || !self.workspace.is_null())
            && self.workspace.addr().is_multiple_of(WORKSPACE_ALIGNMENT);
        require(is_usable, Outcome::Invalid)?;
        // SAFETY: the caller vouches for them, and they have the scale type.
        let factors = unsafe { Factors::read(mode, self.factors, [sums; 2]) }?;

        let results = |index: usize| {
            require(shape(layouts[index], 0)? == [m, n, batch], Outcome::Invalid)?;
            matrix(self.addresses[index], layouts[index])
        };
        require([b_rows, b_batch] == [k, batch], Outcome::Invalid)?;
        let a = matrix(self.addresses[0], layouts[0])?;
        let b = matrix(self.addresses[1], layouts[1])?;
        let c = results(2)?;
        // Most callers give C and D one layout, and reading attributes is most of the cost of a call that is passed on.
        let d =
            if self.layouts[3] == self.layouts[2] { Matrix { address: self.addresses[3], ..c } } else { results(3)? };
        let are_alike = c.storage.data == d.storage.data && c.storage.is_row_major == d.storage.is_row_major;
        require(are_alike, Outcome::UnknownOption)?;
        let reads_c = factors.may_read_c();
        // A C that is not read may as well be D, which needs fewer programs.
        let c = if reads_c { c } else { d };
        let epilogue = operation.int(EPILOGUE)?;
        let problem = Description {
            sizes: [m, n, k, batch],
            operations,
            storage: [a.storage, b.storage, c.storage],
            output: (c != d).then_some(d.storage),
            fill: None,
            epilogue: Some(epilogue),
            math,
            has_pointers: false,
            has_device_factors: factors.are_on_device(),
            has_one_input: a.address == b.address,
            reads_c,
            is_invariant: screen.is_invariant,
        };
        let addresses = [a.address, b.address, c.address, d.address, bias_of(operation, epilogue, d.storage)?];
        Ok(Decoded { problem, factors, addresses, stream: self.stream, exclusion_key: self.exclusion_key() })
    }

    /// Two calls that are given the same workspace must not run at the same time. JAX and cuDNN, which look cuBLASLt up, keep to
    /// that. PyTorch is linked to it, and gives one workspace to all of its graphs, which users do replay side by side.
    fn exclusion_key(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.workspace.addr())
            .filter(|_| self.library.route == Route::LookedUp && self.workspace_bytes > 0)
    }
}

/// The rows and the columns of op(matrix), and the batch.
fn shape(layout: Descriptor, operation: i32) -> Result<[usize; 3], Outcome> {
    let rows = size(layout.long(ROWS)?)?;
    let columns = size(layout.long(COLS)?)?;
    let batch = size(layout.int(BATCH_COUNT)?.into())?;
    Ok(if operation == 0 { [rows, columns, batch] } else { [columns, rows, batch] })
}

fn matrix(address: Pointer, layout: Descriptor) -> Result<Matrix, Outcome> {
    let order = ORDERS.decode(layout.int(ORDER)?).ok_or(Outcome::UnknownOption)?;
    let leading = layout.long(LD)?;
    let stride = layout.long(STRIDED_BATCH_OFFSET)?;
    let storage = Storage { data: layout.int(TYPE)?, is_row_major: order == Layout::RowMajor, leading, stride };
    Ok(Matrix { address, storage })
}

/// The address of the bias of an operation that has this `cublasLtEpilogue_t`.
fn bias_of(operation: Descriptor, epilogue: i32, d: Storage) -> Result<Pointer, Outcome> {
    let (activation, has_bias) = EPILOGUES.decode(epilogue).ok_or(Outcome::UnknownOption)?;
    if activation.is_none() && !has_bias {
        return Ok(null_mut());
    }
    // cuBLASLt has no epilogue for the other order, or for complex values.
    require(!d.is_row_major && !decode::element(d.data)?.is_complex(), Outcome::UnknownOption)?;
    require([DEFAULT_BIAS_TYPE, d.data].contains(&operation.int(BIAS_DATA_TYPE)?), Outcome::UnknownOption)?;
    Ok(without_provenance_mut(operation.long(BIAS_POINTER)? as usize))
}
