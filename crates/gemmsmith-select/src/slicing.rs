//! The ways to split k that are worth an estimate.

use gemmsmith_derived::{Derived, Kernel, MOST_SLICES, derive};
use gemmsmith_geometry::HyperParams;
use smallvec::SmallVec;

use crate::{Choice, Selector};

/// With this many waves of tiles, the last one matters too little to split k for.
const MANY_WAVES: usize = 64;

/// Numbers of slices, in rising order. The first is 1.
pub(crate) struct SliceCounts {
    pub counts: SmallVec<[usize; 16]>,
    /// The index of the count that about fills one wave, from which a search starts.
    pub start: usize,
}

impl SliceCounts {
    /// The count that about fills one wave, for some kernels, however they split k themselves.
    pub fn filling(derived: &Derived, units: usize) -> usize {
        let tiles = derived.grid.tile_count.max(1);
        let count = match &derived.kernel {
            _ if tiles >= MANY_WAVES * units => 1,
            // Its slices follow each other, and it takes as many as its workspace needs.
            Kernel::Residues(_) => 1,
            // Its own scheduler takes no more slices than fill the device, and needs at least two in order to relay.
            Kernel::Tensor(kernel) => {
                (units * kernel.params.resident_groups / kernel.params.cluster / tiles + 1).max(2)
            }
            Kernel::Tiled(_) | Kernel::Skinny(_) | Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Stream(_) => {
                2 * units / tiles
            }
        };
        count.clamp(1, derived.grid.steps.min(MOST_SLICES))
    }

    /// All the counts that are worth an estimate for those kernels.
    pub fn of(derived: &Derived, units: usize) -> Self {
        let tiles = derived.grid.tile_count.max(1);
        let filling = Self::filling(derived, units);
        let mut counts = SmallVec::<[usize; 16]>::from_slice(&[1, filling]);
        match &derived.kernel {
            _ if tiles >= MANY_WAVES * units => {}
            Kernel::Residues(_) => {}
            Kernel::Tensor(_) => {
                counts.extend([filling / 8, filling / 4, filling / 3, filling / 2, 2 * filling / 3, filling - 1])
            }
            Kernel::Tiled(_) | Kernel::Skinny(_) | Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Stream(_) => {
                let last_wave = (tiles - 1) % units + 1;
                counts.extend([2, 3, 4, units / last_wave, units.div_ceil(last_wave)]);
                counts.extend([1, 2, 6, 8, 12, 16].map(|halves| halves * units / (2 * tiles)));
            }
        }
        for count in &mut counts {
            *count = (*count).clamp(1, derived.grid.steps.min(MOST_SLICES));
        }
        counts.sort_unstable();
        counts.dedup();
        let start = counts.partition_point(|&count| count < filling);
        Self { counts, start }
    }
}

impl Selector<'_> {
    /// The admitted ways to split k for these parameters that fill the device, best first.
    pub fn slicings(&self, params: &HyperParams) -> Vec<Choice> {
        let unlimited = self.geometry().with_workspace(None);
        let Ok(plain) = derive(&unlimited, &params.with_slices(1), self.profile) else {
            return self.admit(params).into_iter().collect();
        };
        let counts = SliceCounts::of(&plain, self.profile.cores()).counts.into_iter();
        let pinned = counts.filter_map(|count| self.policy.constraints.impose(&params.with_slices(count)));
        let mut choices: Vec<_> = pinned.filter_map(|params| self.admit(&params)).collect();
        choices.sort_by(|one, other| one.cost().total_cmp(&other.cost()));
        choices.dedup_by_key(|choice| (choice.derived.grid, choice.derived.workspace));
        choices
    }
}
