//! The routines that are built on GEMM, in BLAS's own terms.

use std::{fmt, str::FromStr};

use crate::{Complex, Diagonal, Element, Error, Layout, Operand, Side, Triangle, ViewLayout, words::words};

words! {
    /// A routine, for any type.
    Routine, "a routine" {
        /// `y ← α·A·x + β·y`.
        Gemv = "gemv",
        /// `C ← α·A·B + β·C`, or with `B·A`, for a symmetric A.
        Symm = "symm",
        /// The same, for a Hermitian A.
        Hemm = "hemm",
        /// A triangle of `C ← α·A·Aᵀ + β·C`.
        Syrk = "syrk",
        /// A triangle of `C ← α·A·Aᴴ + β·C`.
        Herk = "herk",
        /// A triangle of `C ← α·A·Bᵀ + α·B·Aᵀ + β·C`.
        Syr2k = "syr2k",
        /// A triangle of `C ← α·A·Bᴴ + ᾱ·B·Aᴴ + β·C`.
        Her2k = "her2k",
        /// `B ← α·A·B`, or with `B·A`, for a triangular A.
        Trmm = "trmm",
        /// `B ← α·A⁻¹·B`, or with `B·A⁻¹`, for a triangular A.
        Trsm = "trsm",
    }
}

/// Routines of one form have the same operands and options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// GEMV.
    Vector,
    /// SYMM and HEMM.
    Symmetric,
    /// SYRK and HERK.
    RankK,
    /// SYR2K and HER2K.
    Rank2K,
    /// TRMM and TRSM.
    Triangular,
}

impl Routine {
    /// Its form.
    pub fn form(self) -> Form {
        match self {
            Self::Gemv => Form::Vector,
            Self::Symm | Self::Hemm => Form::Symmetric,
            Self::Syrk | Self::Herk => Form::RankK,
            Self::Syr2k | Self::Her2k => Form::Rank2K,
            Self::Trmm | Self::Trsm => Form::Triangular,
        }
    }

    /// Whether its mirrored elements are conjugates.
    pub fn is_hermitian(self) -> bool {
        matches!(self, Self::Hemm | Self::Herk | Self::Her2k)
    }

    /// Whether it writes only a triangle.
    pub fn is_update(self) -> bool {
        matches!(self.form(), Form::RankK | Form::Rank2K)
    }

    /// The operand that it writes.
    pub fn output(self) -> Operand {
        if self.form() == Form::Triangular { Operand::B } else { Operand::C }
    }

    /// What BLAS calls its operands.
    pub fn operand_names(self) -> [&'static str; 3] {
        if self == Self::Gemv { ["A", "x", "y"] } else { ["A", "B", "C"] }
    }

    /// α and β as its kernels see them: rounded, and real where the result must stay Hermitian.
    pub fn factors(self, element: Element, factors: [Complex<f64>; 2]) -> [Complex<f64>; 2] {
        let [alpha, beta] = factors.map(|factor| element.accumulator().round(factor));
        match self {
            Self::Herk => [alpha.re.into(), beta.re.into()],
            Self::Her2k => [alpha, beta.re.into()],
            _ => [alpha, beta],
        }
    }
}

/// A routine with its options. It ignores those that it does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The routine.
    pub routine: Routine,
    /// The side of a square A.
    pub side: Side,
    /// What is stored of a square A, or written of C.
    pub triangle: Triangle,
    /// That of a triangular A.
    pub diagonal: Diagonal,
}

impl From<Routine> for Variant {
    fn from(routine: Routine) -> Self {
        Self { routine, side: Side::Left, triangle: Triangle::Lower, diagonal: Diagonal::NonUnit }
    }
}

impl Variant {
    /// Whether it has a side, a triangle and a diagonal.
    fn options(routine: Routine) -> [bool; 3] {
        let form = routine.form();
        [matches!(form, Form::Symmetric | Form::Triangular), form != Form::Vector, form == Form::Triangular]
    }
}

/// As in `trsm:right:upper:unit`.
impl FromStr for Variant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut words = text.split(':');
        let mut variant = Self::from(words.next().unwrap_or_default().parse::<Routine>()?);
        let [has_side, has_triangle, has_diagonal] = Self::options(variant.routine);
        for word in words {
            match (word.parse(), word.parse(), word.parse()) {
                (Ok(side), ..) if has_side => variant.side = side,
                (_, Ok(triangle), _) if has_triangle => variant.triangle = triangle,
                (.., Ok(diagonal)) if has_diagonal => variant.diagonal = diagonal,
                _ => {
                    return Err(Error::syntax(
                        "a routine",
                        text,
                        format!("{} has no option {word:?}", variant.routine),
                    ));
                }
            }
        }
        Ok(variant)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: [&dyn fmt::Display; 3] = [&self.side, &self.triangle, &self.diagonal];
        let mut options = words.into_iter().zip(Self::options(self.routine)).filter(|&(_, has)| has);
        write!(formatter, "{}", self.routine)?;
        options.try_for_each(|(word, _)| write!(formatter, ":{word}"))
    }
}

