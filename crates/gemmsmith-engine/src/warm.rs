//! Compiling ahead, so that a running program never waits for the compiler.

use gemmsmith_cache::DeviceKey;
use gemmsmith_derived::residues::Parts;
use gemmsmith_geometry::{Element, Geometry, Signature};
use gemmsmith_runtime::driver::Driver;
use gemmsmith_select::{Selector, repertoire};
use gemmsmith_workers::{WarmOptions, Warmed, compile_all};

use crate::{Engine, Error};

impl<D: Driver> Engine<D> {
    /// Compiles, in parallel, the programs that these problems will run, and tells `observe` of each.
    ///
    /// # Errors
    /// If a problem cannot be [planned](Self::plan), or workers cannot be started.
    pub fn warm(
        &self,
        problems: &[Geometry],
        options: &WarmOptions,
        observe: &mut dyn FnMut(Warmed),
    ) -> Result<Warmed, Error> {
        self.warm_choices(problems.iter().map(|problem| self.selector(problem)), options, observe)
    }

    /// Like [`warm`](Self::warm), for the first choices of some of the engine's selectors.
    ///
    /// # Errors
    /// As for `warm`.
    pub fn warm_choices<'a>(
        &self,
        selectors: impl Iterator<Item = Selector<'a>>,
        options: &WarmOptions,
        observe: &mut dyn FnMut(Warmed),
    ) -> Result<Warmed, Error> {
        let mut kernels = Vec::new();
        for selector in selectors {
            let first_choice = self.rank(&selector)?.swap_remove(0).derived;
            kernels.extend(self.parts_of(&first_choice)?.iter().flat_map(Parts::all).cloned());
            kernels.push(first_choice);
        }
        Ok(compile_all(self.runtime(), &kernels, options, observe)?)
    }

    /// Like [`warm`](Self::warm), for single and strided products of these types, whatever their sizes and transposes:
    /// the cost model's whole menu, and the kernels of the user's tuning entries.
    ///
    /// # Errors
    /// If the device lacks a type, or workers cannot be started.
    pub fn warm_menu(
        &self,
        elements: &[Element],
        options: &WarmOptions,
        observe: &mut dyn FnMut(Warmed),
    ) -> Result<Warmed, Error> {
        let plain = |&element| Ok(*Geometry::builder(1, 1, 1).element(element).build()?.signature());
        self.warm_signatures(&elements.iter().map(plain).collect::<Result<Vec<_>, Error>>()?, options, observe)
    }

    /// Like [`warm_menu`](Self::warm_menu), for any signatures.
    ///
    /// # Errors
    /// As for `warm_menu`.
    pub fn warm_signatures(
        &self,
        signatures: &[Signature],
        options: &WarmOptions,
        observe: &mut dyn FnMut(Warmed),
    ) -> Result<Warmed, Error> {
        let device = DeviceKey::from(self.profile());
        let mut kernels = Vec::new();
        for &signature in signatures {
            self.choices(&Geometry::builder(1, 1, 1).signature(signature).build()?)?;
            kernels.extend(repertoire(signature, self.profile(), &self.options.policy));
        }
        // Wherever a shipped entry is chosen, it runs a program of the menu.
        let tunings = self.store().user();
        let usable = tunings.entries().iter().filter(|entry| entry.device == device || entry.device.resembles(&device));
        let usable = usable.filter(|entry| entry.device.shares_back_end_with(&device));
        let wanted = usable.filter(|entry| signatures.contains(entry.geometry.signature()));
        let admitted = wanted.filter_map(|entry| self.selector(&entry.geometry).admit(&entry.params));
        kernels.extend(admitted.map(|choice| choice.derived));
        Ok(compile_all(self.runtime(), &kernels, options, observe)?)
    }
}
