//! How much of a product is worked on at once, so that its bytes fit the workspace.

use super::DEPTH;
use crate::{Product, workspace::bytes};

/// Rows are padded to a multiple of this, so that every line of the sums starts on a sector of memory.
pub const ROW_UNIT: usize = 32;
/// The largest tiles of the i8 kernels divide this, so panels of such sides waste none.
const TILE_UNIT: usize = 256;
/// The most steps in a slice of k. The sums then stay below 2³⁰, which the i8 kernels' reduction needs.
const LONGEST_SLICE: usize = 256;

// Panels are compared by the bytes that a GPU could move in the time that they cost.
/// The launches of a pair of panels, with the last wave of their product.
const LAUNCH_COST: f64 = 1e8;
/// An i8 sum's way through the epilogue of one slice.
const SUM_COST: f64 = 3.0;
/// An i8 multiply-add.
const MULTIPLY_ADD_COST: f64 = 0.004;

/// The bytes that a pass over a product keeps for each value of an operand, and for each sum.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub per_value: usize,
    pub per_sum: usize,
}

/// A panel is some rows of an operand, over one slice of k. Each panel of A meets all of B's in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Panels {
    /// The rows of a panel of A, and of one of B.
    pub rows: [usize; 2],
    /// The steps in a slice of k.
    pub steps: usize,
}

/// What one product of the batch takes in all, about.
#[derive(Clone, Copy, Debug)]
pub struct PanelWork {
    /// The values of A and B that are turned into bytes. Most panels of B are split once for each panel of A.
    pub split_values: f64,
    /// The i8 products that are launched.
    pub launches: f64,
    /// The elements of C that those cover. That is more than a triangle has.
    pub sums: f64,
    /// The slices of k.
    pub slices: f64,
}

impl Panels {
    /// The quickest that take at most `limit` bytes, with k in at least `least_slices`.
    pub(super) fn choose(product: &Product, room: Room, least_slices: usize, limit: usize) -> Option<Self> {
        let steps = steps_of(product);
        let mut best: Option<(f64, Self)> = None;
        let mut slice_steps = steps.div_ceil(least_slices.max(steps.div_ceil(LONGEST_SLICE)));
        loop {
            let fitting = |unit| Self::fitting(product, room, slice_steps, unit, limit);
            let costed = fitting(TILE_UNIT).chain(fitting(ROW_UNIT)).map(|panels| (panels.cost(product, room), panels));
            match (costed.min_by(|one, other| one.0.total_cmp(&other.0)), best) {
                (Some((cost, _)), Some((least, panels))) if cost >= least => return Some(panels),
                (Some(found), _) => best = Some(found),
                (None, _) => {}
            }
            if slice_steps == 1 {
                return best.map(|(_, panels)| panels);
            }
            slice_steps = steps.div_ceil(steps.div_ceil(slice_steps / 2));
        }
    }

    /// For panels of A of many heights, the widest of B that fit beside them. Sides are multiples of `unit`.
    fn fitting(product: &Product, room: Room, steps: usize, unit: usize, limit: usize) -> impl Iterator<Item = Self> {
        let [m, n] = product.shape().map(|rows| rows.max(1));
        let side = move |rows: usize, count: usize| {
            rows.div_ceil(count).next_multiple_of(unit).min(rows.next_multiple_of(ROW_UNIT))
        };
        let row_bytes = room.per_value * steps * DEPTH;
        let next_count = move |&count: &usize| (side(m, count) > unit).then_some(count + 1 + count / 4);
        let widest = std::iter::successors(Some(1), next_count).filter_map(move |count| {
            let a_rows = side(m, count);
            let most = limit.checked_sub(bytes([a_rows, row_bytes]))? / (row_bytes + a_rows * room.per_sum);
            let most = if most >= side(n, 1) { n } else { most / unit * unit };
            (most > 0).then(|| (a_rows, n.div_ceil(most)))
        });
        // Narrower panels follow a triangle more closely.
        let narrowings: &[usize] = if product.triangle().is_some() { &[1, 2, 4, 8] } else { &[1] };
        let is_worth_trying = unit == TILE_UNIT || Self { rows: [4 * TILE_UNIT; 2], steps }.bytes(room) > limit;
        widest.take(if is_worth_trying { usize::MAX } else { 0 }).flat_map(move |(a_rows, b_count)| {
            narrowings.iter().map(move |narrowing| Self { rows: [a_rows, side(n, b_count * narrowing)], steps })
        })
    }

    /// The bytes of A's planes, of B's, and of the sums.
    pub(super) fn parts(&self, room: Room) -> [usize; 3] {
        let [a, b] = self.rows.map(|rows| bytes([rows, self.steps, DEPTH, room.per_value]));
        [a, b, bytes([self.rows[0], self.rows[1], room.per_sum])]
    }

    pub(super) fn bytes(&self, room: Room) -> usize {
        self.parts(room).iter().sum()
    }

    /// How many panels A and B have, along their rows.
    pub fn counts(&self, product: &Product) -> [usize; 2] {
        [0, 1].map(|side| product.inputs[side].rows.div_ceil(self.rows[side]).max(1))
    }

    /// The slices of k.
    pub fn slices(&self, product: &Product) -> usize {
        steps_of(product).div_ceil(self.steps)
    }

    /// What they make of a product.
    pub fn work(&self, product: &Product) -> PanelWork {
        let [m, n] = product.shape().map(|rows| rows as f64);
        let [a_count, b_count] = self.counts(product).map(|count| count as f64);
        let slices = self.slices(product) as f64;
        let share_of = |count: f64| if product.triangle().is_some() { 0.5 + 0.5 / count } else { 1.0 };
        // With one slice, a panel stays until another takes its place. B's go back and forth, so each turn finds one there.
        let split_rows = if slices == 1.0 {
            m + n + (a_count - 1.0) * (n * share_of(a_count) - self.rows[1] as f64).max(0.0)
        } else {
            (m * b_count + n * a_count) * share_of(a_count.min(b_count))
        };
        PanelWork {
            split_values: split_rows * product.k as f64,
            launches: a_count * b_count * share_of(a_count.min(b_count)) * slices,
            sums: m * n * share_of(a_count.max(b_count)),
            slices,
        }
    }

    fn cost(&self, product: &Product, room: Room) -> f64 {
        let work = self.work(product);
        let planes = room.per_value as f64;
        let splitting = work.split_values * (product.element.bytes() as f64 + planes);
        let per_sum = (2.0 * work.slices - 1.0) * SUM_COST + product.k as f64 * MULTIPLY_ADD_COST;
        let [down, across] = self.rows.map(|rows| rows.next_multiple_of(TILE_UNIT) as f64 / rows as f64);
        splitting + work.launches * LAUNCH_COST + work.sums * down * across * planes * per_sum
    }
}

/// The steps in all of k; at least 1.
pub(super) fn steps_of(product: &Product) -> usize {
    product.k.div_ceil(DEPTH).max(1)
}
