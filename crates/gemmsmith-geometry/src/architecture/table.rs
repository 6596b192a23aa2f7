//! The figures are from the vendors' ISA guides, data sheets and drivers. `live_registers` is what `cargo xtask vendors`
//! finds that their compilers manage.

use super::{Architecture, Core, MatrixUnit, Sample, Vendor};
use crate::params::matrix::Atom;

/// Every architecture that has a name.
pub static ALL: &[&Architecture] = &[
    &GFX906, &GFX90A, &GFX942, &GFX1030, &GFX1100, &GFX1201, &TGLLP, &DG2, &PVC, &BMG, &SM_70, &SM_75, &SM_80, &SM_86,
    &SM_89, &SM_90, &SM_100, &SM_120, &LLVMPIPE, &GENERIC,
];

/// Cautious: Mali has 64 registers and Apple 128, and a spill costs far more than a small tile.
pub const GENERIC: Architecture = Architecture {
    name: "generic",
    vendor: Vendor::Other,
    sub_group: 32,
    registers: 128,
    live_registers: 64,
    large_live_registers: None,
    core: Core {
        compute_units: 1,
        lanes: [64.0, 8.0],
        register_file: 64 << 10,
        resident_items: 2048,
        local_bytes: 64 << 10,
        memory_rate: 5.0,
    },
    matrix_unit: None,
    sample: Sample { name: "an unknown GPU", cores: 64, megahertz: 1500 },
};

/// Mesa's CPU device runs work-items in the lanes of a vector, as a GPU does.
pub const LLVMPIPE: Architecture = Architecture {
    name: "llvmpipe",
    sub_group: 8,
    core: Core { lanes: [8.0, 4.0], resident_items: 256, memory_rate: 4.0, ..GENERIC.core },
    sample: Sample { name: "llvmpipe", cores: 8, megahertz: 3000 },
    ..GENERIC
};

/// GCN.
pub(super) const GFX906: Architecture = Architecture {
    name: "gfx906",
    vendor: Vendor::Amd,
    sub_group: 64,
    registers: 256,
    live_registers: 128,
    core: Core { lanes: [64.0, 32.0], resident_items: 2560, memory_rate: 9.9, ..GENERIC.core },
    sample: Sample { name: "AMD Instinct MI50", cores: 60, megahertz: 1725 },
    ..GENERIC
};

/// CDNA 1 and 2.
pub(super) const GFX90A: Architecture = Architecture {
    name: "gfx90a",
    core: Core { lanes: [128.0, 64.0], register_file: 128 << 10, memory_rate: 9.3, ..GENERIC.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Mfma, lanes: 512.0 }),
    sample: Sample { name: "AMD Instinct MI210", cores: 104, megahertz: 1700 },
    ..GFX906
};

/// CDNA 3 and 4.
pub(super) const GFX942: Architecture = Architecture {
    name: "gfx942",
    core: Core { memory_rate: 8.3, ..GFX90A.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Mfma, lanes: 1024.0 }),
    sample: Sample { name: "AMD Instinct MI300X", cores: 304, megahertz: 2100 },
    ..GFX906
};

/// RDNA 1 and 2. From here on, the driver counts work-group processors, which are pairs of compute units.
pub(super) const GFX1030: Architecture = Architecture {
    name: "gfx1030",
    sub_group: 32,
    core: Core { lanes: [128.0, 8.0], local_bytes: 128 << 10, memory_rate: 6.3, ..GFX90A.core },
    sample: Sample { name: "AMD Radeon RX 6800 XT", cores: 36, megahertz: 2250 },
    ..GFX906
};

/// RDNA 3.
pub(super) const GFX1100: Architecture = Architecture {
    name: "gfx1100",
    core: Core { lanes: [256.0, 4.0], register_file: 192 << 10, memory_rate: 8.0, ..GFX1030.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Wmma11, lanes: 512.0 }),
    sample: Sample { name: "AMD Radeon RX 7900 XTX", cores: 48, megahertz: 2500 },
    ..GFX1030
};

/// RDNA 4.
pub(super) const GFX1201: Architecture = Architecture {
    name: "gfx1201",
    core: Core { memory_rate: 6.7, ..GFX1100.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Wmma12, lanes: 1024.0 }),
    sample: Sample { name: "AMD Radeon RX 9070 XT", cores: 32, megahertz: 2970 },
    ..GFX1030
};

