//! The vocabulary of gemmsmith: problems ([`Geometry`]), kernel parameters ([`HyperParams`], [`Constraints`]),
//! devices as plain data ([`DeviceProfile`]), their strings, and the [`suites`].
//!
//! ```
//! use gemmsmith_geometry::{Geometry, Layout, Operand};
//!
//! let geometry: Geometry = "1760x16x1760:TN".parse()?;
//! assert_eq!(geometry.leading_dimension(Operand::B), 1760);
//!
//! // A row-major product is the column-major one with A and B exchanged.
//! let row_major = Geometry::builder(2, 3, 4).layout(Layout::RowMajor).build()?;
//! assert_eq!(row_major.canonical(), "3x2x4".parse()?);
//! # Ok::<(), gemmsmith_geometry::Error>(())
//! ```

mod accuracy;
pub mod architecture;
mod binding;
mod blocks;
mod builder;
pub mod codes;
mod constraints;
mod element;
mod error;
mod footprint;
mod fp8;
mod geometry;
mod notation;
mod operand;
pub mod params;
mod profile;
pub mod routine;
mod sides;
mod signature;
pub mod suites;
mod value;
mod view;
mod words;

pub use accuracy::Accuracy;
pub use binding::{Binding, Slot};
pub use blocks::{
    BlockMxfp4, BlockQ4_0, BlockQ4_1, BlockQ4K, BlockQ5_0, BlockQ5_1, BlockQ5K, BlockQ6K, BlockQ8_0, BlockScales,
    GroupScales,
};
pub use builder::GeometryBuilder;
pub use constraints::Constraints;
pub use element::Element;
pub use error::Error;
pub use error::choose;
pub use footprint::Footprint;
pub use fp8::{E4m3, E5m2};
pub use geometry::{Geometry, Layout};
pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use operand::Operand;
pub use params::{Family, HyperParams};
pub use profile::Dialect;
pub use profile::{DeviceKind, DeviceProfile, NvidiaUnits};
pub use sides::{Diagonal, Side};
pub use signature::{Activation, Bias, Epilogue, Scales, Signature, Storage, Triangle};
pub use value::{Stored, Value};
pub use view::ViewLayout;

/// Stores a type in files and messages as its string.
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(Accuracy, Constraints, Geometry, HyperParams);
