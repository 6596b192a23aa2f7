//! Writes the source of kernels, in OpenCL C or CUDA C++, for derived parameters. It needs no device, and cannot fail.
//!
//! ```
//! use gemmsmith_codegen::{derive, generate, geometry::DeviceProfile};
//!
//! let params = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS0".parse()?;
//! let bundle = generate(&derive(&"1024x8x4096".parse()?, &params, &DeviceProfile::hopper())?);
//! assert!(bundle.program.source.contains("void multiply("));
//! assert_eq!(bundle.launches.iter().map(|launch| launch.kernel.name).collect::<Vec<_>>(), ["multiply", "reduce"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every kernel takes the same seven arguments: A, B, C, the workspace, the list of a listed batch, a [`Call`](Derived::call_words), and
//! the [sizes](Derived::size_bytes). A and B change places if [`Product::exchanged`](gemmsmith_derived::Product) is set.
//! That is all for real types with no bias, no scales and no separate output. Otherwise D, the bias, the scales of A
//! and B, and α and β on the device follow, where there are any, and the `Call` has more words, which the source names in
//! `CALL_FIELDS`. [`Derived::parameters`] lists them.

mod bundle;
mod common;
mod cpu;
mod dialect;
mod formats;
mod helpers;
mod matrix;
mod program;
mod residues;
mod skinny;
mod stream;
mod tensor;
mod tiled;
mod writer;

pub use bundle::Bundle;
use gemmsmith_derived::Kernel;
pub use gemmsmith_derived::{Derived, ProgramKey, derive};
pub use gemmsmith_geometry as geometry;
pub use program::Program;
pub use tensor::{Probe, probes};
use writer::Writer;

/// Writes the kernels for `derived`, and lists their launches.
pub fn generate(derived: &Derived) -> Bundle {
    Bundle {
        derived: derived.clone(),
        program: generate_program(&derived.program_key()),
        launches: derived.launches().into_vec(),
        sizes: derived.sizes(),
    }
}

/// Writes the kernels that serve every shape with this key.
pub fn generate_program(key: &ProgramKey) -> Program {
    let mut writer = Writer::default();
    common::declare(&mut writer, key);
    match &key.kernel {
        Kernel::Tiled(kernel) => tiled::write(&mut writer, key, kernel),
        Kernel::Skinny(kernel) => skinny::write(&mut writer, key, kernel),
        Kernel::Cpu(kernel) => cpu::write(&mut writer, key, kernel),
        Kernel::Tensor(kernel) => tensor::write(&mut writer, key, kernel),
        Kernel::Matrix(kernel) => matrix::write(&mut writer, key, kernel),
        Kernel::Stream(kernel) => stream::write(&mut writer, key, kernel),
        Kernel::Residues(kernel) => residues::write(&mut writer, key, kernel),
    }
    common::declare_arguments(&mut writer, key);
    writer.finish(key.kernel.family())
}
