use gemmsmith::{
    Complex, Element, Error, Operand,
    derived::NotDerivable,
    geometry::{
        Binding, DeviceProfile, Dialect, Side, ViewLayout,
        routine::{self, Form, Routine, Variant},
    },
    runtime::Arguments,
};

use crate::{kernels::Tiling, matrix::Matrix};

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
    /// Whether each operand of a batch is an array of addresses.
    pub(crate) has_pointers: bool,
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
        Self { variant, element, layouts, has_separate_output: false, has_pointers: false }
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

    /// The same routine on a batch, whose matrices of A, B and C are these many elements apart. Only TRSM takes one.
    #[must_use]
    pub fn batched(mut self, batch: usize, strides: [usize; 3]) -> Self {
        for (layout, source) in self.sources().into_iter().enumerate() {
            self.layouts[layout].batch = batch;
            self.layouts[layout].stride = if batch > 1 { strides[source as usize] } else { 0 };
        }
        self
    }

    /// The same TRSM on a batch whose A and B are arrays of 64-bit addresses on a CUDA device. The kernel follows those
    /// unchecked. The solve must [take one launch](Self::takes_one_launch), and α must not be 0.
    #[must_use]
    pub fn batched_by_pointers(self, batch: usize) -> Self {
        Self { has_pointers: true, ..self.batched(batch, [0; 3]) }
    }

    /// Whether it is a TRSM that one kernel solves, with no products and no copy in f32.
    pub fn takes_one_launch(&self, profile: &DeviceProfile) -> bool {
        let [order, _] = self.layouts[0].shape;
        let has_whole_sums = self.element == self.element.accumulator();
        self.variant.routine == Routine::Trsm && has_whole_sums && order <= Tiling::new(profile, self.element).panel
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
        let matrices = std::array::from_fn(|index| Matrix {
            start: arguments.slots[sources[index] as usize].expect("the check has found every operand"),
            layout: self.layouts[index],
        });
        self.as_one_solve(matrices).unwrap_or(matrices)
    }

    /// A batch that shares its triangle is one solve with more sides, if those are evenly spaced.
    fn as_one_solve(&self, [mut a, b, _]: [Matrix; 3]) -> Option<[Matrix; 3]> {
        if b.layout.batch == 1 || a.layout.stride != 0 || self.has_pointers {
            return None;
        }
        let b = match self.variant.side {
            Side::Left => b.side_by_side()?,
            Side::Right => b.transposed().side_by_side()?.transposed(),
        };
        a.layout.batch = 1;
        Some([a, b, b])
    }

    /// Whether its sizes leave it nothing to do, so that it needs no buffers.
    pub(crate) fn is_idle(&self) -> bool {
        let [a, _, output] = self.layouts.map(|layout| layout.shape);
        output.contains(&0) || self.layouts[2].batch == 0 || self.variant.routine == Routine::Gemv && a.contains(&0)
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
            // Nothing is known of where the matrices of a batch by pointers lie.
            let layout = if self.has_pointers { ViewLayout { batch: 1, ..layout } } else { layout };
            let footprint = layout.footprint(operand)?;
            if is_written && footprint.overlaps_itself() {
                let stride = layout.stride;
                return Err(Error::Shape(format!(
                    "the matrices of {name} overlap, since they are only {stride} apart"
                )));
            }
            Ok(Binding { slot: operand.into(), name, element, is_written, footprint })
        };
        self.given_operands().map(binding).collect()
    }

    pub(crate) fn check_pointers(&self, profile: &DeviceProfile, alpha: Complex<f64>) -> Result<(), Error> {
        let is_possible = profile.dialect == Dialect::Cuda && self.takes_one_launch(profile) && alpha != Complex::ZERO;
        let refusal = "a batch by pointers takes only a small TRSM on CUDA, with an alpha that is not 0";
        if is_possible { Ok(()) } else { Err(Error::Shape(refusal.into())) }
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
        if routine != Routine::Trsm && self.layouts.iter().any(|layout| layout.batch != 1) {
            return Err(Error::Shape(format!("{routine} takes no batches")));
        }
        if a.batch != 1 && a.batch != b.batch {
            return Err(Error::Shape(format!("A is a batch of {}, and B one of {}", a.batch, b.batch)));
        }
        if c.is_conjugated {
            let output = names[routine.output() as usize];
            return Err(Error::Shape(format!("{output} is written, so it cannot be conjugated")));
        }
        Ok(())
    }
}
