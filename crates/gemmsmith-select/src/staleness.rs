//! Tells whether a calibration still describes the driver and the kernels in use.

use gemmsmith_geometry::DeviceProfile;

use crate::{Calibration, Coefficients, Table};

/// The part of a table that says what it was measured with. A table has only numbers, so a driver is among the names.
const CONDITIONS: &str = "conditions";
const MODEL: &str = "model";

impl Calibration {
    /// Notes in a table that it was measured with this device's driver, and with today's kernels.
    pub fn note_conditions(table: &mut Table, profile: &DeviceProfile) {
        let driver = driver_prefix(profile) + &profile.driver;
        table.insert(CONDITIONS.into(), [(MODEL.into(), model_hash(profile)), (driver, 1.0)].into());
    }

    /// Why a table is stale, as words to follow "it was made"; `None` if it is not.
    pub fn staleness(table: &Table, profile: &DeviceProfile) -> Option<String> {
        let conditions = table.get(CONDITIONS).filter(|conditions| conditions.get(MODEL) == Some(&model_hash(profile)));
        let Some(conditions) = conditions else { return Some("by a version of gemmsmith with other kernels".into()) };
        let prefix = driver_prefix(profile);
        let driver = conditions.keys().find_map(|name| name.strip_prefix(&prefix))?;
        (driver != profile.driver).then(|| format!("with driver {driver:?}"))
    }
}

/// The back ends of one device give its driver different numbers.
fn driver_prefix(profile: &DeviceProfile) -> String {
    format!("{:?} driver ", profile.dialect)
}

/// The built-in coefficients are fitted again when the kernels change, so their hash stands for the kernels.
fn model_hash(profile: &DeviceProfile) -> f64 {
    let text = format!("{:?}", Coefficients::of(profile).to_table());
    let [first, second, third, fourth, ..] = *blake3::hash(text.as_bytes()).as_bytes();
    u32::from_le_bytes([first, second, third, fourth]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_driver_or_other_kernels_make_a_table_stale() {
        let mut profile = DeviceProfile::hopper();
        profile.driver = "570.1".into();
        let mut table = Table::new();
        assert!(Calibration::staleness(&table, &profile).unwrap().contains("other kernels"));
        Calibration::note_conditions(&mut table, &profile);
        assert_eq!(Calibration::staleness(&table, &profile), None);
        profile.driver = "580.2".into();
        assert_eq!(Calibration::staleness(&table, &profile).unwrap(), "with driver \"570.1\"");
    }
}
