//! The tiled family: load maps, local tiles, and copies of the operands.

use gemmsmith_geometry::{
    DeviceProfile, Element,
    params::tiled::{Buffering, Order, Side, Source, Tiled},
};

use crate::{
    NotDerivable, Product, Reduction,
    draft::{Division, Draft, ShapeToDivide, Tiling},
    workspace::{Needs, bytes},
};

/// A tiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters, for the canonical problem.
    pub params: Tiled,
    /// How A and B are loaded.
    pub loaders: [Loader; 2],
    /// The local tiles of each operand.
    pub buffers: usize,
    /// The values of k to which the last step is rounded up. Unless the kernel trims that step, they are its whole depth.
    pub tail_run: usize,
    /// The cap on each work-item's registers.
    pub register_cap: Option<usize>,
    /// Whether groups can add their slices to C by atomics, where there is no workspace for them.
    pub(crate) can_add_to_c: bool,
}

/// How a group loads one operand's tile. Pairs are `[across k, along k]`, counted in vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Loader {
    /// Work-items along this side of the group.
    pub lanes: usize,
    /// Whether the operand, or its copy, is contiguous along k.
    pub along_k: bool,
    /// The piece that one work-item loads.
    pub piece: [usize; 2],
    /// The pieces in the tile.
    pub pieces: [usize; 2],
    /// The elements from one value of k to the next in local memory.
    pub pitch: usize,
    /// The neighbouring elements of a micro tile that are read at once.
    pub run: usize,
}

/// How the copy of one matrix lies in the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CopyLayout {
    pub leading: usize,
    /// 0 if the operand is read where it lies.
    pub elements: usize,
}

/// The values of k that a work-item packs at once: 32 bytes of f32, which is a sector of a GPU's memory.
pub const PACKED_RUN: usize = 8;

impl Kernel {
    /// Where the main kernel reads input 0 or 1 from.
    pub fn source(&self, side: usize) -> Source {
        [self.params.a, self.params.b][side].source
    }

    /// Whether an earlier kernel copies that input to the workspace.
    pub fn is_copied(&self, side: usize) -> bool {
        self.source(side) != Source::InPlace
    }

    pub(crate) fn copy_layout(&self, side: usize, product: &Product) -> CopyLayout {
        let input = product.inputs[side];
        match self.source(side) {
            Source::Copied => {
                let [length, lines] = if input.along_k { [product.k, input.rows] } else { [input.rows, product.k] };
                // MIOpenGEMM's remainders, which keep A's and B's lines on different memory channels.
                let remainder = [3, 6][side];
                let leading = length.saturating_sub(remainder).next_multiple_of(16) + remainder;
                CopyLayout { leading, elements: bytes([leading, lines]) }
            }
            Source::NormalForm => {
                let tile = self.loaders[side].lanes * [self.params.a, self.params.b][side].micro_tile;
                CopyLayout { leading: tile, elements: bytes([input.rows.next_multiple_of(tile), product.k]) }
            }
            Source::InPlace => CopyLayout { leading: input.leading, elements: 0 },
        }
    }
}

pub(crate) fn draft(product: Product, params: Tiled, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    let schedule = params.c;
    let lanes =
        schedule.group_shape().ok_or(NotDerivable::GroupShape { size: schedule.group_size, skew: schedule.skew })?;
    let [fast, slow] = if schedule.items_along_b { [lanes[1], lanes[0]] } else { lanes };
    let warps_fit = schedule.warp_width == 0 || fast >= schedule.warp_width && slow >= 32 / schedule.warp_width;
    NotDerivable::conflict_if(
        !warps_fit,
        "blocks of WRP by 32 / WRP work-items do not tile the group: change WRP, SKW or MIA",
    )?;
    let is_asynchronous = schedule.buffering == Buffering::Asynchronous;
    NotDerivable::conflict_if(
        (is_asynchronous || schedule.buffering == Buffering::Pipelined) && schedule.depth == 1,
        "DBL2 and DBL3 need UNR2 or more",
    )?;
    NotDerivable::conflict_if(is_asynchronous && schedule.stagger, "DBL3 needs UFO0")?;
    if schedule.resident_groups > 0 && profile.compute_capability.is_none() {
        return Err(NotDerivable::Unsupported("a cap on registers (set RES0)"));
    }
    let register_cap = (schedule.resident_groups > 0)
        .then(|| profile.architecture().register_cap(schedule.resident_groups, schedule.group_size));

    let loaders =
        [loader(&product, 0, &params, params.a, lanes[0])?, loader(&product, 1, &params, params.b, lanes[1])?];
    let tile = [lanes[0] * params.a.micro_tile, lanes[1] * params.b.micro_tile];

    let buffers = match schedule.buffering {
        Buffering::Single => 1,
        Buffering::Asynchronous => 3,
        Buffering::Double | Buffering::Pipelined => 2,
    };
    // Small micro tiles get the products whose k is short, where the zeros past k would be much of the work.
    let is_small = params.a.micro_tile * params.b.micro_tile <= 32;
    let trims_tail = is_small && schedule.buffering == Buffering::Asynchronous && schedule.depth.is_multiple_of(4);
    let tail_run = if trims_tail { 4 } else { schedule.depth };
    let has_atomics = product.element == Element::F32 || product.element == Element::F64 && profile.has_wide_atomics;
    let can_add_to_c = has_atomics && product.form().has_plain_output() && !schedule.fused_reduction;
    let kernel = Kernel { params, loaders, buffers, tail_run, register_cap, can_add_to_c };

    let tile_bytes = buffers * schedule.depth * (loaders[0].pitch + loaders[1].pitch) * product.sum_bytes();
    // Not every GPU fuses a product of integers with its sum.
    let products = if product.element.is_integer() { params.a.micro_tile * params.b.micro_tile / 2 } else { 0 };
    Ok(Draft {
        product,
        tiling: Tiling { tile, depth: schedule.depth, group_size: schedule.group_size },
        local_bytes: tile_bytes + if schedule.fused_reduction { 16 } else { 0 },
        local_limit: profile.local_bytes,
        live_registers: (live_values(&params, tile) + products) * product.sum_bytes() / 4,
        baked_sizes: schedule.baked_sizes,
        kernel,
    })
}

