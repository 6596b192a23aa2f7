use std::{
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

use crate::{
    DeviceKey, Error, Tunings,
    shipped::{Shipped, ShippedFile},
};

/// The layers that a call looks in: the user's entries, which tuning changes, and then the shipped ones.
#[derive(Debug, Default)]
pub struct Store {
    path: Option<PathBuf>,
    user: RwLock<Arc<Tunings>>,
    shipped: Shipped,
}

impl Store {
    /// A store of entries that were read from `path` already, and of files that are read when they are needed.
    /// With no path, the user's entries live in memory.
    pub fn new(path: Option<PathBuf>, user: Tunings, shipped: &'static [ShippedFile]) -> Self {
        Self { path, user: RwLock::new(user.into()), shipped: Shipped::of_files(shipped) }
    }

    /// The user's file.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The user's entries, and then the shipped ones.
    pub fn layers(&self) -> [Arc<Tunings>; 2] {
        [self.user(), self.shipped.all()]
    }

    /// The same, without the shipped entries that a device cannot use.
    pub fn layers_for(&self, device: &DeviceKey) -> [Arc<Tunings>; 2] {
        [self.user(), self.shipped.usable_by(device)]
    }

    /// The user's entries.
    pub fn user(&self) -> Arc<Tunings> {
        self.user.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Changes the user's entries, in the file and here. What others have saved meanwhile is kept, and seen.
    ///
    /// # Errors
    /// If the file cannot be read or written.
    pub fn update(&self, change: impl FnOnce(&mut Tunings)) -> Result<(), Error> {
        let mut user = self.user.write().unwrap_or_else(PoisonError::into_inner);
        match &self.path {
            Some(path) => *user = Tunings::update(path, change)?.into(),
            None => change(Arc::make_mut(&mut user)),
        }
        Ok(())
    }

    /// Reads what others have saved.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn reload(&self) -> Result<(), Error> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut user = self.user.write().unwrap_or_else(PoisonError::into_inner);
        *user = Tunings::load_or_empty(path)?.into();
        Ok(())
    }

    /// Reads what others have saved, and proves that the file can be saved by writing it back unchanged.
    ///
    /// # Errors
    /// If the file cannot be read or written.
    pub fn reload_and_save(&self) -> Result<(), Error> {
        self.update(|_| {})
    }
}
