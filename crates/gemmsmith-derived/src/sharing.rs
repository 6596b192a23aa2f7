//! How groups share the tiles of a last, partial wave (stream-k).
//!
//! Cutting all their steps into equal runs would put every group at another place in k. No two would then read the same
//! part of an operand at the same time, and a deep product would run at the speed of memory. So each tile gets the same
//! number of leaders, which go through k in step with those of the other tiles. Only the groups that are left over, the
//! helpers, cut their runs freely, out of the last steps of each tile.

/// The division of the shared tiles. By default there are none.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    pub tiles: usize,
    /// For each tile.
    pub leaders: usize,
    /// The steps that a tile's leaders split between them.
    pub led_steps: usize,
    /// For all the tiles together, and fewer than those.
    pub helpers: usize,
}

impl Sharing {
    /// Divides tiles of `steps` steps among at most `groups` groups, which are no more than all the steps. To
    /// hand in one more part of a tile costs a helper as much as `part_steps`.
    pub(crate) fn new(tiles: usize, steps: usize, groups: usize, part_steps: usize) -> Self {
        let Some(leaders) = groups.checked_div(tiles) else { return Self::default() };
        let spare = groups % tiles;
        // A leader's time, (steps - helped) / leaders, is to equal a helper's, (helped + part_steps) * tiles / spare.
        let helped = (steps * spare).saturating_sub(part_steps * tiles * leaders) / groups;
        let helpers = if helped > 0 { spare } else { 0 };
        if leaders == 1 && helpers == 0 {
            Self::default()
        } else {
            Self { tiles, leaders, led_steps: steps - helped, helpers }
        }
    }

    pub fn groups(&self) -> usize {
        self.tiles * self.leaders + self.helpers
    }

    /// The steps of the busiest leader.
    pub fn longest_run(&self) -> usize {
        self.led_steps.div_ceil(self.leaders.max(1))
    }

    /// Slots for partial sums. The kernels' `first_slot` counts in the same way.
    pub(crate) fn slots(&self) -> usize {
        self.tiles * (self.leaders + if self.helpers > 0 { 2 } else { 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_has_work_and_no_helper_outlasts_the_leaders() {
        for (tiles, steps) in (1..132).flat_map(|tiles| [2, 3, 7, 40, 1000].map(|steps| (tiles, steps))) {
            let sharing = Sharing::new(tiles, steps, 132.min(tiles * steps), 3);
            assert!(sharing.groups() <= 132 && sharing.leaders <= sharing.led_steps, "{sharing:?}");
            if sharing.helpers > 0 {
                let helped = (tiles * (steps - sharing.led_steps)).div_ceil(sharing.helpers);
                assert!(sharing.helpers < tiles && (1..=sharing.longest_run()).contains(&helped), "{sharing:?}");
            }
        }
        assert_eq!(Sharing::new(88, 300, 132, 3), Sharing { tiles: 88, leaders: 1, led_steps: 202, helpers: 44 });
    }
}
