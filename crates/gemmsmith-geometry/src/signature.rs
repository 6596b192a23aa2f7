//! What a problem computes, apart from its sizes and strides.

use crate::{Element, Error, words::words};

words! {
    /// A vector that is added to every matrix of the result.
    #[non_exhaustive]
    Bias, "a bias" {
        /// It has a value for each of the m rows.
        Rows = "rowbias",
        /// It has a value for each of the n columns.
        Columns = "colbias",
    }
}

words! {
    /// A function that is applied to each element of the result, before that is rounded.
    #[non_exhaustive]
    Activation, "an activation" {
        /// `max(x, 0)`; NaN stays NaN.
        Relu = "relu",
        /// `x·(1 + erf(x/√2)) / 2`.
        Gelu = "gelu",
        /// `x·(1 + tanh(√(2/π)·(x + 0.044715·x³))) / 2`, which is cuBLASLt's GELU.
        GeluTanh = "gelutanh",
        /// `x / (1 + exp(−x))`.
        Silu = "silu",
    }
}

words! {
    /// The part of a square C that is read and written. It includes the diagonal.
    Triangle, "a triangle" {
        /// Row ≥ column.
        Lower = "lower",
        /// Row ≤ column.
        Upper = "upper",
    }
}

words! {
    /// The f32 factors, on the device, that an fp8 operand is multiplied by. Each matrix of a batch has its own, which
    /// follow those of the matrix before.
    #[non_exhaustive]
    Scales, "a kind of scales" {
        /// One for the whole matrix.
        Matrix = "scaled",
        /// One for each of the m rows of op(A), and for each of the n columns of op(B).
        Rows = "rowscaled",
    }
}

impl Triangle {
    /// Whether it has this element.
    pub fn contains(self, row: usize, column: usize) -> bool {
        if self == Self::Lower { row >= column } else { row <= column }
    }

    /// The same elements, in the transpose.
    #[must_use]
    pub fn transposed(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }
}

/// How an operand's elements are to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Storage {
    /// Their type.
    pub element: Element,
    /// Whether they are conjugated. A real one never is.
    pub conjugated: bool,
    /// Its scales. Only fp8 has any.
    pub scales: Option<Scales>,
}

impl Storage {
    pub(crate) fn of(element: Element) -> Self {
        Self { element, ..Self::default() }
    }
}

/// What happens to `α·A·B + β·C` on its way to memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Epilogue {
    /// What is added. It has C's type.
    pub bias: Option<Bias>,
    /// What is applied then.
    pub activation: Option<Activation>,
    /// Whether the result goes to a matrix D of C's type, and C is only read.
    pub separate_output: bool,
}

/// The types of a problem, its epilogue, and the part of C that it writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Signature {
    /// Those of A, B and C.
    pub storage: [Storage; 3],
    /// The epilogue.
    pub epilogue: Epilogue,
    /// The triangle, unless all of C is computed.
    pub triangle: Option<Triangle>,
}

impl Signature {
    /// That of a plain product of one type.
    pub fn uniform(element: Element) -> Self {
        Self { storage: [Storage::of(element); 3], ..Self::default() }
    }

    /// The types of A, B and C.
    pub fn elements(&self) -> [Element; 3] {
        self.storage.map(|storage| storage.element)
    }

    /// The type of the sums, and of α and β.
    pub fn accumulator(&self) -> Element {
        self.storage[2].element.accumulator()
    }

    /// The scales that its fp8 operands have.
    pub fn scales(&self) -> Option<Scales> {
        self.storage.iter().find_map(|storage| storage.scales)
    }

    /// Whether A and B both take one byte for each value.
    pub fn has_byte_inputs(&self) -> bool {
        self.storage[..2].iter().all(|storage| storage.element.bytes() == 1)
    }

    /// The type in which matrix units would multiply A and B. It holds every value of both, except that weights in blocks
    /// are rounded to it.
    pub fn multiplied(&self) -> Element {
        let [a, b, _] = self.elements();
        match [a, b].map(Element::is_quantized) {
            [true, true] => Element::F16,
            [true, false] => b,
            [false, true] => a,
            [false, false] if a == b => a,
            [false, false] => self.accumulator(),
        }
    }

    /// The types as a problem string has them: `f32`, or `bf16-bf16-f32`.
    pub fn types(&self) -> String {
        let names = self.elements().map(Element::name);
        if names == [names[0]; 3] { names[0].into() } else { names.join("-") }
    }

    /// The inverse of [`types`](Self::types).
    pub(crate) fn parse_types(text: &str) -> Result<[Element; 3], Error> {
        match text.split('-').collect::<Vec<_>>()[..] {
            [a, b, c] => Ok([a.parse()?, b.parse()?, c.parse()?]),
            _ => text.parse().map(|element| [element; 3]),
        }
    }

    /// The signature of the transposed product.
    pub(crate) fn reflected(self) -> Self {
        let [a, b, c] = self.storage;
        let other_side = |bias| if bias == Bias::Rows { Bias::Columns } else { Bias::Rows };
        let epilogue = Epilogue { bias: self.epilogue.bias.map(other_side), ..self.epilogue };
        Self { storage: [b, a, c], epilogue, triangle: self.triangle.map(Triangle::transposed) }
    }

    /// Refuses what makes no sense for a C of this shape, and drops what makes no difference.
    pub(crate) fn checked(mut self, [m, n]: [usize; 2]) -> Result<Self, Error> {
        let refuse = |reason: String| Err(Error::Combination(reason));
        if let Some(fault) = fault_of_types(self.elements()) {
            return refuse(format!("{} {fault}", self.types()));
        }
        let is_complex = self.accumulator().is_complex();
        let scales = self.scales();
        for storage in &mut self.storage {
            storage.conjugated &= is_complex;
            storage.scales = scales.filter(|_| storage.element.is_fp8());
        }
        match (self.epilogue.activation, self.triangle) {
            _ if self.storage[2].conjugated => refuse("only A and B may be conjugated, not C".into()),
            _ if scales != self.scales() => refuse(format!("only e4m3 and e5m2 have scales, and not {}", self.types())),
            (Some(activation), _) if activation != Activation::Relu && self.accumulator().is_integer() => {
                refuse(format!("{activation} is not defined on integers"))
            }
            (Some(activation), _) if is_complex => refuse(format!("{activation} is not defined on complex values")),
            (_, Some(triangle)) if m != n => {
                refuse(format!("the {triangle} triangle needs a square C, and this one is {m} × {n}"))
            }
            _ => Ok(self),
        }
    }
}

/// Why A, B and C cannot have these types.
fn fault_of_types(elements @ [a, b, c]: [Element; 3]) -> Option<&'static str> {
    if elements.iter().any(|element| element.is_integer()) {
        let is_allowed = elements == [Element::I8, Element::I8, Element::I32];
        (!is_allowed).then_some("is not offered: the one product of integers is i8-i8-i32")
    } else if elements.iter().any(|element| element.accumulator() != c.accumulator()) {
        Some("mixes types that are not summed alike: only f16, bf16 and f32 may be mixed, with fp8 or blocks as inputs")
    } else if c.is_quantized() {
        Some("cannot be a result: give three types, of which the last is f16, bf16 or f32")
    } else if a.is_quantized() && b.is_quantized() && (a.is_blocked() || b.is_blocked()) {
        Some("is not offered: weights in blocks meet activations of f16, bf16 or f32")
    } else {
        None
    }
}
