//! Gets peers ready to be timed on a fixture's operands.

use std::{any::Any, ffi::c_void};

use anyhow::Result;
use gemmsmith::{
    Buffer, Queue,
    cuda::Stream,
    geometry::Slot,
    runtime::driver::Driver,
    tune::Fixture,
    verify::{Mismatch, TestCase},
};
use gemmsmith_peers::{Buffers, Job, Library, Problem, Run};

/// A problem, and a fixture with its operands.
#[derive(Debug)]
pub struct PeerOperands<'a, D: Driver, C> {
    pub problem: Problem,
    pub fixture: &'a Fixture<D, C>,
}

/// A peer that has made its first call.
pub struct WarmPeer<'a> {
    pub run: Box<dyn Run + 'a>,
    /// The relative error of its result; `None` if that is wrong.
    pub error: Option<f64>,
}

/// A fixture's queue, if that is CUDA's.
pub fn stream_of<D: Driver>(fixture: &Fixture<D, impl TestCase>) -> Option<&Stream> {
    let queue: &dyn Any = fixture.queue();
    queue.downcast_ref()
}

impl<D: Driver, C: TestCase> PeerOperands<'_, D, C> {
    /// Calls a peer once, waits until it has let go of the machine, and checks its result.
    pub fn warm_up<'a>(&'a self, library: &'a dyn Library) -> Result<WarmPeer<'a>> {
        let settings = self.fixture.case().settings();
        let mut job = Job::new(self.problem, self);
        job.alpha = settings.alpha;
        job.beta = settings.beta;
        job.offsets = settings.offsets;
        job.accuracy = settings.accuracy;
        job.rotation = self.fixture.rotation();

        self.fixture.reset_output()?;
        let mut run = library.prepare(&job)?;
        run.time(1)?;
        std::thread::sleep(run.lingers());

        let verdict =
            self.fixture.check_samples_of::<anyhow::Error>(|offset, bytes| Ok(run.read_output(offset, bytes)?));
        let error = match verdict {
            Ok(error) => Some(error),
            Err(failure) => match failure.downcast()? {
                // A peer is not held to our bound on the norm.
                Mismatch::Norm { error, .. } => Some(error),
                _ => None,
            },
        };
        Ok(WarmPeer { run, error })
    }
}

impl<D: Driver, C: TestCase> Buffers for PeerOperands<'_, D, C> {
    fn bytes(&self, slot: Slot) -> usize {
        self.fixture.bytes(slot)
    }

    fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> Result<(), gemmsmith_peers::Error> {
        Ok(self.fixture.read(slot, offset, bytes)?)
    }

    fn in_opencl(&self, slot: Slot) -> Option<(&Buffer<u8>, &Queue)> {
        let buffer: &dyn Any = self.fixture.buffer(slot)?;
        let queue: &dyn Any = self.fixture.queue();
        buffer.downcast_ref().zip(queue.downcast_ref())
    }

    fn cuda_stream(&self) -> *mut c_void {
        stream_of(self.fixture).map_or(std::ptr::null_mut(), Stream::raw)
    }
}
