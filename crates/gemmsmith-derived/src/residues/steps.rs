//! The steps of a product by residues. The host enqueues them all, and the device's verdict decides which have any work.

use std::ops::Range;

use gemmsmith_geometry::Triangle;

use super::{BUNDLE_ROWS, DEPTH, Kernel, Panels, SAMPLED_ROWS, TILE, panels::ROW_UNIT};
use crate::Derived;

/// The kernels that may have no work loop over it in few groups, so that an idle launch is over at once.
const GROUPS_PER_UNIT: usize = 24;

pub(super) fn most_groups(compute_units: usize) -> usize {
    GROUPS_PER_UNIT * compute_units
}

/// A kernel of the family's own program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    /// Finds the norms of each row.
    Measure,
    /// Tries the proof that needs only those.
    Survey,
    /// Looks among a few sums for one that no proof could pass.
    Sample,
    /// Rounds the magnitudes of a pair of panels down to bytes.
    SplitMagnitudes,
    /// Tries the proof for each sum, from the product of those bytes.
    Prove,
    /// Chooses the number of moduli, or the fall-back.
    Decide,
    /// Turns a pair of panels into residues.
    SplitResidues,
    /// Turns the products' residues into results.
    Join,
}

impl Helper {
    /// All of them, in the order of the program's entry points.
    pub const ALL: [Self; 8] = [
        Self::Measure,
        Self::Survey,
        Self::Sample,
        Self::SplitMagnitudes,
        Self::Prove,
        Self::Decide,
        Self::SplitResidues,
        Self::Join,
    ];

    /// Its name in the program.
    pub fn name(self) -> &'static str {
        ["measure", "survey", "sample", "split_magnitudes", "prove", "decide", "split_residues", "join"][self as usize]
    }

    /// Its groups, for panels with these rows and steps.
    pub(crate) fn groups(self, derived: &Derived, rows: [usize; 2], steps: usize) -> usize {
        let [a, b] = derived.product.inputs;
        let looped = |work: usize| work.min(derived.grid.groups);
        match self {
            Self::Measure => a.rows.div_ceil(BUNDLE_ROWS) * a.matrices + b.rows.div_ceil(BUNDLE_ROWS) * b.matrices,
            Self::Survey | Self::Decide => 1,
            Self::Sample => SAMPLED_ROWS * SAMPLED_ROWS,
            Self::SplitMagnitudes | Self::SplitResidues => {
                looped((padded(rows[0]) + padded(rows[1])) / BUNDLE_ROWS * steps)
            }
            Self::Prove | Self::Join => looped(rows[0].div_ceil(TILE[0]) * rows[1].div_ceil(TILE[1])),
        }
    }
}

/// One of the two passes over all pairs of panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// It bounds Σ|a||b| from below, where the norms alone prove nothing.
    Magnitudes,
    /// It computes the result.
    Residues,
}

/// A word of the kernels' `Verdict`, in their order. It tells another family's kernels how many products to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// That of a pass's i8 products.
    Of(Pass),
    /// That of the fall-back. It is 0 unless the proof has failed.
    FallBack,
}

impl Gate {
    /// Its distance in bytes from the start of the workspace.
    pub fn offset(self, derived: &Derived) -> usize {
        let word = match self {
            Self::Of(Pass::Magnitudes) => 0,
            Self::Of(Pass::Residues) => 1,
            Self::FallBack => 2,
        };
        derived.workspace.verdict + word * size_of::<u32>()
    }
}

/// The kernels' `Panel` argument: the part of the product that a launch works on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Panel {
    matrix: usize,
    /// The rows of A and of B. A split leaves out an operand whose panel is in place.
    rows: [Range<usize>; 2],
    steps: Range<usize>,
    /// Where the planes of A, those of B and the sums lie in the workspace.
    places: [usize; 3],
}

impl Panel {
    /// The names of its fields.
    pub const FIELDS: &str = "matrix, a_first, a_count, b_first, b_count, first_step, steps, a_planes, b_planes, sums";

