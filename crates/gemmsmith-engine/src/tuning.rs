//! Tuning and timing through an engine.

use gemmsmith_geometry::Geometry;
use gemmsmith_runtime::{driver::Driver, timing::Contender};
use gemmsmith_tune::{CountedProblem, Fixture, Progress, TuneOptions, Tuned, Tuner};
use gemmsmith_verify::TestCase;

use crate::{Engine, Error, Problem};

impl<D: Driver> Engine<D> {
    /// Searches for the fastest kernel, verifies it, and remembers it. Later calls and new plans use it.
    ///
    /// # Errors
    /// If the device cannot hold the problem, no kernel passes, or the tuning file cannot be written.
    pub fn tune(&self, geometry: &Geometry, options: &TuneOptions) -> Result<Tuned, Error> {
        self.tune_observed(geometry, options, &mut |_| {})
    }

    /// The same, and tells `observe` of each step.
    ///
    /// # Errors
    /// As for [`tune`](Self::tune).
    pub fn tune_observed(
        &self,
        geometry: &Geometry,
        options: &TuneOptions,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Tuned, Error> {
        let tuned = self.tuner(options)?.tune(&self.as_tuned(geometry), observe)?;
        self.plans.clear();
        Ok(tuned)
    }

    /// Tunes a list, and tells `observe` of each step and of each problem's result.
    ///
    /// # Errors
    /// If workers cannot be set up.
    pub fn tune_all(
        &self,
        problems: &[Geometry],
        options: &TuneOptions,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        let called_once = |&geometry| CountedProblem { geometry, calls: 1, beta: options.settings.beta };
        self.tune_workload(&problems.iter().map(called_once).collect::<Vec<_>>(), options, observe)
    }

    /// The same, for problems with their own calls and β. A total time goes to them in proportion to their calls.
    ///
    /// # Errors
    /// As for [`tune_all`](Self::tune_all).
    pub fn tune_workload(
        &self,
        problems: &[CountedProblem],
        options: &TuneOptions,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        let as_tuned =
            |problem: &CountedProblem| CountedProblem { geometry: self.as_tuned(&problem.geometry), ..*problem };
        self.tuner(options)?.tune_all(&problems.iter().map(as_tuned).collect::<Vec<_>>(), observe);
        self.plans.clear();
        Ok(())
    }

    /// Calls of a problem on a fixture's operands, as a user would make them, for checking and timing.
    pub fn running<'a>(
        &'a self,
        problem: &'a impl Problem,
        fixture: &'a Fixture<D, impl TestCase>,
    ) -> impl Contender<Error = Error> {
        // SAFETY: a fixture's buffers are alive, and their lengths are known, so the launch checks them.
        fixture.running_with(move |queue, arguments| unsafe { problem.launch(self, queue, arguments) }.map(drop))
    }

    fn tuner<'a>(&'a self, options: &'a TuneOptions) -> Result<Tuner<'a, D>, Error> {
        Ok(Tuner::new(self.runtime(), self.store(), &self.search_policy, options)?)
    }

    /// A limit that the user set becomes part of the key, so that its winner does not replace an unlimited one.
    fn as_tuned(&self, geometry: &Geometry) -> Geometry {
        let geometry = geometry.without_indirection();
        self.options.workspace_limit.map_or(geometry, |bytes| geometry.within_workspace(bytes))
    }
}
