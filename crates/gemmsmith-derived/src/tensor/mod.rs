//! The tensor family on NVIDIA's matrix units: the ring of stages, the registers of each role, and stream-k.

mod block;
mod choices;
mod registers;
mod scaling;
mod schedule;
mod staging;

pub use block::Block;
pub(crate) use choices::check_choices;
use gemmsmith_geometry::{
    DeviceProfile, Element,
    params::tensor::{Atom, Feed, Tensor},
};
pub use scaling::Scaling;
pub use schedule::Schedule;
pub use staging::Staging;

use crate::{
    Grid, NotDerivable, Product, Reduction,
    draft::{Division, Draft, NARROW_INDEX_LIMIT, ShapeToDivide, Tiling},
    workspace::{Needs, bytes},
};

const WARPGROUP: usize = 128;
/// The bytes of a swizzled line, which is also one step of k.
const LINE: usize = 128;
/// Swizzled blocks start on a multiple of this, and each resident group costs as much again.
const PAGE: usize = 1024;
/// The matrix units truncate as they add. Past this depth the bias would show in a 16-bit result.
pub const DEEPEST_TRUNCATED_SUM: usize = 1 << 17;
/// What the values of a longer row lose to f16's range might not fit the 32 bits in which packing counts it.
const LONGEST_SCALED_ROW: usize = 1 << 24;

/// The numbers that the matrix units multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// f32 as three bf16 parts.
    Split,
    /// f32 rounded to TF32.
    Tf32,
    /// f16 or bf16, as stored.
    Short,
    /// f64, as stored.
    Double,
    /// f32, scaled, as two f16 parts.
    Halves,
    /// f32, scaled and rounded to f16, which has as many significant bits as TF32.
    ScaledTf32,
    /// i8, as stored.
    Integer,
    /// fp8, as stored.
    Fp8,
}

impl Format {
    /// Whether the operands are f32, and so must be converted.
    pub fn is_of_f32(self) -> bool {
        matches!(self, Self::Split | Self::Tf32 | Self::Halves | Self::ScaledTf32)
    }

    /// Whether they take one byte.
    pub fn is_of_bytes(self) -> bool {
        matches!(self, Self::Integer | Self::Fp8)
    }
}

/// A tensor kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters, for the canonical problem.
    pub params: Tensor,
    /// The numbers that are multiplied.
    pub format: Format,
    /// The wide and the narrow operand's share of a stage.
    pub blocks: [Block; 2],
    /// Whether the producer converts the narrow operand to the instruction's format.
    pub converts: bool,
    /// Whether the wide operand goes through the consumers' registers.
    pub wide_in_registers: bool,
    /// Registers of each work-item at launch.
    pub registers: usize,
    /// Registers of the producer and of the consumers, if the one hands some to the others.
    pub rebalanced: Option<[usize; 2]>,
    /// Whether the kernel uses instructions of `sm_90a`.
    pub needs_sm_90a: bool,
    /// How results reach TMA, if they do.
    pub staging: Option<Staging>,
    /// Whether each operand's last, partial tile has a tensor map of its own.
    pub has_edge_maps: [bool; 2],
}

impl Kernel {
    fn new(
        product: &Product,
        params: Tensor,
        format: Format,
        tiling: Tiling,
        profile: &DeviceProfile,
    ) -> Result<Self, NotDerivable> {
        let converts = format.is_of_f32() && params.narrow_feed == Feed::Direct;
        let needs_conversion = format.is_of_f32() || product.blocked_side() == Some(0);
        let consumers_convert = needs_conversion && params.wide_feed != Feed::Packed;
        // Only `wgmma` can read the wide operand from local memory.
        let wide_in_registers = params.atom != Atom::Wgmma || consumers_convert;
        let (registers, rebalanced) =
            registers::registers(&params, product.element, format, wide_in_registers, profile)?;
        Ok(Self {
            params,
            format,
            blocks: [0, 1].map(|side| Block::new(side, product, &params, format, tiling, converts)),
            converts,
            wide_in_registers,
            registers,
            rebalanced,
            needs_sm_90a: params.atom == Atom::Wgmma || rebalanced.is_some() || has_maps(&params),
            staging: Staging::new(product, &params)?,
            has_edge_maps: [0, 1].map(|side| has_edge_map(side, product, &params)),
        })
    }