/// What BLAS does to A before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transpose {
    /// Nothing.
    No,
    /// It is transposed.
    Yes,
    /// It is transposed and conjugated.
    Conjugate,
}

/// The arguments of a BLAS call, apart from its factors and its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The routine. A's triangle is that of the stored matrix.
    pub variant: Variant,
    /// The type of all operands.
    pub element: Element,
    /// That of all matrices.
    pub layout: Layout,
    /// For A; and for B too, in an update. There any transpose is conjugated just if the routine is Hermitian.
    pub transpose: Transpose,
    /// The two sizes in BLAS's order: n and k for an update, and else m and n.
    pub sizes: [usize; 2],
    /// The leading dimensions, or the increments of vectors; `None` for tightly packed.
    pub leading: [Option<usize>; 3],
}

impl Problem {
    /// What is really done to A.
    pub fn operation(&self) -> Transpose {
        let routine = self.variant.routine;
        let conjugates =
            if routine.is_update() { routine.is_hermitian() } else { self.transpose == Transpose::Conjugate };
        match self.transpose {
            _ if routine.form() == Form::Symmetric => Transpose::No,
            Transpose::No => Transpose::No,
            _ if conjugates && self.element.is_complex() => Transpose::Conjugate,
            _ => Transpose::Yes,
        }
    }

    /// The m, n and k of the product that it is nearest to.
    pub fn product_sizes(&self) -> [usize; 3] {
        let [first, second] = self.sizes;
        match self.variant.routine.form() {
            Form::Vector if self.transpose == Transpose::No => [first, 1, second],
            Form::Vector => [second, 1, first],
            Form::RankK | Form::Rank2K => [first, first, second],
            Form::Symmetric | Form::Triangular => [first, second, self.sizes[self.variant.side as usize]],
        }
    }

    /// Its real operations, as BLAS's benchmarks count them.
    pub fn flops(&self) -> f64 {
        let is_half = matches!(self.variant.routine.form(), Form::RankK | Form::Triangular);
        let products: f64 = self.product_sizes().iter().map(|&size| size as f64).product();
        products * if is_half { 1.0 } else { 2.0 } * self.element.components().pow(2) as f64
    }

    /// The operands that it has, once they are transposed. Vectors are columns.
    pub fn operands(&self) -> [Option<ViewLayout>; 3] {
        let [m, n, k] = self.product_sizes();
        let operation = self.operation();
        let matrix = |operand: Operand, shape: [usize; 2], operation: Transpose| {
            let is_by_rows = (self.layout == Layout::RowMajor) == (operation == Transpose::No);
            let leading = self.leading[operand as usize].unwrap_or(shape[usize::from(is_by_rows)].max(1));
            let layout = ViewLayout { is_by_rows, leading, ..ViewLayout::column_major(shape) };
            Some(layout.conjugated_if(operation == Transpose::Conjugate))
        };
        let vector =
            |operand: Operand, length| Some(ViewLayout::vector(length, self.leading[operand as usize].unwrap_or(1)));
        let whole = |operand| matrix(operand, [m, n], Transpose::No);
        let oblong = |operand| matrix(operand, [m, k], operation);
        let square = matrix(Operand::A, [k, k], operation);
        match self.variant.routine.form() {
            Form::Vector => [oblong(Operand::A), vector(Operand::B, k), vector(Operand::C, m)],
            Form::Symmetric => [square, whole(Operand::B), whole(Operand::C)],
            Form::RankK => [oblong(Operand::A), None, whole(Operand::C)],
            Form::Rank2K => [oblong(Operand::A), oblong(Operand::B), whole(Operand::C)],
            Form::Triangular => [square, whole(Operand::B), None],
        }
    }

    /// The variant for those operands: a transposed A has its triangle on the other side.
    pub fn variant_of_operands(&self) -> Variant {
        let is_turned = self.variant.routine.form() == Form::Triangular && self.transpose != Transpose::No;
        let triangle = self.variant.triangle;
        Variant { triangle: if is_turned { triangle.transposed() } else { triangle }, ..self.variant }
    }
}
