//! The tuning files that are built into a program. Each is read only once something needs it.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use crate::{DeviceKey, Tunings};

/// A file's name and text.
pub(crate) type ShippedFile = (&'static str, &'static str);

#[derive(Debug, Default)]
pub(crate) struct Shipped {
    files: &'static [ShippedFile],
    all: OnceLock<Arc<Tunings>>,
    /// What the first device to ask can use. An engine has no other.
    usable: OnceLock<(DeviceKey, Arc<Tunings>)>,
}

impl Shipped {
    pub fn of_files(files: &'static [ShippedFile]) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn all(&self) -> Arc<Tunings> {
        self.all.get_or_init(|| read(self.files)).clone()
    }

    /// At least the entries of a device; or, if it has none, those of its architecture.
    pub fn usable_by(&self, device: &DeviceKey) -> Arc<Tunings> {
        // The files are as we write them, so a search of the text tells what they hold.
        let with = |field: &str, value: &str| -> Vec<_> {
            let line = format!(" {field}: {value:?},");
            self.files.iter().copied().filter(|(_, text)| !value.is_empty() && text.contains(&line)).collect()
        };
        let (first, usable) = self.usable.get_or_init(|| {
            let own = with("name", &device.name);
            (device.clone(), read(&if own.is_empty() { with("architecture", &device.architecture) } else { own }))
        });
        if first == device { usable.clone() } else { self.all() }
    }
}

fn read(files: &[ShippedFile]) -> Arc<Tunings> {
    let parse = |&(name, text): &ShippedFile| Tunings::parse(text, Path::new(name)).expect("the tests parse each file");
    let parsed: Vec<_> = files.iter().map(parse).collect();
    let calibrations = parsed.iter().flat_map(Tunings::calibrations).cloned().collect();
    let mut all: Tunings = parsed.into_iter().flat_map(|file| file.entries).collect();
    all.calibrations = Some(calibrations);
    Arc::new(all)
}
