use gemmsmith_geometry::{Complex, Element, Geometry, Operand, Slot};

use crate::{Data, GUARD, Pattern, Settings, expected::Sums};

/// The most classes of rows in each slot. They have no common factor, so a misplaced row or column shows.
const CLASSES: [usize; Slot::ALL.len()] = [61, 59, 53, 0, 7, 7, 7, 1, 1];

/// Operands for one problem, and what C must be afterwards.
#[derive(Debug)]
pub struct Case {
    pub(crate) geometry: Geometry,
    pub(crate) data: Data,
    pub(crate) settings: Settings,
    /// By slot. One that the problem does not have has an empty buffer.
    pub(crate) patterns: [Pattern; Slot::ALL.len()],
    pub(crate) sums: Sums,
}

impl Case {
    /// The elements of a buffer that [`new`](Self::new) would describe; ask first, if it may be too large to hold.
    pub fn buffer_length(geometry: &Geometry, slot: Slot, settings: &Settings) -> usize {
        layout(&separated(geometry), slot, settings).buffer_length
    }

    /// About the most bytes of the host's that a case takes, while it is drawn and sent to a device.
    pub fn host_bytes(geometry: &Geometry, settings: &Settings) -> usize {
        let geometry = separated(geometry);
        let bytes_of = |(slot, element): (Slot, Element)| {
            let pattern = layout(&geometry, slot, settings);
            let [rows, length] = pattern.shape.map(|size| size as f64);
            let matrices = if pattern.steps[2] == 0 { 1 } else { geometry.batch() };
            let values = pattern.classes(matrices, CLASSES[slot as usize]) as f64 * length;
            // The table holds f64. Each row is sent with both signs, and is copied twice on its way.
            let value_bytes = 8 * element.components() + 6 * element.accumulator().bytes();
            values * value_bytes as f64 + rows * matrices as f64 * 2.0 * size_of::<u32>() as f64
        };
        let operands = [Slot::A, Slot::B, Slot::C].into_iter().zip(geometry.signature().elements());
        operands.map(bytes_of).sum::<f64>() as usize
    }

    /// Draws the data, and computes the reference. An operand that must not be read is all NaN.
    pub fn new(geometry: &Geometry, data: Data, settings: &Settings) -> Self {
        Self::arranged(geometry, data, settings, |_, _| {})
    }

    /// The same, with patterns that `arrange` may change once they are drawn.
    pub(crate) fn arranged(
        geometry: &Geometry,
        data: Data,
        settings: &Settings,
        arrange: impl FnOnce(&Geometry, &mut [Pattern]),
    ) -> Self {
        let settings = as_run(geometry, data, settings);
        let geometry = separated(geometry);
        let [has_alpha, has_beta] = settings.factors().map(|factor| factor != Complex::default());
        let mut patterns = Slot::ALL.map(|slot| {
            let mut pattern = layout(&geometry, slot, &settings);
            let is_read = match slot {
                Slot::A | Slot::B | Slot::ScalesA | Slot::ScalesB => has_alpha && geometry.k() > 0,
                Slot::C => has_beta,
                Slot::D => false,
                Slot::Bias | Slot::Alpha | Slot::Beta => true,
            };
            if let Some(element) = geometry.element_of(slot).filter(|_| is_read && !geometry.is_empty()) {
                draw(&mut pattern, &geometry, (slot, element), data, settings.seed);
            }
            pattern
        });
        arrange(&geometry, &mut patterns);
        // Not left until a check needs them: its threads would wait for work that only they could do.
        let sums = Sums::new(&geometry, &patterns[0].table, &patterns[1].table);
        Self { geometry, data, settings, patterns, sums }
    }

    /// The problem to run. It is the one given, except that matrices that are read and partly overlap are moved apart.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// What the scales of A and B multiply one sum by.
    #[inline]
    pub(crate) fn scale(&self, matrix: usize, [row, column]: [usize; 2]) -> f64 {
        // The list names the matrices from last to first, and scales go by the place in the list.
        let product = if self.geometry.is_listed() { self.geometry.batch() - 1 - matrix } else { matrix };
        let of = |slot: Slot, operand, index: usize| match self.geometry.scale_count(operand) {
            0 => 1.0,
            count => {
                let set = product % self.geometry.matrices(operand);
                self.patterns[slot as usize].value(0, 0, set * count + index % count).re
            }
        };
        of(Slot::ScalesA, Operand::A, row) * of(Slot::ScalesB, Operand::B, column)
    }
}

