//! What `gemmsmith calibrate` has measured. It is kept with a device's entries, and only the cost model knows its meaning.

use crate::{Calibration, DeviceKey, Store, Tunings};

impl Tunings {
    /// Those of all devices.
    pub fn calibrations(&self) -> &[(DeviceKey, Calibration)] {
        self.calibrations.as_deref().unwrap_or_default()
    }

    /// That of one device.
    pub fn calibration(&self, device: &DeviceKey) -> Option<&Calibration> {
        self.calibrations().iter().find(|(own, _)| own == device).map(|(_, calibration)| calibration)
    }

    /// Replaces a device's calibration, or removes it.
    pub fn set_calibration(&mut self, device: &DeviceKey, calibration: Option<Calibration>) {
        let all = self.calibrations.get_or_insert_default();
        all.retain(|(own, _)| own != device);
        all.extend(calibration.map(|calibration| (device.clone(), calibration)));
    }
}

impl Store {
    /// The user's calibration of a device, or else the shipped one.
    pub fn calibration(&self, device: &DeviceKey) -> Option<Calibration> {
        self.layers_for(device).iter().find_map(|layer| layer.calibration(device).cloned())
    }
}
