//! Kernel parameters: one module for each family.

pub mod cpu;
mod key;
pub mod matrix;
pub mod residues;
pub mod skinny;
pub mod stream;
pub mod tensor;
pub(crate) mod text;
pub mod tiled;

use std::{fmt, sync::LazyLock};

pub use key::Key;

use self::{
    cpu::Cpu,
    matrix::Matrix,
    residues::Residues,
    skinny::Skinny,
    stream::Stream,
    tensor::Tensor,
    tiled::{Schedule, Side, Tiled},
};
use crate::{Accuracy, Element, Geometry};

/// Declares [`Family`] and [`HyperParams`] from one list, so that no family is in one and not in the other.
macro_rules! families {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A kind of kernel.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Family {
            $(#[doc = concat!("See [`", stringify!($variant), "`].")] $variant,)*
        }

        /// Everything that decides which kernels compute a problem.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum HyperParams {
            $($(#[$doc])* $variant($variant),)*
        }

        impl Family {
            /// Every family.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The family's name, in lower case.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl HyperParams {
            /// The family.
            pub fn family(&self) -> Family {
                match self {
                    $(Self::$variant(_) => Family::$variant,)*
                }
            }
        }
    };
}

families! {
    /// `A_…__B_…__C_…`, as in MIOpenGEMM.
    Tiled = "tiled",
    /// `skinny_…`
    Skinny = "skinny",
    /// `cpu_…`
    Cpu = "cpu",
    /// `tensor_…`
    Tensor = "tensor",
    /// `matrix_…`
    Matrix = "matrix",
    /// `stream_…`
    Stream = "stream",
    /// `residues_…`
    Residues = "residues",
}

impl Family {
    /// The family's keys, in the order of its strings and of [`HyperParams::values`].
    pub fn keys(self) -> &'static [Key] {
        static KEYS: LazyLock<Vec<Vec<Key>>> =
            LazyLock::new(|| Family::ALL.iter().map(|family| family.list_keys()).collect());
        &KEYS[self as usize]
    }

    fn list_keys(self) -> Vec<Key> {
        match self {
            Self::Tiled => [Side::keys("A"), Side::keys("B"), Schedule::keys("C")].concat(),
            Self::Skinny => Skinny::keys(self.name()),
            Self::Cpu => Cpu::keys(self.name()),
            Self::Tensor => Tensor::keys(self.name()),
            Self::Matrix => Matrix::keys(self.name()),
            Self::Stream => Stream::keys(self.name()),
            Self::Residues => Residues::keys(self.name()),
        }
    }

    /// What its kernels multiply with.
    pub fn units(self) -> Units {
        match self {
            Self::Tiled | Self::Skinny => Units::GpuLanes,
            Self::Cpu => Units::CpuVectors,
            Self::Matrix | Self::Residues => Units::AnyMatrixUnits,
            Self::Tensor | Self::Stream => Units::NvidiaMatrixUnits,
        }
    }

    /// Whether it runs only where a profile has [`nvidia_units`](crate::DeviceProfile::nvidia_units).
    pub fn needs_nvidia_units(self) -> bool {
        self.units() == Units::NvidiaMatrixUnits
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The part of a device that a family multiplies with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// The FMA of each work-item.
    GpuLanes,
    /// The vector registers of a CPU.
    CpuVectors,
    /// The matrix instruction of any vendor, or its emulation.
    AnyMatrixUnits,
    /// NVIDIA's tensor cores, through inline PTX.
    NvidiaMatrixUnits,
}

impl HyperParams {
    /// The value of each of the family's [keys](Family::keys).
    pub fn values(&self) -> Vec<u32> {
        let mut values = Vec::with_capacity(self.family().keys().len());
        self.visit_values(&mut |value| values.push(value));
        values
    }

    /// The first key whose field has been set to a value that it does not accept, and that value.
    pub fn invalid_value(&self) -> Option<(&'static Key, u32)> {
        let mut keys = self.family().keys().iter();
        let mut invalid = None;
        self.visit_values(&mut |value| {
            let refusing = keys.next().filter(|key| !key.accepts(value));
            invalid = invalid.or(refusing.map(|key| (key, value)));
        });
        invalid
    }

    fn visit_values(&self, visit: &mut impl FnMut(u32)) {
        match self {
            Self::Tiled(params) => {
                params.a.encode(visit);
                params.b.encode(visit);
                params.c.encode(visit);
            }
            Self::Skinny(params) => params.encode(visit),
            Self::Cpu(params) => params.encode(visit),
            Self::Tensor(params) => params.encode(visit),
            Self::Matrix(params) => params.encode(visit),
            Self::Stream(params) => params.encode(visit),
            Self::Residues(params) => params.encode(visit),
        }
    }

    /// The inverse of [`values`](Self::values); `None` unless each key accepts its value. Optional keys at the end may
    /// be left out.
    pub fn from_values(family: Family, values: &[u32]) -> Option<Self> {
        let keys = family.keys();
        let left_out = keys.get(values.len()..)?;
        let valid = keys.iter().zip(values).all(|(key, &value)| key.accepts(value))
            && left_out.iter().all(|key| key.default.is_some());
        let codes = &mut values.iter().copied().chain(left_out.iter().filter_map(|key| key.default));
        valid.then(|| match family {
            Family::Tiled => {
                Self::Tiled(Tiled { a: Side::decode(codes), b: Side::decode(codes), c: Schedule::decode(codes) })
            }
            Family::Skinny => Self::Skinny(Skinny::decode(codes)),
            Family::Cpu => Self::Cpu(Cpu::decode(codes)),
            Family::Tensor => Self::Tensor(Tensor::decode(codes)),
            Family::Matrix => Self::Matrix(Matrix::decode(codes)),
            Family::Stream => Self::Stream(Stream::decode(codes)),
            Family::Residues => Self::Residues(Residues::decode(codes)),
        })
    }

    /// The parameters that run the same kernel once A and B have changed places.
    #[must_use]
    pub fn reflected(self) -> Self {
        match self {
            Self::Tiled(params) => Self::Tiled(params.reflected()),
            Self::Skinny(params) => Self::Skinny(Skinny { wide_is_b: !params.wide_is_b, ..params }),
            Self::Cpu(params) => Self::Cpu(Cpu { wide_is_b: !params.wide_is_b, ..params }),
            Self::Tensor(params) => Self::Tensor(Tensor { wide_is_b: !params.wide_is_b, ..params }),
            Self::Matrix(params) => Self::Matrix(Matrix { wide_is_b: !params.wide_is_b, ..params }),
            Self::Stream(params) => Self::Stream(Stream { wide_is_b: !params.wide_is_b, ..params }),
            Self::Residues(_) => self,
        }
    }

    /// Carries parameters from `geometry` to its canonical form, or back.
    #[must_use]
    pub fn reflected_for(self, geometry: &Geometry) -> Self {
        if geometry.is_reflected() { self.reflected() } else { self }
    }

    /// The same parameters, with k split among another number of groups.
    #[must_use]
    pub fn with_slices(mut self, slices: usize) -> Self {
        *self.slices_mut() = slices;
        self
    }

    /// The most groups among which k is split.
    pub fn slices(mut self) -> usize {
        *self.slices_mut()
    }

    /// The same, to be changed.
    #[inline]
    pub fn slices_mut(&mut self) -> &mut usize {
        match self {
            Self::Tiled(params) => &mut params.c.slices,
            Self::Skinny(params) => &mut params.slices,
            Self::Cpu(params) => &mut params.slices,
            Self::Tensor(params) => &mut params.slices,
            Self::Matrix(params) => &mut params.slices,
            Self::Stream(params) => &mut params.slices,
            Self::Residues(params) => &mut params.slices,
        }
    }

    /// Whether an element's bits depend only on its own row and column, wherever it lies in C. `UFO1` starts each tile at
    /// another place in k, and `HLF1` with `TFM0` judges a whole tile's sums together.
    pub fn has_uniform_sums(&self) -> bool {
        match self {
            Self::Tiled(params) => !params.c.stagger,
            Self::Tensor(params) => params.tf32 || !params.halves,
            Self::Skinny(_) | Self::Cpu(_) | Self::Matrix(_) | Self::Stream(_) | Self::Residues(_) => true,
        }
    }

    /// Whether they compute TF32 by scaling f32 and rounding it to f16.
    pub fn is_scaled_tf32(&self) -> bool {
        matches!(self, Self::Tensor(params) if params.tf32 && params.halves)
    }

    /// The strictest mode that these parameters satisfy on a type.
    pub fn arithmetic(&self, element: Element) -> Accuracy {
        match self {
            Self::Tensor(params) if element.component() == Element::F32 && params.tf32 => Accuracy::Tf32,
            Self::Tensor(params) if element.component() == Element::F32 && params.halves => Accuracy::Fast,
            Self::Tensor(_) if element.component() == Element::F32 => Accuracy::Standard,
            Self::Tensor(params) if params.bytes && !element.is_integer() => Accuracy::Standard,
            Self::Residues(params) if params.is_fast => Accuracy::Fast,
            Self::Residues(_) => Accuracy::Standard,
            Self::Tensor(_) | Self::Tiled(_) | Self::Skinny(_) | Self::Cpu(_) | Self::Matrix(_) | Self::Stream(_) => {
                Accuracy::Ieee
            }
        }
    }
}
