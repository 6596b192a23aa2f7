//! `run --compare`: gives a sample of the served calls to both libraries, and notes their difference and their times.
//!
//! Both write to a copy of the output, so the program's results are those of a run without it.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use gemmsmith::{
    Engine, Triangle, Value,
    cuda::{Cuda, StreamRef},
    geometry::{Binding, with_value},
    runtime::{
        Arguments,
        driver::{Driver, Memory, RawHandle},
    },
};
use quick_cache::sync::Cache;

use crate::{
    decode::Decoded,
    floating_point::in_default_environment,
    pass_on::{RealCall, Redirection, SUCCESS},
    refusal::Refusal,
};

/// The first call of each problem is compared, and then those whose numbers are powers of this.
const SAMPLING_BASE: u64 = 16;
/// A short call is timed among others, for about this long, so that the wait for the device counts for little.
const TIMED_DURATION: Duration = Duration::from_millis(1);
const MOST_TIMED_CALLS: u32 = 50;
/// cuBLAS chooses its kernels by the alignment of its matrices, up to this many bytes.
const ALIGNMENT: usize = 256;
const PROBLEMS_IN_MEMORY: usize = 1 << 14;

/// By a hash of the problem.
static HISTORIES: LazyLock<Cache<u64, Arc<History>>> = LazyLock::new(|| Cache::new(PROBLEMS_IN_MEMORY));

/// What is known of one problem.
#[derive(Default)]
struct History {
    calls: AtomicU64,
    /// The time of one call: ours, and cuBLAS's.
    times: OnceLock<[Duration; 2]>,
}

/// The elements that a call writes.
#[derive(Clone, Copy)]
pub struct Output {
    pub binding: Binding,
    /// The stand-in's triangles are all of column-major matrices.
    triangle: Option<Triangle>,
}

impl Output {
    /// That of a problem with these bindings.
    pub fn among(bindings: impl IntoIterator<Item = Binding>, triangle: Option<Triangle>) -> Self {
        let binding = bindings.into_iter().find(|binding| binding.is_written).expect("every problem has an output");
        Self { binding, triangle }
    }

    fn indices(self) -> impl Iterator<Item = usize> {
        self.binding.footprint.lines().flat_map(move |(column, line)| match self.triangle {
            None => line,
            Some(Triangle::Lower) => line.start + column..line.end,
            Some(Triangle::Upper) => line.start..line.start + column + 1,
        })
    }

    /// The largest difference between two results, over the largest element of the second. It is infinite if only one of
    /// two elements is finite.
    fn difference<T: Value>(self, results: [&[u8]; 2]) -> f64 {
        let mut largest_difference = 0.0f64;
        let mut largest_element = 0.0f64;
        for index in self.indices() {
            let read =
                |bytes: &[u8]| bytemuck::pod_read_unaligned::<T>(&bytes[index * size_of::<T>()..][..size_of::<T>()]);
            let [ours, theirs] = results.map(|bytes| read(bytes).to_complex());
            if ours.is_finite() != theirs.is_finite() {
                return f64::INFINITY;
            }
            if theirs.is_finite() {
                largest_difference = largest_difference.max((ours - theirs).l1_norm());
                largest_element = largest_element.max(theirs.l1_norm());
            }
        }
        if largest_difference == 0.0 { 0.0 } else { largest_difference / largest_element }
    }
}

/// Counts a call that is about to be served, and compares it if it belongs to the sample. That waits for its stream.
///
/// # Safety
/// The stream must be alive, and the addresses those of the problem's matrices.
pub unsafe fn sample(
    engine: &Engine<Cuda>,
    call: &Decoded<impl Hash>,
    arguments: &Arguments<'_>,
    output: Output,
    ours: &dyn Fn(&Arguments<'_>) -> Result<(), Refusal>,
    real: &RealCall<'_>,
) {
    let Some(totals) = gemmsmith_tally::totals() else { return };
    // SAFETY: the caller vouches for it.
    let stream = unsafe { StreamRef::from_raw(call.stream) };
    // A captured call runs later, when nothing could read its copies.
    if engine.cuda().state(stream).map_or(true, |state| state.is_captured) {
        return;
    }
    let identity = (&call.problem, std::ptr::from_ref(engine));
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(identity);
    let Ok(history) = HISTORIES.get_or_insert_with(&key, || Ok::<_, ()>(Arc::default())) else { return };
    let number = history.calls.fetch_add(1, Ordering::Relaxed) + 1;

    let compare = || {
        // SAFETY: the caller vouches for the output.
        let copy = unsafe { OutputCopy::new(engine, stream, arguments, output) }?;
        let arguments = copy.in_place_of_output(*arguments);
        let libraries: [&dyn Fn() -> bool; 2] =
            [&|| ours(&arguments).is_ok(), &|| real.make_with(copy.redirection) == SUCCESS];
        let results = [copy.result_of(libraries[0])?, copy.result_of(libraries[1])?];
        let difference = with_value!(output.binding.element, T => output.difference::<T>([&results[0], &results[1]]));
        tracing::info!(difference, "compared with cuBLAS");
        totals.note_difference(difference);
        if history.times.get().is_none() {
            history.times.set([copy.time_of(libraries[0])?, copy.time_of(libraries[1])?]).ok();
        }
        Some(())
    };
    if SAMPLING_BASE.pow(number.ilog(SAMPLING_BASE)) == number && in_default_environment(compare).is_none() {
        tracing::info!("a call could not be compared with cuBLAS");
    }
    if let Some([ours, theirs]) = history.times.get() {
        totals.timed_calls.add(1);
        totals.our_nanoseconds.add(ours.as_nanos() as u64);
        totals.cublas_nanoseconds.add(theirs.as_nanos() as u64);
    }
}

/// Memory that takes the place of a call's output.
struct OutputCopy<'a> {
    engine: &'a Engine<Cuda>,
    stream: StreamRef<'a>,
    buffer: <Cuda as Driver>::Buffer,
    /// Where the matrix starts in the buffer, and its length.
    offset: usize,
    bytes: usize,
    redirection: Redirection,
}

