//! What no driver reports of a GPU: its registers, its lanes and its matrix units.

mod table;

use std::{
    hash::{Hash, Hasher},
    str::FromStr,
};

pub use table::{ALL, GENERIC, LLVMPIPE};

use crate::{Error, error::choose, params::matrix::Atom};

/// Whose compiler and instructions an architecture has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    /// AMD.
    Amd,
    /// Intel.
    Intel,
    /// NVIDIA.
    Nvidia,
    /// Any other, or one that is not known.
    Other,
}

/// GPUs that want the same kernels. It is known by its name.
#[derive(Debug)]
pub struct Architecture {
    /// What the vendor's compiler calls one of them.
    pub name: &'static str,
    /// Whose it is.
    pub vendor: Vendor,
    /// The work-items that run in lock step: a warp or a wavefront.
    pub sub_group: usize,
    /// The 32-bit registers that a work-item can have.
    pub registers: usize,
    /// The values that a kernel can keep in them with no spill. The compiler needs the rest.
    pub live_registers: usize,
    /// The same in Intel's large-GRF mode, in which half as many work-items are resident.
    pub large_live_registers: Option<usize>,
    /// What one of its cores has.
    pub core: Core,
    /// Its matrix instruction, if it has one.
    pub matrix_unit: Option<MatrixUnit>,
    /// A well-known device, for use where none is present.
    pub sample: Sample,
}

impl PartialEq for Architecture {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Architecture {}

impl Hash for Architecture {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

impl FromStr for &'static Architecture {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        choose("a profile", text, ALL, |architecture| architecture.name)
    }
}

/// What a group runs on: NVIDIA's multiprocessor, AMD's compute unit or work-group processor, Intel's Xe-core.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Core {
    /// The compute units that the driver reports for each.
    pub compute_units: usize,
    /// Multiply-adds in a cycle, of f32 and of f64.
    pub lanes: [f64; 2],
    /// Its 32-bit registers.
    pub register_file: usize,
    /// The work-items that it can keep resident.
    pub resident_items: usize,
    /// Its local memory, which the resident groups share.
    pub local_bytes: usize,
    /// Its share of the bytes from memory in a cycle, on the sample.
    pub memory_rate: f64,
}

/// The matrix instruction of a core.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatrixUnit {
    /// The instruction.
    pub atom: Atom,
    /// Multiply-adds of 16-bit values in a cycle.
    pub lanes: f64,
}

/// A device of some architecture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The name under which it is sold.
    pub name: &'static str,
    /// The number of its cores.
    pub cores: usize,
    /// Their highest clock rate.
    pub megahertz: usize,
}

impl Architecture {
    /// The one of this very name.
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|architecture| architecture.name.eq_ignore_ascii_case(name))
    }

    /// That of a target of AMD's compiler, such as `gfx1103`. The last two digits are the minor version and the stepping.
    pub fn of_amd(target: &str) -> Option<&'static Self> {
        let digits = target.strip_prefix("gfx")?;
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        Some(match (major.parse::<u32>().ok()?, rest) {
            (9, "08" | "0a") => &table::GFX90A,
            (9, _) if rest >= "40" => &table::GFX942,
            (..=9, _) => &table::GFX906,
            (10, _) => &table::GFX1030,
            (11, _) => &table::GFX1100,
            (12.., _) => &table::GFX1201,
        })
    }

    /// That of an Intel GPU's `CL_DEVICE_IP_VERSION_INTEL`.
    pub fn of_intel(ip_version: u32) -> &'static Self {
        match (ip_version >> 22, ip_version >> 14 & 0xff) {
            (12, 60 | 61) => &table::PVC,
            (12, 55..) => &table::DG2,
            (20.., _) => &table::BMG,
            _ => &table::TGLLP,
        }
    }

    /// That of an NVIDIA GPU's compute capability.
    pub fn of_nvidia(capability: u32) -> &'static Self {
        match capability {
            89 => &table::SM_89,
            90 => &table::SM_90,
            100 => &table::SM_100,
            120 => &table::SM_120,
            86.. => &table::SM_86,
            80.. => &table::SM_80,
            75.. => &table::SM_75,
            _ => &table::SM_70,
        }
    }

    /// NVIDIA's number for it.
    pub fn compute_capability(&self) -> Option<u32> {
        self.name.strip_prefix("sm_")?.parse().ok()
    }

    /// The most values that a kernel can keep in registers.
    pub fn most_live_registers(&self) -> usize {
        self.large_live_registers.unwrap_or(self.live_registers)
    }

    /// The most registers that a work-item may have if `groups` groups, at least one, are to fit a core. NVIDIA's GPUs
    /// allocate them in eights, and a work-item can address 255.
    pub fn register_cap(&self, groups: usize, group_size: usize) -> usize {
        let resident_items = groups * group_size.max(self.sub_group);
        (self.core.register_file / resident_items / 8 * 8).min(255)
    }
}
