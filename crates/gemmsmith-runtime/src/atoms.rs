//! Finds out whether a matrix instruction gives right results. No driver promises that its compiler takes them.

use std::{collections::HashMap, sync::Arc};

use gemmsmith_codegen::{derive, generate};
use gemmsmith_geometry::{
    Element, Geometry, HyperParams, Operand, Slot, bf16, f16,
    params::matrix::{Atom, Matrix},
};
use parking_lot::Mutex;

use crate::{
    Error, Executable,
    arguments::{Arguments, Bound},
    driver::Driver,
    resources::Resources,
};

/// Every lane of two sub-groups has a part in it, and no two sides are alike.
const SIZES: [usize; 3] = [32, 16, 40];

/// The outcome of each probe that has been run.
#[derive(Debug, Default)]
pub(crate) struct Verdicts(Mutex<HashMap<(Atom, Element), Result<(), String>>>);

/// Runs a probe, the first time that it is asked for. The error says why the atom cannot be used.
pub(crate) fn check<D: Driver>(resources: &Arc<Resources<D>>, atom: Atom, element: Element) -> Result<(), String> {
    let probe = || {
        let failure = match product(resources, atom, element) {
            Ok(found) if found == expected() => return Ok(()),
            Ok(_) => "gave a wrong answer".into(),
            Err(error) => format!("failed: {error}"),
        };
        Err(format!("the probe of {} on {element} {failure}", atom.shape().name))
    };
    resources.atoms.0.lock().entry((atom, element)).or_insert_with(probe).clone()
}

/// Small integers with no pattern that a wrong layout would keep. The first row is subnormal in f16, because some units
/// flush those to zero. Every sum is exact.
fn value(operand: Operand, row: usize, p: usize) -> f32 {
    let mixed = (row * 131 + p * 71 + operand as usize * 29).pow(2) % 251;
    ((mixed % 15) as f32 - 7.0) * if row == 0 { f16::MIN_POSITIVE_SUBNORMAL.to_f32() } else { 1.0 }
}

fn expected() -> Vec<f32> {
    let [m, n, k] = SIZES;
    let sum = |at: usize| (0..k).map(|p| value(Operand::A, at % m, p) * value(Operand::B, at / m, p)).sum();
    (0..m * n).map(sum).collect()
}

/// What a real kernel of the family makes of those values.
fn product<D: Driver>(resources: &Arc<Resources<D>>, atom: Atom, element: Element) -> Result<Vec<f32>, Error> {
    let ([m, n, k], driver, mut params) = (SIZES, resources.driver(), Matrix::default());
    (params.atom, params.row_sub_groups) = (atom, 2);
    let geometry = Geometry::builder(m, n, k).elements([element, element, Element::F32]).transposed(Operand::A, true);
    let geometry = geometry.build().expect("these sizes are valid");
    let derived = derive(&geometry, &HyperParams::Matrix(params), &resources.compiler.profile);
    let bundle = generate(&derived.map_err(|refusal| Error::Argument(refusal.to_string()))?);
    let (executable, queue) = (Executable::new(resources.clone(), bundle)?, driver.queue()?);

    let upload = |operand, rows: usize| {
        let bits = |value| {
            if element == Element::Bf16 { bf16::from_f32(value).to_bits() } else { f16::from_f32(value).to_bits() }
        };
        let values: Vec<_> = (0..rows * k).map(|at| bits(value(operand, at / k, at % k))).collect();
        driver.upload(bytemuck::cast_slice(&values), D::borrow(&queue))
    };
    let mut results = vec![f32::NAN; m * n];
    let c = driver.upload(bytemuck::cast_slice(&results), D::borrow(&queue))?;
    let (a, b) = (upload(Operand::A, m)?, upload(Operand::B, n)?);
    let mut arguments = Arguments { alpha: 1.0.into(), ..Arguments::default() };
    for (slot, buffer, element) in [(Slot::A, &a, element), (Slot::B, &b, element), (Slot::C, &c, Element::F32)] {
        arguments.slots[slot as usize] = Some(Bound { memory: D::memory(buffer), offset: 0, element });
    }
    // SAFETY: the buffers live until the read below has waited for the kernel.
    unsafe { executable.submit_arguments(D::borrow(&queue), &arguments) }?;
    driver.read(&c, &queue, 0, bytemuck::cast_slice_mut(&mut results))?;
    Ok(results)
}