    /// Their values.
    pub fn words(&self) -> [u64; 10] {
        let Self { matrix, rows: [a, b], steps, places: [a_planes, b_planes, sums] } = self;
        [*matrix, a.start, a.len(), b.start, b.len(), steps.start, steps.len(), *a_planes, *b_planes, *sums]
            .map(|word| word as u64)
    }
}

/// The sizes of a batch of i8 products, one for each plane. Both operands lie along k, and nothing lies between lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerShape {
    /// The pass that it belongs to.
    pub pass: Pass,
    /// m, n and k.
    pub(super) sizes: [usize; 3],
    /// The rows that each plane of A and of B has. A product beside the diagonal of a triangle takes only some.
    pub(super) plane_rows: [usize; 2],
}

/// The i8 products of one pair of panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerProduct {
    /// Their sizes.
    pub shape: InnerShape,
    /// Where their A, B and C lie in the workspace, in bytes.
    pub places: [usize; 3],
    /// Whether they add to the sums of the earlier slices of k.
    pub accumulates: bool,
}

/// One step. Each waits for the one before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Launches a kernel of the family's own.
    Helper {
        /// The kernel.
        helper: Helper,
        /// Its groups.
        groups: usize,
        /// What it works on.
        panel: Panel,
    },
    /// Multiplies bytes.
    Product(InnerProduct),
    /// Computes the whole product by other means, if the proof has failed.
    FallBack,
}

impl Step {
    /// What a list of kernels calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Helper { helper, .. } => helper.name(),
            Self::Product(product) if product.shape.pass == Pass::Magnitudes => "multiply_magnitudes",
            Self::Product(_) => "multiply_residues",
            Self::FallBack => "fall_back",
        }
    }

    /// Whether it may write the caller's output.
    pub fn writes_output(&self) -> bool {
        matches!(self, Self::Helper { helper: Helper::Join, .. } | Self::FallBack)
    }
}

fn padded(rows: usize) -> usize {
    rows.next_multiple_of(ROW_UNIT)
}

/// The pieces of `0..length`, of which there is at least one.
fn pieces(length: usize, piece: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..length.max(1)).step_by(piece).map(move |start| start..length.min(start + piece))
}

/// The rows and columns of a pair of panels that meet the triangle; `None` if there are none.
fn trimmed([rows, columns]: [Range<usize>; 2], triangle: Option<Triangle>) -> Option<[Range<usize>; 2]> {
    let trimmed = match triangle {
        None => [rows, columns],
        Some(Triangle::Lower) => [rows.start.max(columns.start)..rows.end, columns.start..columns.end.min(rows.end)],
        Some(Triangle::Upper) => [rows.start..rows.end.min(columns.end), columns.start.max(rows.start)..columns.end],
    };
    trimmed.iter().all(|range| !range.is_empty()).then_some(trimmed)
}

/// Its matrix, its rows and its steps.
type PanelOfOperand = (usize, Range<usize>, Range<usize>);

/// Lists the steps of one pass.
struct PassWriter<'a> {
    derived: &'a Derived,
    pass: Pass,
    panels: Panels,
    places: [usize; 3],
    /// Those whose planes are in place, of A and of B.
    in_place: [Option<PanelOfOperand>; 2],
    steps: &'a mut Vec<Step>,
}

impl<'a> PassWriter<'a> {
    fn new(derived: &'a Derived, kernel: &Kernel, pass: Pass, panels: Panels, steps: &'a mut Vec<Step>) -> Self {
        let [a_bytes, b_bytes, _] = panels.parts(pass.room(kernel, &derived.product));
        let start = derived.workspace.partials;
        let places = [start, start + a_bytes, start + a_bytes + b_bytes];
        Self { derived, pass, panels, places, in_place: [None, None], steps }
    }

