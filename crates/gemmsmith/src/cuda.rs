//! The CUDA back end. Engines, plans, operands and products are the same as for OpenCL, with a stream for a queue.
//!
//! ```no_run
//! use gemmsmith::{Engine, EngineOptions, Operands, cuda::{Buffer, Cuda}};
//!
//! let engine = Engine::on_cuda(Cuda::primary(0)?, EngineOptions::default())?;
//! let a = Buffer::from_slice(engine.cuda(), &[1.0f32, 2.0, 3.0, 4.0])?;
//! let c = Buffer::new(engine.cuda(), 4)?;
//! engine.submit(engine.queue(), &"2x2x2".parse()?, Operands::new(1.0, &a, &a, 0.0, &c))?;
//! assert_eq!(c.to_vec(engine.queue())?, [7.0, 10.0, 15.0, 22.0]);
//! # Ok::<(), gemmsmith::Error>(())
//! ```
//!
//! [`view`] and [`StreamRef::from_raw`] borrow the memory and the streams of other libraries.

pub use gemmsmith_cuda::{Buffer, Cuda, Event, Stream, StreamRef, view};
