//! The tensor family on NVIDIA's matrix units: the ring of stages, the registers of each role, and stream-k.

use gemmsmith_geometry::{
    DeviceProfile, Element, NvidiaUnits,
    params::tensor::{Atom, Feed, Tensor},
};

use crate::{
    Draft, Grid, NARROW_INDEX_LIMIT, NotDerivable, Product, Reduction, Sharing,
    workspace::{Needs, bytes},
};

const WARPGROUP: usize = 128;
const REGISTER_FILE: usize = 64 << 10;
/// The bytes of a swizzled line, which is also one step of k.
const LINE: usize = 128;
/// Swizzled blocks start on a multiple of this, and each resident group costs as much again.
const PAGE: usize = 1024;
/// The matrix units truncate as they add. Past this depth the bias would show in a 16-bit result.
const DEEPEST_TRUNCATED_SUM: usize = 1 << 17;

/// The numbers that the matrix units multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// f32 as three bf16 parts.
    Split,
    /// f32 rounded to TF32.
    Tf32,
    /// f16 or bf16, as stored.
    Short,
    /// f64, as stored.
    Double,
}

/// A tensor kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// Tiles that one group computes alone.
    pub whole_tiles: usize,
    /// Groups that share the steps of the other tiles.
    pub sharers: usize,
    /// How they do.
    #[doc(hidden)]
    pub sharing: Sharing,
}

/// One operand's share of a stage, in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// Its elements as they are stored.
    pub raw: usize,
    /// Its elements in the instruction's format.
    pub planes: usize,
}

impl Block {
    /// Both parts, each on a page of its own.
    pub fn bytes(&self) -> usize {
        self.raw + self.planes.next_multiple_of(PAGE)
    }
}

pub(crate) fn derive(product: Product, params: Tensor, profile: &DeviceProfile) -> Result<Draft, NotDerivable> {
    let units = profile.nvidia_units.ok_or(NotDerivable::Unsupported("NVIDIA's matrix units"))?;
    let product = product.transposed_if(params.wide_is_b);
    let format = match product.element.component() {
        Element::F32 if params.tf32 => Format::Tf32,
        Element::F32 => Format::Split,
        Element::F64 => Format::Double,
        Element::F16 | Element::Bf16 => Format::Short,
        _ => return Err(NotDerivable::Unsupported("matrix units for this type")),
    };
    let feeds = [params.wide_feed, params.narrow_feed];
    check_choices(&params, format, &units)?;
    check_feeds(&product, &params)?;

    // A complex column of the narrow operand unfolds into two real ones, which give the two parts of its sums.
    let plane_rows = [64 * params.row_blocks * params.consumers, params.columns];
    let (tile, depth) = ([plane_rows[0], plane_rows[1] / product.element.components()], LINE / product.element.bytes());
    let is_single = matches!(format, Format::Split | Format::Tf32);
    let converts = is_single && params.narrow_feed != Feed::Packed;
    let blocks = [0, 1].map(|side| {
        let lines = if product.inputs[side].along_k { tile[side] } else { tile[side].next_multiple_of(depth) };
        let (packed, row_bytes) =
            (feeds[side] == Feed::Packed, if format == Format::Split { LINE * 3 / 2 } else { LINE });
        let has_planes = packed || side == 1 && converts;
        Block {
            raw: if packed { 0 } else { lines * LINE },
            planes: if has_planes { plane_rows[side] * row_bytes } else { 0 },
        }
    });
    if params.wide_feed == Feed::Mapped {
        NotDerivable::unless_within("rows in one mapped copy", tile[0], 256)?;
    }
    let wide_in_registers = params.atom != Atom::Wgmma || is_single && params.wide_feed != Feed::Packed;
    let (registers, rebalanced) = registers(&params, format, wide_in_registers, profile)?;

    let mut grid =
        Grid::new(&product, tile, depth, params.slices, WARPGROUP * (params.consumers + 1)).with_band(params.band);
    let resident = profile.compute_units.max(1) * params.resident_groups;
    let tail = grid.tile_count % resident;
    let sharing = Sharing::new(tail, grid.steps, resident.min(tail * grid.slices));
    let (shared, sharers) = (sharing.tiles, sharing.groups());
    (grid.groups, grid.slices) = (resident.min(grid.tile_count.max(sharers)), sharers.div_ceil(tail.max(1)).max(1));
    let whole_tiles = grid.tile_count - shared;
    if format == Format::Short {
        let deepest = if whole_tiles > 0 { product.k } else { product.k / grid.slices };
        NotDerivable::unless_within("values of k in one truncating sum (raise ICE)", deepest, DEEPEST_TRUNCATED_SUM)?;
    }

    let packed_bytes =
        |side: usize| bytes([blocks[side].planes, grid.tiles[side], grid.steps, product.inputs[side].matrices]);
    let needs = Needs {
        counters: shared > 0,
        inputs: [0, 1].map(|side| if feeds[side] == Feed::Packed { packed_bytes(side) } else { 0 }),
        partials: bytes([sharing.slots(), tile[0], tile[1], product.sum_bytes()]),
        maps: if feeds.contains(&Feed::Mapped) { grid.groups * 2 * LINE } else { 0 },
    };
    Ok(Draft {
        product,
        grid,
        reduction: Reduction::Fused,
        workspace: needs.aligned(&product),
        local_bytes: params.stages * (blocks[0].bytes() + blocks[1].bytes()) + PAGE,
        local_limit: ((units.local_bytes + PAGE) / params.resident_groups).saturating_sub(PAGE),
        wide_indices: bytes([shared, grid.steps, sharers + 1]) >= NARROW_INDEX_LIMIT,
        baked_sizes: params.baked_sizes,
        kernel: crate::Kernel::Tensor(Kernel {
            params,
            format,
            blocks,
            converts,
            wide_in_registers,
            registers,
            rebalanced,
            needs_sm_90a: params.atom == Atom::Wgmma || rebalanced.is_some() || feeds.contains(&Feed::Mapped),
            whole_tiles,
            sharers,
            sharing,
        }),
    })
}