    /// Whether an earlier kernel packs input 0 or 1 into the workspace.
    pub fn is_packed(&self, side: usize) -> bool {
        self.params.feeds()[side] == Feed::Packed
    }

    /// Whether that input is packed with a scale for each row.
    pub fn is_scaled(&self, side: usize) -> bool {
        self.params.halves && self.is_packed(side)
    }

    /// How the groups divide the tiles of a grid that was derived with this kernel.
    pub fn schedule(&self, grid: &Grid) -> Schedule {
        Schedule {
            slices: grid.slices,
            groups: grid.groups / self.params.cluster,
            uncut_units: grid.tile_count * grid.slices - grid.relayed_units,
            relayed_units: grid.relayed_units,
        }
    }

    /// The local memory of the stages, and of the results on their way out.
    pub fn buffer_bytes(&self) -> usize {
        let stage = self.blocks[0].bytes() + self.blocks[1].bytes();
        self.params.stages * stage + self.params.consumers * (self.params.staging_kibibytes << 10)
    }
}

pub(crate) fn draft(product: Product, params: Tensor, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    let units = profile.nvidia_units.ok_or(NotDerivable::Unsupported("NVIDIA's matrix units"))?;
    let mut product = product.transposed_if(params.wide_is_b);
    let format = format_of(&product, &params)?;
    if format.is_of_bytes() {
        product.element = product.inputs[0].element;
    }
    check_choices(&params, format, profile)?;
    choices::check_feeds(&product, &params)?;

    let tiling = Tiling {
        // A complex column of the narrow operand unfolds into two real ones, which give the two parts of its sums.
        tile: [64 * params.row_blocks * params.consumers, params.columns / product.element.components()],
        depth: LINE / if format == Format::ScaledTf32 { Element::F16.bytes() } else { product.element.bytes() },
        group_size: WARPGROUP * (params.consumers + 1),
    };
    if params.wide_feed == Feed::Mapped {
        NotDerivable::unless_within("rows in one mapped copy", tiling.tile[0], 256)?;
    }
    let kernel = Kernel::new(&product, params, format, tiling, profile)?;

    // Each resident group loses a page to the driver.
    let local_limit = ((units.local_bytes + PAGE) / params.resident_groups).saturating_sub(PAGE);
    Ok(Draft {
        product,
        tiling,
        local_bytes: kernel.buffer_bytes() + PAGE,
        local_limit,
        live_registers: 0,
        baked_sizes: params.baked_sizes,
        kernel,
    })
}

#[inline]
pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    let product = to_divide.product;
    for (input, feed) in product.inputs.iter().zip(kernel.params.feeds()) {
        let slides = input.leading < if input.along_k { product.k } else { input.rows };
        NotDerivable::conflict_if(
            feed == Feed::Mapped && slides,
            "lines that overlap cannot be mapped: set WFE and NFE to 0 or 2",
        )?;
    }
    let grid = scheduled_grid(&kernel.params, to_divide);
    if kernel.format == Format::Short {
        let deepest = product.k / grid.slices;
        NotDerivable::unless_within("values of k in one truncating sum (raise ICE)", deepest, DEEPEST_TRUNCATED_SUM)?;
    }
    if kernel.format == Format::ScaledTf32 {
        NotDerivable::unless_within("values of k in a scaled row (set HLF0)", product.k, LONGEST_SCALED_ROW)?;
    }
    // The tile scheduler multiplies the relayed steps by a group's number.
    let largest_index = bytes([grid.relayed_units, grid.steps, grid.groups + 1]);
    Ok(Division {
        grid,
        reduction: Reduction::Fused,
        workspace: needs(product, &grid, kernel, to_divide.compute_units).aligned(product),
        wide_indices: largest_index >= NARROW_INDEX_LIMIT,
    })
}

