//! Reads a DLPack capsule. It is not consumed, so its producer's memory lives as long as it does.

use std::{ffi::c_void, slice};

use pyo3::{
    prelude::*,
    types::{PyCapsule, PyTuple},
};

/// `DLTensor`, with which a `DLManagedTensor` begins.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    dimensions: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// The address; the type's code, bits and lanes; the shape; and the strides, unless they are those of C's order.
type Contents<'py> = (usize, (u8, u8, u16), Bound<'py, PyTuple>, Option<Bound<'py, PyTuple>>);

#[pyfunction]
pub(crate) fn read_capsule<'py>(capsule: &Bound<'py, PyCapsule>) -> PyResult<Contents<'py>> {
    // SAFETY: a capsule of this name holds a live `DLManagedTensor`.
    let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };
    let tuple = |values: *const i64| match tensor.dimensions {
        ..=0 => Ok(PyTuple::empty(capsule.py())),
        // SAFETY: a shape, and strides that are not null, have a value for each dimension.
        count => PyTuple::new(capsule.py(), unsafe { slice::from_raw_parts(values, count as usize) }),
    };
    let strides = (!tensor.strides.is_null()).then(|| tuple(tensor.strides)).transpose()?;
    let address = tensor.data.addr() + tensor.byte_offset as usize;
    Ok((address, (tensor.type_code, tensor.bits, tensor.lanes), tuple(tensor.shape)?, strides))
}
