//! Finds out whether a device's matrix units can be reached from OpenCL.

use gemmsmith_codegen::{Probe, probes};
use gemmsmith_geometry::NvidiaUnits;

use crate::{Buffer, Queue, compiler::Compiler};

/// The units of the first probe that gives the right answer, or why there is none.
pub(crate) fn matrix_units(compiler: &Compiler) -> Result<NvidiaUnits, String> {
    let mut reason = "it needs an NVIDIA GPU of compute capability 8.0 or later, on NVIDIA's driver".to_owned();
    for probe in probes(&compiler.profile) {
        match run(compiler, &probe) {
            Ok(true) => return Ok(probe.units),
            Ok(false) => reason = "the probe kernel gave a wrong answer".into(),
            Err(error) => reason = format!("the probe kernel failed: {error}"),
        }
        tracing::info!(units = ?probe.units, reason, "a probe did not pass");
    }
    Err(reason)
}

fn run(compiler: &Compiler, probe: &Probe) -> Result<bool, crate::Error> {
    let mut kernel = compiler.build(&probe.program)?.kernel("probe")?;
    let queue = Queue::new(&compiler.context, compiler.device)?;
    let results = Buffer::from_slice(&compiler.context, &[0.0f32; Probe::RESULTS])?;
    kernel.set_buffer(0, &results)?;
    // SAFETY: a probe writes `RESULTS` floats to its one argument.
    unsafe { kernel.launch((&queue).into(), [1, Probe::ITEMS], &[], false) }?;
    Ok(results.to_vec(&queue)? == [Probe::ANSWER; Probe::RESULTS])
}
