//! The kernels are written once, in OpenCL C and a few macros. A prelude makes them valid for each driver.

use gemmsmith_geometry::Dialect;

pub(crate) fn prelude(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::OpenCl => include_str!("opencl.cl"),
        Dialect::Cuda => include_str!("cuda.cuh"),
    }
}

/// NVRTC knows no device, so it is told the architecture. It divides as OpenCL does, with no slow path in an activation.
pub(crate) fn options(dialect: Dialect, compute_capability: Option<u32>) -> String {
    let (Dialect::Cuda, Some(capability)) = (dialect, compute_capability) else { return String::new() };
    let variant = if capability == 90 { "a" } else { "" };
    format!("--gpu-architecture=sm_{capability}{variant} --prec-div=false")
}
