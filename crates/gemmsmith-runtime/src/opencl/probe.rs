//! Finds out whether a device's matrix units can be reached from OpenCL.

use gemmsmith_codegen::{Probe, probes};
use gemmsmith_geometry::{DeviceProfile, NvidiaUnits};

use super::{
    buffer::Buffer,
    context::{Context, Queue},
    device::Device,
    program::Program,
};
use crate::{Error, driver::Build};

/// The units of the first probe that gives the right answer, or why there is none.
pub(super) fn matrix_units(
    context: &Context,
    device: Device,
    profile: &DeviceProfile,
    build: Build<'_, Program>,
) -> Result<NvidiaUnits, String> {
    let mut reason = "it needs an NVIDIA GPU of compute capability 8.0 or later, on NVIDIA's driver".to_owned();
    for probe in probes(profile) {
        match build(&probe.program).and_then(|program| answers_rightly(context, device, &program)) {
            Ok(true) => return Ok(probe.units),
            Ok(false) => reason = "the probe kernel gave a wrong answer".into(),
            Err(error) => reason = format!("the probe kernel failed: {error}"),
        }
        tracing::info!(units = ?probe.units, reason, "a probe did not pass");
    }
    Err(reason)
}

fn answers_rightly(context: &Context, device: Device, program: &Program) -> Result<bool, Error> {
    let mut kernel = program.kernel("probe")?;
    let queue = Queue::new(context, device)?;
    let results = Buffer::from_slice(context, &[0.0f32; Probe::RESULTS])?;
    kernel.set_buffer(0, &results)?;
    // SAFETY: a probe writes `RESULTS` floats to its one argument.
    unsafe { kernel.launch((&queue).into(), [1, Probe::ITEMS], &[], false) }?;
    Ok(results.to_vec(&queue)? == [Probe::ANSWER; Probe::RESULTS])
}
