//! Recorded timings, made ready to be predicted many times.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result};
use flate2::read::MultiGzDecoder;
use gemmsmith_derived::{Derived, derive};
use gemmsmith_geometry::Element;
use gemmsmith_select::{Policy, Selector, Timings};

/// One problem in this many is kept from the fit.
const HELD_OUT: u8 = 4;

/// One problem, and the kernels that were timed on it.
pub struct Case {
    /// What was measured.
    pub timings: Timings,
    pub(crate) kernels: Vec<Derived>,
    /// The logarithms of their seconds.
    pub(crate) measured: Vec<f64>,
}

impl Case {
    /// Reads a file of `--timings`, which may be compressed with gzip.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let file = File::open(path).with_context(|| path.display().to_string())?;
        let is_compressed = path.extension().is_some_and(|extension| extension == "gz");
        let text: Box<dyn Read> = if is_compressed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let mut cases = Vec::new();
        for (index, line) in BufReader::new(text).lines().enumerate() {
            let case = || Self::new(serde_json::from_str(&line?)?);
            cases.push(case().with_context(|| format!("{}, line {}", path.display(), index + 1))?);
        }
        cases.retain(|case| case.kernels.len() > 1);
        Ok(cases)
    }

    /// It fails if the kernels do not derive.
    pub fn new(timings: Timings) -> Result<Self> {
        let kernels = timings.seconds.iter().map(|(params, _)| derive(&timings.problem, params, &timings.device));
        let measured = timings.seconds.iter().map(|&(_, seconds)| f64::from(seconds).ln()).collect();
        Ok(Self { kernels: kernels.collect::<Result<_, _>>()?, measured, timings })
    }

    /// It goes by the sizes alone, so that a held-out shape is not seen in another type or on another device.
    pub fn is_held_out(&self) -> bool {
        let problem = &self.timings.problem;
        blake3::hash(format!("{}x{}x{}", problem.m(), problem.n(), problem.k()).as_bytes()).as_bytes()[0]
            .is_multiple_of(HELD_OUT)
    }

    pub(crate) fn selector<'a>(&'a self, policy: &'a Policy) -> Selector<'a> {
        let Timings { device, problem, reads_c, .. } = &self.timings;
        Selector::new(*problem, device, policy).reading_c(*reads_c)
    }

    /// The seconds of cuBLAS, if it was timed in a type that its model covers.
    pub(crate) fn cublas_seconds(&self) -> Option<f64> {
        let is_covered = |element: &Element| matches!(element.component(), Element::F32 | Element::F64);
        self.timings
            .cublas
            .filter(|_| self.timings.problem.signature().elements().iter().all(is_covered))
            .map(f64::from)
    }
}

pub(crate) fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}