pub(crate) fn check_choices(params: &Tensor, format: Format, units: &NvidiaUnits) -> Result<(), NotDerivable> {
    let feeds = [params.wide_feed, params.narrow_feed];
    if params.atom == Atom::Wgmma && !units.has_wgmma {
        return Err(NotDerivable::Unsupported("wgmma (set ATM0)"));
    }
    if feeds.contains(&Feed::Mapped) && !units.has_tensor_maps {
        return Err(NotDerivable::Unsupported("tensor maps (set WFE and NFE to 0 or 2)"));
    }
    let (double, single) = (format == Format::Double, matches!(format, Format::Split | Format::Tf32));
    let conflicts = [
        (params.tf32 && !single, "TFM1 is for f32 only"),
        (double && params.atom == Atom::Wgmma, "wgmma has no f64 form: set ATM0"),
        (double && feeds.contains(&Feed::Packed), "f64 operands are never packed: set WFE and NFE to 0 or 1"),
        (single && params.narrow_feed == Feed::Mapped, "a narrow f32 operand must be converted: set NFE to 0 or 2"),
        (params.ready_stages >= params.stages, "RDY must be less than STG"),
    ];
    conflicts.into_iter().try_for_each(|(conflict, message)| NotDerivable::conflict_if(conflict, message))
}

fn check_feeds(product: &Product, params: &Tensor) -> Result<(), NotDerivable> {
    let splits_a_column = product.element.is_complex() && !params.columns.is_multiple_of(16);
    NotDerivable::conflict_if(splits_a_column, "complex types need a COL that is a multiple of 16")?;
    for (input, feed) in product.inputs.iter().zip([params.wide_feed, params.narrow_feed]) {
        let slides = input.leading < if input.along_k { product.k } else { input.rows };
        let is_narrower = input.element != product.element;
        let conflicts = [
            (feed == Feed::Mapped && slides, "lines that overlap cannot be mapped: set WFE and NFE to 0 or 2"),
            (feed == Feed::Mapped && input.element.bytes() > 8, "c64 cannot be mapped: set WFE and NFE to 0"),
            (
                feed != Feed::Packed && is_narrower,
                "a 16-bit operand beside another type must be packed: set its feed to 2",
            ),
            (params.tf32 && is_narrower, "TFM1 is for f32 only"),
        ];
        conflicts.into_iter().try_for_each(|(conflict, message)| NotDerivable::conflict_if(conflict, message))?;
    }
    Ok(())
}

/// The registers at launch, and those of the two roles if the consumers need more than that.
fn registers(
    params: &Tensor,
    format: Format,
    wide_in_registers: bool,
    profile: &DeviceProfile,
) -> Result<(usize, Option<[usize; 2]>), NotDerivable> {
    const ADDRESSES: usize = 24;
    const COMFORT: usize = 24;
    const DOUBLE_MMA: usize = 64;
    // wgmma sums split parts in a second set of accumulators.
    let words = if format == Format::Double || format == Format::Split && params.atom == Atom::Wgmma { 2 } else { 1 };
    let fragments = usize::from(wide_in_registers) * if format == Format::Split { 24 } else { 16 };
    let needed = params.row_blocks * (params.columns / 2 * words + fragments) + ADDRESSES;

    let warpgroups = params.consumers + 1;
    let launch = (REGISTER_FILE / (WARPGROUP * warpgroups * params.resident_groups)).min(255) / 8 * 8;
    if params.atom == Atom::Wgmma {
        // The assembler wants room for one whole instruction before the roles trade registers.
        NotDerivable::unless_within("registers for one wgmma (lower COL)", params.columns / 2 + ADDRESSES + 2, launch)?;
    }
    if format == Format::Double && profile.compute_capability >= Some(90) {
        // The same goes for the larger f64 instruction of these architectures.
        NotDerivable::unless_within("registers for one f64 mma (lower WGS or RES)", DOUBLE_MMA, launch)?;
    }
    let consumers_get =
        |producer: usize| ((launch * warpgroups).saturating_sub(producer) / params.consumers).min(240) / 8 * 8;
    let producer = [88, 72, 56].into_iter().find(|&producer| consumers_get(producer) >= needed + COMFORT).unwrap_or(40);
    let can_trade = profile.nvidia_units.is_some_and(|units| units.has_wgmma);
    let rebalance = can_trade && needed + COMFORT > launch && consumers_get(producer) > launch;
    let rebalanced = rebalance.then_some([producer, consumers_get(producer)]);
    NotDerivable::unless_within(
        "registers for each work-item",
        needed,
        rebalanced.map_or(launch, |[_, consumers]| consumers),
    )?;
    Ok((launch, rebalanced))
}
