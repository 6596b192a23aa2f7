use gemmsmith::{
    Element, Error, Operand,
    derived::NotDerivable,
    geometry::{
        Binding, DeviceProfile, Side, ViewLayout,
        routine::{self, Form, Routine, Variant},
    },
    runtime::Arguments,
};

use crate::matrix::Matrix;

/// A routine and the layouts of its operands. It is a [`Problem`](gemmsmith::engine::Problem), whose slots are A, B or x, and C or y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoutineProblem {
    /// Its triangle is that of the operand as it is seen, and not as it is stored.
    pub(crate) variant: Variant,
    pub(crate) element: Element,
    /// Those of the two factors and of the output.
    layouts: [ViewLayout; 3],
    /// Whether TRMM writes to a C, and leaves B as it is.
    has_separate_output: bool,
}

/// The same problem, from BLAS's own terms.
impl From<&routine::Problem> for RoutineProblem {
    fn from(problem: &routine::Problem) -> Self {
        let given = problem.operands();
        let layout = |operand: Operand| given[operand as usize].expect("a routine has the operands of its form");
        Self::new(problem.variant_of_operands(), problem.element, sources(problem.variant.routine).map(layout))
    }
}

/// The operands that take the places of the two factors and of the output. Only an update with one factor repeats A, and
/// only a triangular routine, which works in place, repeats B.
fn sources(routine: Routine) -> [Operand; 3] {
    match routine.form() {
        Form::RankK => [Operand::A, Operand::A, Operand::C],
        Form::Triangular => [Operand::A, Operand::B, Operand::B],
        Form::Vector | Form::Symmetric | Form::Rank2K => Operand::ALL,
    }
}

/// A row or a column, as a column. One that is contiguous then makes the plain product, for which tunings ship.
fn as_column(vector: ViewLayout) -> ViewLayout {
    let upright = if vector.shape[1] == 1 { vector } else { vector.transposed() };
    let ViewLayout { shape: [length, columns], is_conjugated, batch, .. } = upright;
    let column = ViewLayout { is_conjugated, batch, ..ViewLayout::vector(length, upright.steps()[0]) };
    if columns == 1 { column } else { vector }
}

impl RoutineProblem {
    pub(crate) fn new(variant: Variant, element: Element, [a, b, c]: [ViewLayout; 3]) -> Self {
        let layouts = if variant.routine == Routine::Gemv { [a, as_column(b), as_column(c)] } else { [a, b, c] };
        Self { variant, element, layouts, has_separate_output: false }
    }

    /// The same TRMM, with its result in a C that lies as B does, apart from this leading dimension.
    ///
    /// # Panics
    /// If it is another routine.
    #[must_use]
    pub fn with_separate_output(mut self, leading: usize) -> Self {
        assert_eq!(self.variant.routine, Routine::Trmm);
        self.layouts[2].leading = leading;
        Self { has_separate_output: true, ..self }
    }

    fn sources(&self) -> [Operand; 3] {
        if self.has_separate_output { Operand::ALL } else { sources(self.variant.routine) }
    }

    /// The operands that a caller gives.
    pub(crate) fn given_operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let sources = self.sources();
        Operand::ALL.into_iter().filter(move |operand| sources.contains(operand))
    }

    /// The two factors and the output, where the arguments have them.
    pub(crate) fn matrices(&self, arguments: &Arguments<'_>) -> [Matrix; 3] {
        let sources = self.sources();
        std::array::from_fn(|index| Matrix {
            start: arguments.slots[sources[index] as usize].expect("the check has found every operand"),
            layout: self.layouts[index],
        })
    }

    /// Whether its sizes leave it nothing to do, so that it needs no buffers.
    pub(crate) fn is_idle(&self) -> bool {
        let [a, _, output] = self.layouts.map(|layout| layout.shape);
        output.contains(&0) || self.variant.routine == Routine::Gemv && a.contains(&0)
    }

    /// What it does with each operand.
    ///
    /// # Errors
    /// If the type or the shapes do not suit the routine, or a leading dimension is too small.
    pub fn bindings(&self) -> Result<Vec<Binding>, Error> {
        let Self { variant: Variant { routine, .. }, element, .. } = *self;
        if !Element::UNIFORM.contains(&element) {
            let reason = format!("{routine} takes floating-point types of 16 bits or more, and not {element}");
            return Err(Error::Shape(reason));
        }
        self.check_shapes()?;
        let binding = |operand: Operand| {
            let layout = self.layouts[operand as usize];
            let name = routine.operand_names()[operand as usize];
            if routine.form() == Form::Vector && operand != Operand::A && layout.leading == 0 {
                return Err(Error::Shape(format!("the increment of {name} is 0")));
            }
            let is_written = operand == self.sources()[2];
            Ok(Binding { slot: operand.into(), name, element, is_written, footprint: layout.footprint(operand)? })
        };
        self.given_operands().map(binding).collect()
    }

    pub(crate) fn check_device(&self, profile: &DeviceProfile) -> Result<(), Error> {
        let lacks_type = self.element.is_double() && !profile.has_f64;
        if lacks_type { Err(NotDerivable::Unsupported("f64").into()) } else { Ok(()) }
    }

    fn check_shapes(&self) -> Result<(), Error> {
        let routine = self.variant.routine;
        let names = routine.operand_names();
        let [a, b, c] = self.layouts;
        let [m, k] = a.shape;
        let (agree, rule) = match (routine.form(), self.variant.side) {
            (Form::Vector, _) => (b.shape == [k, 1] && c.shape == [m, 1], "an m × n A, an x of n and a y of m"),
            (Form::RankK | Form::Rank2K, _) => {
                (b.shape == a.shape && c.shape == [m, m], "n × k factors and an n × n C")
            }
            (_, Side::Left) => (m == k && b.shape[0] == k && c.shape == b.shape, "an m × m A beside m × n matrices"),
            (_, Side::Right) => (m == k && b.shape[1] == k && c.shape == b.shape, "an n × n A beside m × n matrices"),
        };
        if !agree {
            let describe = |operand: Operand| {
                let [rows, columns] = self.layouts[operand as usize].shape;
                format!("{} is {rows} × {columns}", names[operand as usize])
            };
            let shapes: Vec<_> = self.given_operands().map(describe).collect();
            return Err(Error::Shape(format!("{routine} takes {rule}, but {}", shapes.join(", "))));
        }
        if self.layouts.iter().any(|layout| layout.batch != 1) {
            return Err(Error::Shape(format!("{routine} takes no batches")));
        }
        if c.is_conjugated {
            let output = names[routine.output() as usize];
            return Err(Error::Shape(format!("{output} is written, so it cannot be conjugated")));
        }
        Ok(())
    }
}
