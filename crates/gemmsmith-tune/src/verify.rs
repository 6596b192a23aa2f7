//! Verifies one set of parameters on one problem.

use gemmsmith_derived::Reduction;
use gemmsmith_geometry::{Geometry, HyperParams, with_value};
use gemmsmith_runtime::{Runtime, driver::Driver};
use gemmsmith_verify::{Case, Data, Settings};

use crate::{Error, Fixture};

/// Verifies parameters on a problem: integers exactly, `data` within its bounds, the guard zones, and uniform sums where
/// the parameters promise them. Returns the relative error on `data`.
///
/// # Errors
/// If they cannot run, or the result is wrong.
pub fn verify<D: Driver>(
    runtime: &Runtime<D>,
    geometry: &Geometry,
    params: &HyperParams,
    data: Data,
    settings: &Settings,
) -> Result<f64, Error> {
    let mut settings = settings.guarded();
    settings.accuracy = params.arithmetic(geometry.signature().multiplied());
    // The device may have room for only one set of operands, so each fixture is dropped before the next is made.
    let integers = Fixture::new(runtime, geometry, Data::Integers, &settings)?;
    let executable = integers.load(params)?;
    integers.run_once(&executable)?;
    integers.check()?;
    drop(integers);

    let values = Fixture::new(runtime, geometry, data, &settings)?;
    values.run_once(&executable)?;
    let error = values.check()?;
    drop(values);

    if params.has_uniform_sums() && executable.derived().reduction != Reduction::Atomic {
        let equal_rows = Fixture::of_case(runtime, Case::with_equal_rows(geometry, &settings))?;
        equal_rows.run_once(&executable)?;
        with_value!(geometry.element(), T => equal_rows.case().check_uniform(&equal_rows.output::<T>()?))?;
    }
    Ok(error)
}
