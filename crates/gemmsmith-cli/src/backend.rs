//! What the commands need of a back end, beyond what an engine does.

use anyhow::Result;
use gemmsmith::{
    Buffer, Context, Device, Queue,
    cuda::Cuda,
    geometry::Slot,
    runtime::{OpenCl, Runtime, driver::Driver},
    tune::Fixture,
};
use gemmsmith_peers::Buffers;

pub trait Backend: Driver {
    /// The other one that reaches NVIDIA's GPUs.
    type Other: Backend;

    /// Opens the device that has this identifier, if this back end is installed and reaches it.
    fn with_uuid(uuid: [u8; 16]) -> Option<Self>;

    /// Opens the device that `--device` names, or the default one.
    fn find(name: Option<&str>) -> Result<Self>;

    /// What another library knows the device by.
    fn uuid(runtime: &Runtime<Self>) -> Option<[u8; 16]>;

    /// The buffer, if a peer that needs OpenCL can use it.
    fn opencl_buffer(_buffer: &Self::Buffer) -> Option<&Buffer<u8>> {
        None
    }

    /// The queue, if a peer that needs OpenCL can use it.
    fn opencl_queue(_queue: &Self::Queue) -> Option<&Queue> {
        None
    }
}

impl Backend for OpenCl {
    type Other = Cuda;

    fn with_uuid(uuid: [u8; 16]) -> Option<Self> {
        let mut devices = Device::by_platform().ok()?.into_iter().flatten();
        open_opencl(devices.find(|device| device.uuid() == Ok(uuid))?).ok()
    }

    fn find(name: Option<&str>) -> Result<Self> {
        open_opencl(name.map_or_else(Device::preferred, Device::find)?)
    }

    fn uuid(runtime: &Runtime) -> Option<[u8; 16]> {
        runtime.device().uuid().ok()
    }

    fn opencl_buffer(buffer: &Buffer<u8>) -> Option<&Buffer<u8>> {
        Some(buffer)
    }

    fn opencl_queue(queue: &Queue) -> Option<&Queue> {
        Some(queue)
    }
}

impl Backend for Cuda {
    type Other = OpenCl;

    fn with_uuid(uuid: [u8; 16]) -> Option<Self> {
        let mut devices = (0..Self::device_count().ok()?).filter_map(|ordinal| Self::primary(ordinal).ok());
        devices.find(|cuda| cuda.uuid() == Ok(uuid))
    }

    fn find(name: Option<&str>) -> Result<Self> {
        Ok(Self::open(name.unwrap_or("cuda"))?)
    }

    fn uuid(runtime: &Runtime<Self>) -> Option<[u8; 16]> {
        runtime.driver().uuid().ok()
    }
}

pub fn open_opencl(device: Device) -> Result<OpenCl> {
    Ok(OpenCl::new((&Context::new(device)?).into(), device)?)
}

/// A fixture's buffers, for peers that copy them.
#[derive(Debug)]
pub struct Copies<'a, D: Driver>(pub &'a Fixture<D>);

impl<D: Backend> Buffers for Copies<'_, D> {
    fn bytes(&self, slot: Slot) -> usize {
        self.0.buffer(slot).map_or(0, |buffer| D::memory(buffer).bytes)
    }

    fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> Result<(), gemmsmith_peers::Error> {
        Ok(self.0.read(slot, offset, bytes)?)
    }

    fn in_opencl(&self, slot: Slot) -> Option<(&Buffer<u8>, &Queue)> {
        D::opencl_buffer(self.0.buffer(slot)?).zip(D::opencl_queue(self.0.queue()))
    }
}
