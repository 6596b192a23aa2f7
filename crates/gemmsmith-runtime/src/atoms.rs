//! Finds out whether a matrix instruction gives right results. No driver promises that its compiler takes them.

use std::{collections::HashMap, sync::Arc};

use gemmsmith_derived::derive;
use gemmsmith_geometry::{
    Element, Geometry, HyperParams, Operand, Slot, Value, f16,
    params::matrix::{Atom, Matrix},
    with_value,
};
use parking_lot::Mutex;

use crate::{
    Error, Executable,
    arguments::{Arguments, BoundBuffer},
    driver::Driver,
    resources::Resources,
};

/// Every lane of two sub-groups has a part in it, and no two sides are alike.
const SIZES: [usize; 3] = [32, 16, 72];

/// The outcome of each probe that has been run.
#[derive(Debug, Default)]
pub(crate) struct Verdicts(Mutex<HashMap<(Atom, Element), Result<(), String>>>);

/// Runs a probe, the first time that it is asked for. The error says why the atom cannot be used.
pub(crate) fn check<D: Driver>(
    resources: &Arc<Resources<D>>,
    verdicts: &Verdicts,
    atom: Atom,
    element: Element,
) -> Result<(), String> {
    let probe = || {
        let failure = match with_value!(element, T => product::<T, D>(resources, atom)) {
            Ok(found) if found == expected(element) => return Ok(()),
            Ok(_) => "gave a wrong answer".into(),
            Err(error) => format!("failed: {error}"),
        };
        Err(format!("the probe of {} on {element} {failure}", atom.shape().name))
    };
    verdicts.0.lock().entry((atom, element)).or_insert_with(probe).clone()
}

/// Small integers with no pattern that a wrong layout would keep. In floating point, the first row is subnormal in
/// f16, because some units flush those to zero. Every sum is exact.
fn value(element: Element, operand: Operand, row: usize, p: usize) -> f64 {
    let mixed = (row * 131 + p * 71 + operand as usize * 29).pow(2) % 251;
    let is_subnormal = row == 0 && !element.is_integer();
    ((mixed % 15) as f64 - 7.0) * if is_subnormal { f16::MIN_POSITIVE_SUBNORMAL.to_f64() } else { 1.0 }
}

fn expected(element: Element) -> Vec<f64> {
    let [m, n, k] = SIZES;
    let sum =
        |at: usize| (0..k).map(|p| value(element, Operand::A, at % m, p) * value(element, Operand::B, at / m, p)).sum();
    (0..m * n).map(sum).collect()
}

/// What a real kernel of the family makes of those values.
fn product<T: Value, D: Driver>(resources: &Arc<Resources<D>>, atom: Atom) -> Result<Vec<f64>, Error> {
    let element = T::TYPE;
    let sums = T::TYPE.accumulator();
    let [m, n, k] = SIZES;
    let driver = resources.driver();
    let mut params = Matrix::default();
    params.atom = atom;
    params.row_sub_groups = 2;
    let geometry = Geometry::builder(m, n, k).elements([element, element, sums]).transposed(Operand::A, true);
    let geometry = geometry.build().expect("these sizes are valid");
    let derived = derive(&geometry, &HyperParams::Matrix(params), &resources.compiler.profile);
    let derived = derived.map_err(|refusal| Error::Argument(refusal.to_string()))?;
    let executable = Executable::new(resources.clone(), derived, None)?;
    let queue = driver.queue()?;

    let upload = |operand, rows: usize| {
        let values: Vec<_> =
            (0..rows * k).map(|at| T::from_complex(value(element, operand, at / k, at % k).into())).collect();
        driver.upload(bytemuck::cast_slice(&values), D::borrow(&queue))
    };
    let mut results = vec![T::Sum::from_complex(f64::NAN.into()); m * n];
    let c = driver.upload(bytemuck::cast_slice(&results), D::borrow(&queue))?;
    let a = upload(Operand::A, m)?;
    let b = upload(Operand::B, n)?;
    let mut arguments = Arguments { alpha: 1.0.into(), ..Arguments::default() };
    for (slot, buffer, element) in [(Slot::A, &a, element), (Slot::B, &b, element), (Slot::C, &c, sums)] {
        arguments.slots[slot as usize] = Some(BoundBuffer { memory: D::memory(buffer), offset: 0, element });
    }
    // SAFETY: the buffers live until the read below has waited for the kernel.
    unsafe { executable.launch(D::borrow(&queue), &arguments) }?;
    driver.read(&c, &queue, 0, bytemuck::cast_slice_mut(&mut results))?;
    Ok(results.into_iter().map(|sum| sum.to_complex().re).collect())
}
