use std::{
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

use crate::{Error, Tunings};

/// The layers that a call looks in: the user's entries, which tuning changes, and then the shipped ones.
#[derive(Debug, Default)]
pub struct Store {
    path: Option<PathBuf>,
    user: RwLock<Arc<Tunings>>,
    shipped: Arc<Tunings>,
}

impl Store {
    /// Reads the user's file, if it exists. With no path, the user's entries live in memory.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn open(path: Option<PathBuf>, shipped: Tunings) -> Result<Self, Error> {
        let user = path.as_deref().map(Tunings::load_or_empty).transpose()?.unwrap_or_default();
        Ok(Self { path, user: RwLock::new(user.into()), shipped: shipped.into() })
    }

    /// The user's file.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The user's entries, and then the shipped ones.
    pub fn layers(&self) -> [Arc<Tunings>; 2] {
        [self.user.read().unwrap_or_else(PoisonError::into_inner).clone(), self.shipped.clone()]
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
}
