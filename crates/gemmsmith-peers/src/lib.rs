//! Other GEMM libraries, for comparison. Each is loaded at run time, so none is needed to build.
//!
//! ```
//! use gemmsmith_peers::{Job, Peer, Problem};
//!
//! let [a, b, c] = [6.0, 7.0, 0.0].map(f32::to_ne_bytes);
//! let buffers = [&a[..], &b, &c];
//!
//! let library = Peer::Openblas.load("this machine", None)?;
//! let mut run = library.prepare(&Job::new(Problem::Product("1x1x1".parse()?), &buffers))?;
//! println!("{} s a call", run.time(100)?);
//! let mut product = [0; 4];
//! run.read_output(0, &mut product)?;
//! assert_eq!(f32::from_ne_bytes(product), 42.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clblast;
mod cublas;
mod job;
mod library;
mod lookup;
mod openblas;
mod routine;

use std::{fmt, str::FromStr, time::Duration};

use gemmsmith_runtime::timing::Contender;
pub use job::{Buffers, Job, Problem};

/// Why a peer could not be timed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no peer of this name.
    #[error("{0:?} is not a peer: use cublas, clblast or openblas")]
    Unknown(String),
    /// Its library is not installed, or does not serve this device.
    #[error("{0}")]
    Unavailable(String),
    /// It does not compute this kind of problem.
    #[error("it does not compute {0}")]
    Unsupported(&'static str),
    /// One of its functions failed.
    #[error("{0} failed with status {1}")]
    Status(&'static str, i32),
    /// The operands could not be copied.
    #[error(transparent)]
    Runtime(#[from] gemmsmith_runtime::Error),
}

impl Error {
    /// Refuses the first thing whose condition holds.
    fn refuse_any<const N: usize>(refusals: [(bool, &'static str); N]) -> Result<(), Self> {
        refusals.into_iter().find(|&(holds, _)| holds).map_or(Ok(()), |(_, what)| Err(Self::Unsupported(what)))
    }
}

/// A library to compare with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Peer {
    /// NVIDIA's, on the same GPU: true f32, unless the job's mode is TF32.
    Cublas,
    /// CLBlast, on the same queue and buffers.
    Clblast,
    /// OpenBLAS, on the host's cores.
    Openblas,
}

impl Peer {
    /// Every peer.
    pub const ALL: [Self; 3] = [Self::Cublas, Self::Clblast, Self::Openblas];

    /// Loads the library for the device with this name. cuBLAS finds its GPU by the UUID.
    ///
    /// # Errors
    /// If it is not installed, or cannot use the device.
    pub fn load(self, name: &str, uuid: Option<[u8; 16]>) -> Result<Box<dyn Library>, Error> {
        Ok(match self {
            Self::Cublas => Box::new(cublas::Cublas::load(name, uuid)?),
            Self::Clblast => Box::new(clblast::Clblast::load()?),
            Self::Openblas => Box::new(openblas::Openblas::load()?),
        })
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["cublas", "clblast", "openblas"][*self as usize])
    }
}

impl FromStr for Peer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut peers = Self::ALL.into_iter();
        peers.find(|peer| peer.to_string().eq_ignore_ascii_case(text.trim())).ok_or_else(|| Error::Unknown(text.into()))
    }
}

/// A loaded peer.
pub trait Library {
    /// Puts the job's operands where the peer needs them.
    ///
    /// # Errors
    /// If it does not compute this problem, or has no room.
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error>;
}

/// A peer that is ready to be timed on one problem.
pub trait Run: Contender<Error = Error> {
    /// Reads the bytes of its output, from a byte offset on.
    ///
    /// # Errors
    /// If they cannot be read.
    fn read_output(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;

    /// How long its threads stay busy after its last call. Whatever is timed meanwhile has fewer cores.
    fn lingers(&self) -> Duration {
        Duration::ZERO
    }
}
