//! Operands for a BLAS routine, and the check of its result.

mod judge;
mod reference;

use gemmsmith_geometry::{
    Complex, Diagonal, Error, Operand, ViewLayout,
    routine::{Form, Problem, Routine, Variant},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{GUARD, Pattern, Settings};

const CHUNK: usize = 1 << 14;
/// A triangle this close to a diagonal of signs can be applied ten thousand times before any value has grown tenfold.
const NEARLY_ZERO: f64 = 1.0 / 4096.0;

/// What a triangular A is like. All other values are uniform in (−1, 1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conditioning {
    /// Its condition number is small, whatever its size.
    Good,
    /// It is nearly orthogonal, so that calls can be timed on their own results.
    Repeatable,
    /// It is as random as the rest, with a diagonal that just keeps a few hundred rows from overflowing.
    Bad,
}

/// The buffers before one call. Whatever the routine must not read is NaN.
#[derive(Debug)]
pub struct RoutineCase {
    problem: Problem,
    /// That of the operands, once they are transposed.
    variant: Variant,
    /// With the factors as the routine sees them.
    settings: Settings,
    layouts: [Option<ViewLayout>; 3],
    /// By operand. One that the routine lacks has only a guard zone.
    buffers: Vec<Pattern>,
}

impl RoutineCase {
    /// The lengths of the buffers. An operand that the routine lacks has only a guard zone.
    ///
    /// # Errors
    /// If a leading dimension is too small.
    pub fn buffer_lengths(problem: &Problem, settings: &Settings) -> Result<[usize; 3], Error> {
        let [a, b, c] = Operand::ALL.map(|operand| {
            let footprint = problem.operands()[operand as usize].map(|layout| layout.footprint(operand)).transpose()?;
            let length = footprint.map_or(0, |footprint| footprint.end()) + GUARD;
            Ok::<_, Error>(length.saturating_add(settings.offsets[operand as usize]))
        });
        Ok([a?, b?, c?])
    }

    /// Draws the data.
    ///
    /// # Errors
    /// If a leading dimension is too small.
    pub fn new(problem: &Problem, settings: &Settings, conditioning: Conditioning) -> Result<Self, Error> {
        let variant = problem.variant_of_operands();
        let lengths = Self::buffer_lengths(problem, settings)?;
        let [alpha, beta] = variant.routine.factors(problem.element, settings.factors());
        let settings = Settings { alpha, beta, ..*settings };
        let mut case = Self { problem: *problem, variant, settings, layouts: problem.operands(), buffers: Vec::new() };
        case.buffers = Operand::ALL.map(|operand| case.draw(operand, lengths[operand as usize], conditioning)).into();
        Ok(case)
    }

    /// The routine and its sizes.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    fn draw(&self, operand: Operand, length: usize, conditioning: Conditioning) -> Pattern {
        let element = self.problem.element;
        let components = element.components();
        let mut table = vec![f64::NAN; length * components];
        let factor = if operand == Operand::C { self.settings.beta } else { self.settings.alpha };
        if factor == Complex::ZERO {
            return Pattern::whole_buffer(table, components);
        }
        let is_triangular = operand == Operand::A && self.variant.routine.form() == Form::Triangular;
        table.par_chunks_mut(CHUNK * components).enumerate().for_each(|(chunk, values)| {
            let mut random = ChaCha8Rng::seed_from_u64(self.settings.seed.wrapping_mul(3).wrapping_add(operand as u64));
            random.set_stream(chunk as u64);
            for (index, parts) in (chunk * CHUNK..).zip(values.chunks_exact_mut(components)) {
                let Some([row, column]) = self.element_at(operand, index) else { continue };
                let mut part = |exists: bool| if exists { random.random_range(-1.0..1.0) } else { 0.0 };
                let even = Complex::new(part(true), part(element.is_complex()));
                let value = if is_triangular { self.in_triangle(even, row == column, conditioning) } else { even };
                let rounded = element.round(value);
                parts.copy_from_slice(&[rounded.re, rounded.im][..components]);
            }
        });
        Pattern::whole_buffer(table, components)
    }

    /// What is at an index of an operand's buffer before the call.
    fn before(&self, operand: Operand, index: usize) -> Complex<f64> {
        self.buffers[operand as usize].value(0, 0, index)
    }

    fn in_triangle(&self, even: Complex<f64>, is_diagonal: bool, conditioning: Conditioning) -> Complex<f64> {
        let sign = Complex::from_polar(1.0, even.arg());
        let root = (self.problem.product_sizes()[2] as f64).sqrt();
        match (conditioning, is_diagonal) {
            (Conditioning::Good | Conditioning::Bad, true) => sign + even,
            (Conditioning::Good, false) => even / root,
            (Conditioning::Repeatable, true) => sign,
            (Conditioning::Repeatable, false) => even / root * NEARLY_ZERO,
            (Conditioning::Bad, false) => even,
        }
    }

    /// The row and column of what is stored at an index of a buffer, if anything is.
    fn element_at(&self, operand: Operand, index: usize) -> Option<[usize; 2]> {
        let layout = self.layouts[operand as usize]?;
        let distance = index.checked_sub(self.settings.offsets[operand as usize])?;
        let line = distance / layout.leading;
        let along = distance % layout.leading;
        let [row, column] = if layout.is_by_rows { [line, along] } else { [along, line] };
        let is_inside = row < layout.shape[0] && column < layout.shape[1];
        (is_inside && self.is_stored(operand, row, column)).then_some([row, column])
    }

    fn is_stored(&self, operand: Operand, row: usize, column: usize) -> bool {
        let Variant { routine, triangle, diagonal, .. } = self.variant;
        match (routine.form(), operand) {
            (Form::Triangular, Operand::A) if row == column => diagonal == Diagonal::NonUnit,
            (Form::Triangular | Form::Symmetric, Operand::A) | (Form::RankK | Form::Rank2K, Operand::C) => {
                triangle.contains(row, column)
            }
            _ => true,
        }
    }

    fn solves(&self) -> bool {
        self.variant.routine == Routine::Trsm
    }
}