fn format_of(product: &Product, params: &Tensor) -> Result<Format, NotDerivable> {
    NotDerivable::conflict_if(
        params.bytes && !product.signature.has_byte_inputs(),
        "BYT1 needs A and B both in i8, or both in fp8",
    )?;
    Ok(match product.element.component() {
        Element::I8 if params.bytes => Format::Integer,
        Element::I8 => return Err(NotDerivable::Conflict("i8 needs BYT1")),
        _ if params.bytes => Format::Fp8,
        Element::F32 if params.tf32 && params.halves => Format::ScaledTf32,
        Element::F32 if params.tf32 => Format::Tf32,
        Element::F32 if params.halves => Format::Halves,
        Element::F32 => Format::Split,
        Element::F64 => Format::Double,
        Element::F16 | Element::Bf16 => Format::Short,
        _ => return Err(NotDerivable::Unsupported("matrix units for this type")),
    })
}

/// Whether input 0 or 1 has a tensor map for its last, partial tile. Such a map leaves stale lines in the stage, and stale
/// f32 would make the tile look as if it needed repair.
fn has_edge_map(side: usize, product: &Product, params: &Tensor) -> bool {
    let is_multicast = side == 1 && params.cluster > 1;
    let is_one_box = product.inputs[side].along_k && !is_multicast;
    params.feeds()[side] == Feed::Mapped && is_one_box && product.element.bytes() <= 2
}

fn has_maps(params: &Tensor) -> bool {
    params.staging_kibibytes > 0 || params.feeds().contains(&Feed::Mapped)
}

/// Divides the product among the groups. A cluster is scheduled as one group, with its tiles one above the other.
fn scheduled_grid(params: &Tensor, to_divide: &ShapeToDivide<'_>) -> Grid {
    let ShapeToDivide { product, tiling, slices, compute_units, .. } = *to_divide;
    let tile = tiling.tile;
    let block = [tile[0] * params.cluster, tile[1]];
    let grid = Grid::new(product, Tiling { tile: block, ..tiling }, slices).with_band(params.band);
    let resident = (compute_units / params.cluster).max(1) * params.resident_groups;
    // A step of one product is over soon, beside the time that it takes to hand on the sums of a large tile.
    let is_quick = product.element.bytes() <= 2 || params.tf32;
    let relay_steps = if is_quick && params.columns * params.row_blocks >= 128 { 9 } else { 3 };
    let schedule = Schedule::new(grid.tile_count, grid.steps, resident, slices, relay_steps);
    let Schedule { slices, groups, relayed_units, .. } = schedule;
    Grid { tile, groups: params.cluster * groups, slices, relayed_units, ..grid }
}

fn needs(product: &Product, grid: &Grid, kernel: &Kernel, compute_units: usize) -> Needs {
    let slots = kernel.schedule(grid).slots();
    let mut needs = Needs {
        counters: slots > 0,
        partials: bytes([slots, grid.block[0], grid.block[1], product.sum_bytes()]),
        ..Needs::default()
    };
    if has_maps(&kernel.params) {
        // Two for each input, and one of the output for each consumer.
        needs.maps = grid.groups * (4 + kernel.params.consumers) * LINE;
    }
    for (side, input) in product.inputs.iter().enumerate() {
        if kernel.is_packed(side) {
            needs.inputs[side] =
                bytes([kernel.blocks[side].planes, grid.group_tiles(side), grid.steps, input.matrices]);
        }
        if kernel.is_scaled(side) {
            let scaling = Scaling::new(side, kernel.format, product, grid, compute_units);
            needs.scales[side] = scaling.workspace_bytes(input.matrices);
            needs.counters |= scaling.spans > 1;
        }
    }
    needs
}