impl<'a> OutputCopy<'a> {
    /// # Safety
    /// The output's memory must stay alive for as long as the result.
    unsafe fn new(
        engine: &'a Engine<Cuda>,
        stream: StreamRef<'a>,
        arguments: &Arguments<'_>,
        output: Output,
    ) -> Option<Self> {
        let from = arguments.buffer(output.binding.slot).0;
        let offset = from.addr() % ALIGNMENT;
        let bytes = output.binding.element.bytes_of(output.binding.footprint.end());
        let buffer = engine.cuda().allocate(offset + bytes, None).ok()?;
        let to = Cuda::memory(&buffer).raw.0.wrapping_byte_add(offset);
        Some(Self { engine, stream, buffer, offset, bytes, redirection: Redirection::between(from, to) })
    }

    fn in_place_of_output<'b>(&self, mut arguments: Arguments<'b>) -> Arguments<'b> {
        for bound in arguments.slots.iter_mut().flatten().filter(|bound| bound.memory.raw.0 == self.redirection.from) {
            bound.memory = Memory::unbounded(RawHandle(self.redirection.to));
        }
        arguments
    }

    fn wait(&self) -> Option<()> {
        // SAFETY: there are no events.
        unsafe { self.engine.cuda().marker(self.stream, &[]) }.ok()?.wait().ok()
    }

    /// Gives it the output's present values, makes some calls, and returns the time that those took.
    fn run(&self, library: &dyn Fn() -> bool, calls: u32) -> Option<Duration> {
        // SAFETY: the output is alive, and as long as the rest of the buffer.
        unsafe { self.buffer.fill_from(self.offset, RawHandle(self.redirection.from), self.stream) }.ok()?;
        self.wait()?;
        let start = Instant::now();
        let succeeded = (0..calls).all(|_| library());
        self.wait()?;
        succeeded.then(|| start.elapsed())
    }

    fn result_of(&self, library: &dyn Fn() -> bool) -> Option<Vec<u8>> {
        self.run(library, 1)?;
        let mut bytes = vec![0; self.bytes];
        self.engine.cuda().read(&self.buffer, self.engine.queue(), self.offset, &mut bytes).ok()?;
        Some(bytes)
    }

    fn time_of(&self, library: &dyn Fn() -> bool) -> Option<Duration> {
        let alone = self.run(library, 1)?;
        let calls = (TIMED_DURATION.div_duration_f64(alone) as u32).clamp(1, MOST_TIMED_CALLS);
        Some(alone.min(self.run(library, calls)? / calls))
    }
}

#[cfg(test)]
mod tests {
    use gemmsmith::Geometry;

    use super::*;

    fn difference(problem: &str, results: [[f32; 6]; 2]) -> f64 {
        let problem: Geometry = problem.parse().unwrap();
        let output = Output::among(problem.bindings(), problem.signature().triangle);
        output.difference::<f32>(results.each_ref().map(|result| bytemuck::cast_slice(result)))
    }

    #[test]
    fn a_difference_is_over_the_largest_written_element() {
        let theirs = [1.0, 4.0, 1e9, -8.0, 2.0, 1e9];
        let ours = [1.0, 5.0, f32::NAN, -4.0, 2.0, 0.0];
        assert_eq!(difference("m2_n2_k1_ldc3", [ours, theirs]), 0.5);
        assert_eq!(difference("m2_n2_k1_ldc3_lower", [ours, theirs]), 0.25);
        assert_eq!(difference("m3_n2_k1", [ours, theirs]), f64::INFINITY);
        assert_eq!(difference("m3_n2_k1", [ours, ours]), 0.0);
    }
}