    fn write(mut self) {
        let product = &self.derived.product;
        let [m, n] = product.shape();
        let mut columns: Vec<_> = pieces(n, self.panels.rows[1]).collect();
        for matrix in 0..product.batch {
            for a_rows in pieces(m, self.panels.rows[0]) {
                for b_rows in &columns {
                    self.write_pair(matrix, [a_rows.clone(), b_rows.clone()]);
                }
                // The next panel of A starts with the panel of B that is in place.
                columns.reverse();
            }
        }
    }

    fn write_pair(&mut self, matrix: usize, rows: [Range<usize>; 2]) {
        let Some(wanted) = trimmed(rows.clone(), self.derived.product.triangle()) else { return };
        for steps in pieces(self.derived.grid.steps, self.panels.steps) {
            self.write_split(matrix, &rows, &steps);
            let depth = steps.len() * DEPTH;
            let start_of = |side: usize| self.places[side] + (wanted[side].start - rows[side].start) * depth;
            let shape = InnerShape {
                pass: self.pass,
                sizes: [padded(wanted[0].len()), padded(wanted[1].len()), depth],
                plane_rows: [0, 1].map(|side| padded(rows[side].len())),
            };
            let places = [start_of(0), start_of(1), self.places[2]];
            self.steps.push(Step::Product(InnerProduct { shape, places, accumulates: steps.start > 0 }));
        }
        let helper = if self.pass == Pass::Residues { Helper::Join } else { Helper::Prove };
        self.write_helper(helper, matrix, wanted, 0..0);
    }

    fn write_split(&mut self, matrix: usize, rows: &[Range<usize>; 2], steps: &Range<usize>) {
        let missing = [0, 1].map(|side| {
            let own_matrix = matrix.min(self.derived.product.inputs[side].matrices - 1);
            let panel = Some((own_matrix, rows[side].clone(), steps.clone()));
            let is_in_place = std::mem::replace(&mut self.in_place[side], panel.clone()) == panel;
            if is_in_place { 0..0 } else { rows[side].clone() }
        });
        if missing.iter().any(|rows| !rows.is_empty()) {
            let helper = if self.pass == Pass::Residues { Helper::SplitResidues } else { Helper::SplitMagnitudes };
            self.write_helper(helper, matrix, missing, steps.clone());
        }
    }

    fn write_helper(&mut self, helper: Helper, matrix: usize, rows: [Range<usize>; 2], steps: Range<usize>) {
        let groups = helper.groups(self.derived, [rows[0].len(), rows[1].len()], steps.len());
        self.steps.push(Step::Helper { helper, groups, panel: Panel { matrix, rows, steps, places: self.places } });
    }
}

impl Derived {
    /// The steps of a product by residues; none for the other families, or for an empty problem.
    pub fn residue_steps(&self) -> Vec<Step> {
        let (crate::Kernel::Residues(kernel), Some(panels)) = (&self.kernel, self.residue_panels()) else {
            return Vec::new();
        };
        if self.geometry.is_empty() {
            return Vec::new();
        }
        let whole =
            |helper: Helper| Step::Helper { helper, groups: helper.groups(self, [0; 2], 0), panel: Panel::default() };
        let mut steps = [Helper::Measure, Helper::Survey].map(whole).to_vec();
        // A few sums cannot show that a whole row would fail.
        steps.extend((!kernel.params.is_fast).then(|| whole(Helper::Sample)));

        let scratch_bytes = panels.bytes(Pass::Residues.room(kernel, &self.product));
        let of_magnitudes =
            Panels::choose(&self.product, Pass::Magnitudes.room(kernel, &self.product), 1, scratch_bytes);
        PassWriter::new(self, kernel, Pass::Magnitudes, of_magnitudes.unwrap_or(panels), &mut steps).write();
        steps.push(whole(Helper::Decide));
        PassWriter::new(self, kernel, Pass::Residues, panels, &mut steps).write();

        // Here the device has work that hides the host's time for the fall-back, and the output is still untouched.
        let first_join = steps.iter().position(Step::writes_output);
        steps.insert(first_join.unwrap_or(steps.len()), Step::FallBack);
        steps
    }
}
