//! How persistent groups divide a product, so that every tile's sums are added in the same order.
//!
//! All tiles are cut into the same slices along k. A unit is one slice of one tile, and groups take units in waves. If
//! the last wave would leave groups idle, the steps of that wave and of the one before it are divided evenly (stream-k).
//! Each group then has at least a unit's worth, so a unit has at most two groups. The second goes on from the running sums
//! of the first, which changes no bits: the unit is relayed.

/// The division of a product. The groups of a cluster count as one here, and so do their tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The slices of every tile.
    pub slices: usize,
    /// The groups that are launched.
    pub groups: usize,
    /// The units that groups take in turn, whole.
    pub uncut_units: usize,
    /// The units after those, whose steps are divided evenly. There are none, or more than there are groups.
    pub relayed_units: usize,
}

impl Schedule {
    /// Divides `tiles` of `steps` steps among at most `resident` groups, of which at most `most_sharers` share a tile. To
    /// relay a unit costs a group as much as `relay_steps`.
    pub(super) fn new(tiles: usize, steps: usize, resident: usize, most_sharers: usize, relay_steps: usize) -> Self {
        // One slice more than fits in a wave lets a relay keep all the groups busy. It also adds a part to join.
        let in_one_wave = (resident / tiles.max(1)).max(1);
        let is_one_more_quicker = steps / in_one_wave > (steps * tiles).div_ceil(resident) + 2 * relay_steps;
        let slices = (in_one_wave + usize::from(is_one_more_quicker)).min(most_sharers).min(steps);
        let units = tiles * slices;
        let groups = resident.min(units);
        let last_wave = units % resident;
        let saved_steps = steps / slices * (resident - last_wave) / resident;
        let is_relayed = most_sharers > 1 && units > resident && last_wave > 0 && saved_steps > relay_steps;
        let relayed_units = if is_relayed { resident + last_wave } else { 0 };
        Self { slices, groups, uncut_units: units - relayed_units, relayed_units }
    }

    /// The slots for partial sums: one for each unit if tiles are sliced, and then one for each group that may relay.
    pub fn slots(&self) -> usize {
        let of_slices = if self.slices > 1 { self.uncut_units + self.relayed_units } else { 0 };
        of_slices + if self.relayed_units > 0 { self.groups } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_that_relays_has_a_whole_unit_s_steps() {
        for (tiles, steps) in (1..700).flat_map(|tiles| [1, 2, 7, 40, 1000].map(|steps| (tiles, steps))) {
            let schedule = Schedule::new(tiles, steps, 132, 64, 3);
            assert_eq!(schedule.uncut_units + schedule.relayed_units, tiles * schedule.slices);
            assert!(schedule.slices <= steps && schedule.slots() < 3 * 132, "{schedule:?}");
            if schedule.relayed_units > 0 {
                assert!(schedule.relayed_units > 132 && schedule.uncut_units.is_multiple_of(132), "{schedule:?}");
            }
        }
    }

    #[test]
    fn tiles_are_sliced_only_where_they_are_too_few_to_fill_a_wave() {
        let schedule = |tiles| Schedule::new(tiles, 128, 132, 8, 3);
        assert_eq!(schedule(100), Schedule { slices: 2, groups: 132, uncut_units: 0, relayed_units: 200 });
        assert_eq!(schedule(832), Schedule { slices: 1, groups: 132, uncut_units: 660, relayed_units: 172 });
        assert_eq!(schedule(264), Schedule { slices: 1, groups: 132, uncut_units: 264, relayed_units: 0 });
    }
}
