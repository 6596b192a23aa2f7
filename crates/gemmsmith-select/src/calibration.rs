//! What timings on one device have taught the model.

use std::collections::HashMap;

use gemmsmith_derived::{Derived, Product, derive};
use gemmsmith_geometry::{DeviceProfile, Element, HyperParams, params::Units};

use crate::{
    Coefficients, CublasMath, Table, Timings,
    coefficients::usable_values,
    machine::{Machine, Rates, operand_bytes},
};

/// The share of a device's peak that the best kernel is taken to reach.
const REACHED: f64 = 0.85;

/// A device's own rates and coefficients, and how each kernel of the menu fared on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    pub(crate) rates: Rates,
    pub(crate) coefficients: Coefficients,
    /// What the formulas' time must be multiplied by. This holds whatever they cannot see, such as spills.
    menu: HashMap<(Element, HyperParams), f64>,
    /// The stand-in's margin for each [`CublasMath`] in which cuBLAS was timed.
    pub(crate) margins: [Option<f64>; 2],
}

impl Calibration {
    /// The part of a table that has the stand-in's margins, by [`CublasMath::name`].
    pub const MARGINS: &str = "margins";

    /// Reads a table. Whatever it lacks is as it would be with none.
    pub fn new(profile: &DeviceProfile, table: &Table) -> Self {
        let mut rates = Rates::of(profile);
        for (name, value) in usable_values(table, "rates") {
            rates.by_name().into_iter().filter(|(own, _)| *own == name).for_each(|(_, rate)| *rate = value);
        }
        let item = |(name, factor): (&str, f64)| {
            let (element, params) = name.split_once(' ')?;
            Some(((element.parse().ok()?, params.parse().ok()?), factor))
        };
        let menu = usable_values(table, "menu").filter_map(item).collect();
        let margin = |math: CublasMath| usable_values(table, Self::MARGINS).find(|(name, _)| *name == math.name());
        let margins = CublasMath::ALL.map(|math| margin(math).map(|(_, margin)| margin));
        Self { rates, coefficients: Coefficients::of(profile).with(table), menu, margins }
    }

    /// Where a fit to these timings starts: the rates that they show, and each of their kernels at its face value.
    pub fn first_guess(profile: &DeviceProfile, timings: &[&Timings]) -> Table {
        let mut table = Coefficients::of(profile).to_table();
        let mut menu = Vec::new();
        let mut shown = Rates { single: 0.0, double: 0.0, matrix: 0.0, memory: 0.0 };
        for Timings { problem, seconds, .. } in timings {
            let machine = Machine::new(profile, problem.element(), Coefficients::of(profile), Rates::of(profile));
            let bytes: f64 = operand_bytes(&Product::new(problem)).iter().sum();
            for (params, seconds) in seconds {
                let Ok(derived) = derive(problem, params, profile) else { continue };
                let cycles = f64::from(*seconds) * machine.hertz * machine.units * REACHED;
                if let Some(rate) = rate_shown_by(&derived, &mut shown) {
                    *rate = rate.max(problem.flops() / 2.0 / cycles);
                }
                if bytes > 2.0 * machine.cache_bytes {
                    shown.memory = shown.memory.max(bytes / cycles);
                }
                let (element, params) = menu_item(&derived);
                menu.push((format!("{element} {params}"), 1.0));
            }
        }
        let rates = shown.by_name().into_iter().filter(|(_, rate)| **rate > 0.0);
        table.insert("rates".into(), rates.map(|(name, rate)| (name.into(), *rate)).collect());
        table.insert("menu".into(), menu.into_iter().collect());
        table
    }

    /// What corrects the time of these kernels, if their like was timed.
    pub(crate) fn factor(&self, derived: &Derived) -> Option<f64> {
        self.menu.get(&menu_item(derived)).copied()
    }
}

/// The rate that bounds these kernels' arithmetic, where one does by itself.
fn rate_shown_by<'a>(derived: &Derived, rates: &'a mut Rates) -> Option<&'a mut f64> {
    let has_units = matches!(derived.params.family().units(), Units::AnyMatrixUnits | Units::NvidiaMatrixUnits);
    match (has_units, derived.product.element) {
        (true, Element::F16 | Element::Bf16) => Some(&mut rates.matrix),
        (false, Element::F32) => Some(&mut rates.single),
        (false, Element::F64) => Some(&mut rates.double),
        _ => None,
    }
}

/// A kernel's type and parameters, without those that follow from a problem's sizes and transposes.
pub fn menu_item(derived: &Derived) -> (Element, HyperParams) {
    let mut params = derived.params.reflected_for(&derived.geometry).with_slices(1);
    match &mut params {
        HyperParams::Tiled(params) => {
            for side in [&mut params.a, &mut params.b] {
                side.padding = 0;
                side.piece_along_k = false;
                side.vector_width = 1;
            }
        }
        HyperParams::Skinny(params) => params.wide_is_b = false,
        HyperParams::Cpu(params) => params.wide_is_b = false,
        HyperParams::Tensor(params) => params.wide_is_b = false,
        HyperParams::Matrix(params) => params.wide_is_b = false,
        HyperParams::Stream(params) => params.wide_is_b = false,
        HyperParams::Residues(params) => params.is_fast = false,
    }
    (derived.product.element, params)
}