#[inline]
pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    let product = to_divide.product;
    let schedule = &kernel.params.c;
    let grid = to_divide.grid().with_band(match schedule.order {
        Order::ByRow => usize::MAX,
        Order::SuperColumns => (schedule.active_groups / to_divide.slices).isqrt(),
        Order::ByColumn => 1,
    });
    let inputs = [0, 1].map(|side| {
        let input = &product.inputs[side];
        bytes([kernel.copy_layout(side, product).elements, input.matrices, input.element.bytes()])
    });
    let (mut reduction, needs) = grid.ordered_reduction(product, schedule.fused_reduction)?;
    let mut workspace = Needs { inputs, ..needs }.aligned(product);
    let has_one_type = product.signature.elements() == [product.element; 3];
    if workspace.bytes > to_divide.workspace_cap && has_one_type && (grid.slices == 1 || kernel.can_add_to_c) {
        // MIOpenGEMM's caps leave room for neither alignment nor partial sums.
        workspace = Needs { inputs, ..Needs::default() }.lay_out(product.element.bytes(), product.element.bytes());
        reduction = if grid.slices > 1 { Reduction::Atomic } else { reduction };
    }
    Ok(Division { grid, reduction, workspace, wide_indices: schedule.wide_indices })
}

/// The sums, the operands of the multiplies in hand, and the loads in flight.
fn live_values(params: &Tiled, tile: [usize; 2]) -> usize {
    let a = params.a.micro_tile;
    let b = params.b.micro_tile;
    let schedule = params.c;
    let loaded = (tile[0] + tile[1]) * schedule.depth / schedule.group_size;
    match schedule.buffering {
        Buffering::Asynchronous => a * b + a + b,
        Buffering::Pipelined => a * b + 2 * (a + b) + loaded,
        Buffering::Single => a * b + loaded.max(a + b),
        Buffering::Double => a * b + a + b + loaded,
    }
}

fn loader(product: &Product, index: usize, params: &Tiled, side: Side, lanes: usize) -> Result<Loader, NotDerivable> {
    let input = product.inputs[index];
    let operand = product.name(index);
    let tile = lanes * side.micro_tile;
    let depth = params.c.depth;
    let width = side.vector_width;
    let items = params.c.group_size;
    let loads_quads = width == 4 && side.source == Source::InPlace && params.c.buffering != Buffering::Asynchronous;
    NotDerivable::conflict_if(
        input.element.is_blocked() && !loads_quads,
        "weights in blocks need VEW4 and WOS0, and cannot have DBL3",
    )?;
    // The normal form is contiguous across k, however the operand lies.
    let along_k = input.along_k && side.source != Source::NormalForm;
    let length = if along_k { depth } else { tile };
    if length % width != 0 {
        return Err(NotDerivable::VectorWidth { operand, width, length });
    }
    let vectors = if along_k { [tile, depth / width] } else { [tile / width, depth] };
    let loads = vectors[0] * vectors[1];
    if loads % items != 0 {
        return Err(NotDerivable::UnevenLoads { operand, loads, items });
    }
    let share = loads / items;
    let long = greatest_common_divisor(share, vectors[usize::from(side.piece_along_k)]);
    let piece = if side.piece_along_k { [share / long, long] } else { [long, share / long] };
    Ok(Loader {
        lanes,
        along_k,
        piece,
        pieces: [vectors[0] / piece[0], vectors[1] / piece[1]],
        pitch: tile + side.padding * width,
        run: greatest_common_divisor(width, side.micro_tile),
    })
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
