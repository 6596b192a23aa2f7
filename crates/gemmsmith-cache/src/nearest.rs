//! The distance between problems, and an index that finds the nearest quickly.

use std::ops::Range;

use gemmsmith_geometry::{Geometry, Operand};
use smallvec::SmallVec;

use crate::Entry;

/// Coordinates whose differences add up to a distance, counted in doublings.
type Point = [f32; 8];

fn point(geometry: &Geometry) -> Point {
    let size = |size: usize| (size.max(1) as f32).log2();
    // Alignment matters up to that of a 16-byte load.
    let alignment = |operand: Operand| {
        let line_bytes =
            geometry.signature().elements()[operand as usize].bytes_of(geometry.leading_dimension(operand));
        0.15 * line_bytes.trailing_zeros().min(4) as f32
    };
    let [a, b, c] = Operand::ALL.map(alignment);
    let workspace = if geometry.workspace() == Some(0) { 0.25 } else { 0.0 };
    [size(geometry.m()), size(geometry.n()), size(geometry.k()), size(geometry.batch()), a, b, c, workspace]
}

/// Entries sort by device, signature and transposes, and then by m. So each such group is a range in order of m.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    points: Vec<Point>,
    pub groups: Vec<Range<usize>>,
}

/// The nearest entries that a search has met so far.
pub(crate) struct Nearest {
    /// Their distances and indices, nearest first.
    pub found: SmallVec<[(f32, usize); 9]>,
    count: usize,
    /// What the distance of another must be less than.
    bar: f32,
}

impl Nearest {
    /// Room for `count` entries that are at most `reach` away.
    pub fn new(count: usize, reach: f64) -> Self {
        Self { found: SmallVec::new(), count, bar: (reach as f32).next_up() }
    }

    fn offer(&mut self, distance: f32, index: usize) {
        if distance < self.bar {
            self.found.insert(self.found.partition_point(|near| near.0 <= distance), (distance, index));
            self.found.truncate(self.count);
            self.bar = self.found.get(self.count.wrapping_sub(1)).map_or(self.bar, |last| last.0);
        }
    }
}

pub(crate) fn is_comparable(one: &Geometry, other: &Geometry) -> bool {
    one.signature() == other.signature() && one.transposes() == other.transposes()
}

impl Index {
    pub fn new(entries: &[Entry]) -> Self {
        let mut end = 0;
        let groups = entries
            .chunk_by(|one, other| one.device == other.device && is_comparable(&one.geometry, &other.geometry))
            .map(|group| {
                end += group.len();
                end - group.len()..end
            });
        Self { groups: groups.collect(), points: entries.iter().map(|entry| point(&entry.geometry)).collect() }
    }

    /// Offers the entries of one group to `nearest`.
    pub fn search(&self, group: Range<usize>, geometry: &Geometry, nearest: &mut Nearest) {
        let target = point(geometry);
        let middle = group.start + self.points[group.clone()].partition_point(|point| point[0] < target[0]);
        // Walking outwards, the difference in m alone soon rules the rest out.
        let mut visit = |index: usize| {
            let gap = |axis: usize| (self.points[index][axis] - target[axis]).abs();
            // The three sizes rule out nearly all, and are quick to add.
            if gap(0) + gap(1) + gap(2) < nearest.bar {
                nearest.offer((0..target.len()).map(gap).sum(), index);
            }
            gap(0) < nearest.bar
        };
        let mut above = middle..group.end;
        let mut below = (group.start..middle).rev();
        let mut upwards = true;
        let mut downwards = true;
        while upwards || downwards {
            upwards = upwards && above.next().is_some_and(&mut visit);
            downwards = downwards && below.next().is_some_and(&mut visit);
        }
    }
}
