//! Operands in CUDA's memory.

use gemmsmith_geometry::Slot;

use crate::{
    Error, Job,
    library::{Shared, bind},
};

const TRANSFER_BYTES: usize = 16 << 20;

pub(super) struct Allocation {
    driver: Shared,
    pub address: u64,
}

impl Allocation {
    pub fn new(driver: Shared, bytes: usize) -> Result<Self, Error> {
        let mut address = 0u64;
        let place = &raw mut address;
        // SAFETY: the types are those of `cuda.h`, and the place outlives the call.
        unsafe { bind!(driver, "cuMemAlloc_v2", (place => *mut u64, bytes.max(1) => usize))?() }?;
        Ok(Self { driver, address })
    }

    pub fn copy_of(driver: Shared, job: &Job<'_>, slot: Slot) -> Result<Self, Error> {
        let length = job.buffers.bytes(slot);
        let copy = Self::new(driver, length)?;
        let mut piece = vec![0; TRANSFER_BYTES.min(length)];
        for start in (0..length).step_by(TRANSFER_BYTES) {
            let piece = &mut piece[..TRANSFER_BYTES.min(length - start)];
            job.buffers.read(slot, start, piece)?;
            // SAFETY: the piece ends within the allocation.
            unsafe { copy.write(start, piece) }?;
        }
        Ok(copy)
    }

    /// # Safety
    /// The bytes must end within the allocation.
    unsafe fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let to = self.address + offset as u64;
        let from = bytes.as_ptr();
        let length = bytes.len();
        // SAFETY: the types are those of `cuda.h`, and the caller vouches for the room.
        unsafe { bind!(self.driver, "cuMemcpyHtoD_v2", (to => u64, from => *const u8, length => usize))?() }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let to = bytes.as_mut_ptr();
        let length = bytes.len();
        let from = self.address.saturating_add(offset as u64);
        // SAFETY: `bytes` has room, and the driver refuses a source outside its allocations.
        unsafe { bind!(self.driver, "cuMemcpyDtoH_v2", (to => *mut u8, from => u64, length => usize))?() }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let address = self.address;
        // SAFETY: the address came from `cuMemAlloc`, and nothing uses it after this. A failure leaves nothing to do.
        unsafe { bind!(self.driver, "cuMemFree_v2", (address => u64)).and_then(|free| free()) }.ok();
    }
}
