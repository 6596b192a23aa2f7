//! Refuses a call as a whole, before any of its steps is enqueued.

use gemmsmith::{
    Element, Error, Operand,
    derived::NotDerivable,
    geometry::{Binding, Side, routine::Form},
    runtime::{Runtime, arguments::Arguments, driver::Driver},
};

use crate::call::Request;

/// # Safety
/// The buffers must be null or alive.
pub(crate) unsafe fn check<D: Driver>(runtime: &Runtime<D>, request: &Request) -> Result<(), Error> {
    let (routine, element) = (request.variant.routine, request.operands[0].start.element);
    if !Element::UNIFORM.contains(&element) {
        return Err(Error::Shape(format!(
            "{routine} takes floating-point types of 16 bits or more, and not {element}"
        )));
    }
    check_shapes(request)?;
    if element.component() == Element::F64 && !runtime.profile().has_f64 {
        return Err(NotDerivable::Unsupported("f64").into());
    }
    let (mut arguments, mut bindings) = (Arguments { beta: request.beta, ..Arguments::default() }, Vec::new());
    for &operand in given_operands(routine.form()) {
        let (matrix, name) = (request.operands[operand as usize], routine.operand_names()[operand as usize]);
        if routine.form() == Form::Vector && operand != Operand::A && matrix.layout.leading == 0 {
            return Err(Error::Shape(format!("the increment of {name} is 0")));
        }
        let (footprint, is_written) = (matrix.layout.footprint(operand)?, operand == routine.output());
        bindings.push(Binding { slot: operand.into(), name, element, is_written, footprint });
        arguments.slots[operand as usize] = Some(matrix.start);
    }
    if request.is_idle() {
        return Ok(());
    }
    // SAFETY: the caller vouches for the buffers.
    Ok(unsafe { runtime.check_bindings(&bindings, &arguments) }?)
}

fn given_operands(form: Form) -> &'static [Operand] {
    match form {
        Form::RankK => &[Operand::A, Operand::C],
        Form::Triangular => &[Operand::A, Operand::B],
        Form::Vector | Form::Symmetric | Form::Rank2K => &Operand::ALL,
    }
}

fn check_shapes(request: &Request) -> Result<(), Error> {
    let (routine, layouts @ [a, b, c]) = (request.variant.routine, request.operands.map(|matrix| matrix.layout));
    let ([m, k], names) = (a.shape, routine.operand_names());
    let (agree, rule) = match (routine.form(), request.variant.side) {
        (Form::Vector, _) => (b.shape == [k, 1] && c.shape == [m, 1], "an m × n A, an x of n and a y of m"),
        (Form::RankK | Form::Rank2K, _) => (b.shape == a.shape && c.shape == [m, m], "n × k factors and an n × n C"),
        (_, Side::Left) => (m == k && b.shape[0] == k && c.shape == b.shape, "an m × m A beside m × n matrices"),
        (_, Side::Right) => (m == k && b.shape[1] == k && c.shape == b.shape, "an n × n A beside m × n matrices"),
    };
    if !agree {
        let describe = |&operand: &Operand| {
            let [rows, columns] = layouts[operand as usize].shape;
            format!("{} is {rows} × {columns}", names[operand as usize])
        };
        let shapes: Vec<_> = given_operands(routine.form()).iter().map(describe).collect();
        return Err(Error::Shape(format!("{routine} takes {rule}, but {}", shapes.join(", "))));
    }
    if layouts.iter().any(|layout| layout.batch != 1) {
        return Err(Error::Shape(format!("{routine} takes no batches")));
    }
    if c.is_conjugated {
        return Err(Error::Shape(format!(
            "{} is written, so it cannot be conjugated",
            names[routine.output() as usize]
        )));
    }
    Ok(())
}
