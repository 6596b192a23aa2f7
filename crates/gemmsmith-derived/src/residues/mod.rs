//! The residues family: f64, c64 and c32 from exact i8 products, one or two for each of several coprime moduli.
//!
//! Its own program has only small kernels. They measure the operands, prove that rounding them to integers is accurate
//! enough, split them into residues, and join the products' residues. The i8 products are other families' kernels, and so
//! is the fall-back for data that fails the proof. Those are its [`Parts`], and its [steps](Derived::residue_steps) put
//! all of them in order.

mod moduli;
mod panels;
mod parts;
mod steps;

use gemmsmith_geometry::{DeviceProfile, Element, params::residues::Residues};
pub use moduli::Moduli;
use panels::Room;
pub use panels::{PanelWork, Panels, ROW_UNIT};
pub use parts::Parts;
pub use steps::{Gate, Helper, InnerProduct, InnerShape, Panel, Pass, Step};

use crate::{
    Derived, Grid, NotDerivable, Product, Reduction,
    draft::{Division, Draft, ShapeToDivide, Tiling},
    workspace::{Needs, bytes},
};

/// The values of k in a step, which is one line of the i8 kernels' stages.
pub const DEPTH: usize = 128;
/// The rows that a group reads at once.
pub const BUNDLE_ROWS: usize = 16;
/// The rows of each operand whose sums are tried before all the others.
pub const SAMPLED_ROWS: usize = 8;
/// The size of the kernels' `RowNorms`.
pub const NORMS_BYTES: usize = 36;
/// Room for their `Verdict`.
pub const VERDICT_BYTES: usize = 64;

const GROUP: usize = 256;
/// The rows and columns of C that a group joins at once.
const TILE: [usize; 2] = [128, 32];
/// With more real terms in a sum, the roundings in a row's norms might pass the margin that the proof has for them.
const MOST_TERMS: usize = 1 << 22;
/// The i8 kernels use TMA only where their indices take 32 bits.
const LARGEST_SCRATCH: usize = 2000 << 20;
/// No call should take the host more launches than a few times this.
const MOST_PANEL_PAIRS: usize = 1 << 16;
/// Room for the tensor maps of an i8 kernel's groups on one compute unit.
const MAP_BYTES: usize = 2048;

/// The kernels of a product by residues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters.
    pub params: Residues,
    /// Whether the i8 kernels may want workspace for tensor maps.
    has_maps: bool,
}

pub(crate) fn draft(
    product: Product,
    params: Residues,
    profile: &DeviceProfile,
) -> Result<Draft<Kernel>, NotDerivable> {
    let element = product.element;
    let has_type = matches!(element, Element::F64 | Element::C64 | Element::C32);
    NotDerivable::conflict_if(!has_type, "residues are for f64, c64 and c32")?;
    NotDerivable::conflict_if(params.is_fast && element == Element::C32, "FST1 is for f64 and c64")?;
    Ok(Draft {
        product,
        tiling: Tiling { tile: TILE, depth: DEPTH, group_size: GROUP },
        local_bytes: GROUP * NORMS_BYTES,
        local_limit: profile.local_bytes,
        live_registers: 0,
        baked_sizes: false,
        kernel: Kernel { params, has_maps: profile.nvidia_units.is_some_and(|units| units.has_tensor_maps) },
    })
}

pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    let product = to_divide.product;
    NotDerivable::unless_within("real terms in a sum", bytes([product.k, product.element.components()]), MOST_TERMS)?;
    let mut needs = Needs {
        // The fall-back shares this workspace, and may count.
        counters: true,
        maps: if kernel.has_maps { to_divide.compute_units * MAP_BYTES } else { 0 },
        scales: product.inputs.map(|input| bytes([input.rows, input.matrices, NORMS_BYTES])),
        verdict: VERDICT_BYTES,
        ..Needs::default()
    };
    let fixed_bytes = needs.aligned(product).bytes;
    let room = Pass::Residues.room(kernel, product);
    let limit = to_divide.workspace_cap.saturating_sub(fixed_bytes).min(LARGEST_SCRATCH);
    let Some(panels) = Panels::choose(product, room, to_divide.slices, limit) else {
        let least = Panels { rows: [ROW_UNIT; 2], steps: 1 }.bytes(room);
        return Err(NotDerivable::Workspace { needed: fixed_bytes + least, allowed: to_divide.workspace_cap });
    };
    needs.partials = panels.bytes(room);

    let tiles = panels.counts(product);
    let slices = panels.slices(product);
    let tile_count = bytes([tiles[0], tiles[1], product.batch]);
    NotDerivable::unless_within("pairs of panels", bytes([tile_count, slices]), MOST_PANEL_PAIRS)?;
    let grid = Grid {
        tile: TILE,
        block: panels.rows,
        tiles,
        tile_count,
        band: 1,
        depth: DEPTH,
        steps: panels::steps_of(product),
        slices,
        relayed_units: 0,
        groups: steps::most_groups(to_divide.compute_units),
        group_size: GROUP,
    };
    // These kernels are bound by memory, so one program with wide indices serves all sizes.
    Ok(Division { grid, reduction: Reduction::None, workspace: needs.aligned(product), wide_indices: true })
}

impl Pass {
    /// The i8 products of one pair of panels, at most.
    pub fn planes(self, kernel: &Kernel, element: Element) -> usize {
        match self {
            Self::Magnitudes if kernel.params.is_fast => 1,
            Self::Magnitudes => element.components(),
            Self::Residues => Moduli::counts(element).end() * Moduli::of(element).planes_each(),
        }
    }

    /// The bytes of one sum of those.
    fn sum_bytes(self) -> usize {
        match self {
            Self::Magnitudes => size_of::<i32>(),
            Self::Residues => 1,
        }
    }

    fn room(self, kernel: &Kernel, product: &Product) -> Room {
        let planes = self.planes(kernel, product.element);
        Room { per_value: planes, per_sum: planes * self.sum_bytes() }
    }
}

impl Derived {
    /// The panels in which residues are multiplied, if these kernels are of that family.
    pub fn residue_panels(&self) -> Option<Panels> {
        let crate::Kernel::Residues(_) = self.kernel else { return None };
        Some(Panels { rows: self.grid.block, steps: self.grid.steps.div_ceil(self.grid.slices) })
    }
}
