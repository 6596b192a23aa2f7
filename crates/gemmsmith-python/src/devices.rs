//! The devices of both back ends.

use gemmsmith::{
    Device,
    cuda::Cuda,
    geometry::{DeviceKind, DeviceProfile},
    runtime::driver::Driver,
};
use pyo3::prelude::*;

use crate::{error::Result, fork::with_driver};

/// The fields of `gemmsmith.Device`.
type Listing = (String, String, bool, usize);

/// A back end that is not installed has no devices.
#[pyfunction]
pub(crate) fn devices(python: Python<'_>) -> PyResult<Vec<Listing>> {
    with_driver(python, || {
        let opencl = Device::by_platform().unwrap_or_default().concat().into_iter().enumerate();
        let opencl = opencl.map(|(index, device)| listing(index.to_string(), device.profile()?));
        let cuda = (0..Cuda::device_count().unwrap_or_default()).filter_map(|index| Cuda::primary(index).ok());
        opencl.chain(cuda.map(|cuda| listing(cuda.name()?, cuda.profile()?))).collect()
    })
}

fn listing(name: String, profile: DeviceProfile) -> Result<Listing> {
    Ok((name, profile.name, profile.kind == DeviceKind::Gpu, profile.global_bytes))
}