/// Xe-LP, and what came before. Intel's driver counts execution units, and a thread of one runs a sub-group.
pub(super) const TGLLP: Architecture = Architecture {
    name: "tgllp",
    vendor: Vendor::Intel,
    sub_group: 8,
    registers: 128,
    live_registers: 80,
    large_live_registers: None,
    core: Core {
        compute_units: 16,
        lanes: [128.0, 0.0],
        register_file: 112 << 10,
        resident_items: 896,
        local_bytes: 128 << 10,
        memory_rate: 8.7,
    },
    matrix_unit: None,
    sample: Sample { name: "Intel Iris Xe", cores: 6, megahertz: 1300 },
};

/// Xe-HPG, and Xe-LPG, which may lack the matrix units.
pub(super) const DG2: Architecture = Architecture {
    name: "dg2",
    large_live_registers: Some(152),
    core: Core { register_file: 128 << 10, resident_items: 1024, memory_rate: 7.3, ..TGLLP.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Dpas8, lanes: 1024.0 }),
    sample: Sample { name: "Intel Arc A770", cores: 32, megahertz: 2400 },
    ..TGLLP
};

/// Xe-HPC.
pub(super) const PVC: Architecture = Architecture {
    name: "pvc",
    sub_group: 16,
    live_registers: 72,
    core: Core { compute_units: 8, lanes: [128.0, 128.0], memory_rate: 14.2, ..DG2.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Dpas16, lanes: 2048.0 }),
    sample: Sample { name: "Intel Data Center GPU Max 1100", cores: 56, megahertz: 1550 },
    ..DG2
};

/// Xe2 and later.
pub(super) const BMG: Architecture = Architecture {
    name: "bmg",
    core: Core { lanes: [128.0, 8.0], memory_rate: 8.0, ..PVC.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::Dpas16, lanes: 1024.0 }),
    sample: Sample { name: "Intel Arc B580", cores: 20, megahertz: 2850 },
    ..PVC
};

/// Volta, and what came before.
pub(super) const SM_70: Architecture = Architecture {
    name: "sm_70",
    vendor: Vendor::Nvidia,
    registers: 255,
    // Its cost model weighs spills, which are cheap there.
    live_registers: usize::MAX,
    sample: Sample { name: "NVIDIA V100", cores: 80, megahertz: 1530 },
    ..GENERIC
};

/// Turing.
pub(super) const SM_75: Architecture = Architecture {
    name: "sm_75",
    core: Core { lanes: [64.0, 2.0], resident_items: 1024, ..GENERIC.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::MmaSync8, lanes: 512.0 }),
    sample: Sample { name: "NVIDIA T4", cores: 40, megahertz: 1590 },
    ..SM_70
};

/// Ampere for data centres.
pub(super) const SM_80: Architecture = Architecture {
    name: "sm_80",
    core: Core { lanes: [64.0, 32.0], local_bytes: 164 << 10, memory_rate: 10.0, ..GENERIC.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::MmaSync16, lanes: 1024.0 }),
    sample: Sample { name: "NVIDIA A100", cores: 108, megahertz: 1410 },
    ..SM_70
};

/// Ampere for desktops.
pub(super) const SM_86: Architecture = Architecture {
    name: "sm_86",
    core: Core { lanes: [128.0, 2.0], resident_items: 1536, local_bytes: 100 << 10, ..GENERIC.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::MmaSync16, lanes: 256.0 }),
    sample: Sample { name: "NVIDIA GeForce RTX 3090", cores: 82, megahertz: 1695 },
    ..SM_70
};

/// Hopper.
pub(super) const SM_90: Architecture = Architecture {
    name: "sm_90",
    core: Core { lanes: [128.0, 64.0], local_bytes: 228 << 10, memory_rate: 12.0, ..GENERIC.core },
    matrix_unit: Some(MatrixUnit { atom: Atom::MmaSync16, lanes: 2048.0 }),
    sample: Sample { name: "NVIDIA H100 80GB HBM3", cores: 132, megahertz: 1980 },
    ..SM_70
};

/// Ada, whose multiprocessors are much like those of sm_86.
pub(super) const SM_89: Architecture = Architecture {
    name: "sm_89",
    sample: Sample { name: "NVIDIA GeForce RTX 4090", cores: 128, megahertz: 2520 },
    ..SM_86
};

/// Blackwell for data centres. Our kernels use none of its new instructions, so it counts as Hopper.
pub(super) const SM_100: Architecture =
    Architecture { name: "sm_100", sample: Sample { name: "NVIDIA B200", cores: 148, megahertz: 1965 }, ..SM_90 };

/// Blackwell for desktops, whose multiprocessors are much like those of sm_86.
pub(super) const SM_120: Architecture = Architecture {
    name: "sm_120",
    sample: Sample { name: "NVIDIA GeForce RTX 5090", cores: 170, megahertz: 2410 },
    ..SM_86
};