fn draw(pattern: &mut Pattern, geometry: &Geometry, (slot, element): (Slot, Element), data: Data, seed: u64) {
    let operand = slot.follows().unwrap_or(Operand::C);
    let k = geometry.k() * element.components();
    let matrices = if pattern.steps[2] == 0 { 1 } else { geometry.batch() };
    let seed = seed.wrapping_mul(3).wrapping_add(slot as u64);
    pattern.draw_labels(matrices, CLASSES[slot as usize], seed);
    pattern.draw_table(element, data, operand, k, seed);
}

/// The settings, with the factors that the kernels will see.
fn as_run(geometry: &Geometry, data: Data, settings: &Settings) -> Settings {
    let rounded = |factor| geometry.signature().accumulator().round(factor);
    // Exact results need whole factors; whether each part is 0 or 1 decides the kernels' path, so that stays.
    let is_exact = data == Data::Integers || geometry.element().is_integer();
    let part = |value: f64, whole| if !is_exact || value == 0.0 || value == 1.0 { value } else { whole };
    let [alpha, beta] = settings.factors().map(rounded);
    Settings {
        alpha: Complex::new(part(alpha.re, 2.0), part(alpha.im, -1.0)),
        beta: Complex::new(part(beta.re, -3.0), part(beta.im, 2.0)),
        ..*settings
    }
}

fn separated(geometry: &Geometry) -> Geometry {
    let geometry = &geometry.without_sliding();
    let clashes =
        |&operand: &Operand| geometry.batch_stride(operand) != 0 && geometry.footprint(operand, 0).overlaps_itself();
    let moved = Operand::ALL
        .into_iter()
        .filter(clashes)
        .fold(geometry.to_builder(), |builder, operand| builder.batch_stride(operand, span(geometry, operand.into())));
    moved.build().unwrap_or(*geometry)
}

/// The elements from the first of one matrix to its last.
fn span(geometry: &Geometry, slot: Slot) -> usize {
    let single = geometry.to_builder().batch(1).build().ok();
    single.and_then(|single| single.binding(slot)).map_or(0, |binding| binding.footprint.end())
}

/// A slot's pattern, with no values yet.
fn layout(geometry: &Geometry, slot: Slot, settings: &Settings) -> Pattern {
    let operand = slot.follows().unwrap_or(Operand::C);
    let mut length = span(geometry, slot);
    let mut shape = geometry.shape(operand);
    let mut steps = geometry.steps(operand);
    let mut stride = geometry.batch_stride(operand);
    match slot {
        Slot::A | Slot::C => {}
        Slot::B => [&mut shape, &mut steps].into_iter().for_each(|pair| pair.reverse()),
        Slot::D => {
            steps[usize::from(!geometry.is_reflected())] = geometry.output_leading_dimension();
            stride = geometry.output_batch_stride();
        }
        Slot::Bias | Slot::ScalesA | Slot::ScalesB | Slot::Alpha | Slot::Beta => {
            length = geometry.binding(slot).map_or(0, |binding| binding.footprint.end());
            shape = [1, length];
            steps = [0, 1];
            stride = 0;
        }
    }
    match slot.follows().filter(|_| geometry.is_listed()) {
        // A list gives D the offsets of C.
        Some(Operand::C) => stride = span(geometry, Slot::C).max(span(geometry, Slot::D)),
        Some(_) => stride = length,
        None => {}
    }
    let offset = settings.offset_of(slot);
    let element = geometry.element_of(slot);
    let end =
        stride.saturating_mul(geometry.batch().saturating_sub(1)).saturating_add(length + GUARD).saturating_add(offset);
    Pattern {
        labels: Vec::new(),
        table: Vec::new(),
        blocks: Vec::new(),
        shape,
        steps: [steps[0], steps[1], stride],
        offset,
        buffer_length: if element.is_some() { end } else { 0 },
        components: geometry.element().components(),
        triangle: geometry.signature().triangle.filter(|_| slot.follows() == Some(Operand::C)),
    }
}
