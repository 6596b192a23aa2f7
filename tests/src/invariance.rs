//! Invariant results: a row and a column give the same bits in every call that has them.

use std::collections::{HashMap, HashSet};

use gemmsmith::{
    Complex, Element, Engine, Geometry, Layout, Operand, Plan, Value,
    geometry::{Family, Slot, with_value},
    runtime::{Arguments, arguments::BoundBuffer, driver::Driver},
    verify::{Case, Data, Settings},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A stock of rows of A and columns of B, and the bits that each pair of them has given.
pub struct Witness {
    /// It has the signature and k.
    model: Geometry,
    /// The bytes of each row of A, and of each column of B.
    lines: [Vec<Vec<u8>>; 2],
    /// With the call that first gave them.
    seen: HashMap<[usize; 2], ([u64; 2], usize)>,
    calls: Vec<String>,
    random: ChaCha8Rng,
    /// The families whose kernels have run.
    pub families: HashSet<Family>,
}

/// Few, so that every call repeats pairs that earlier calls had.
const STOCK: usize = 6;

impl Witness {
    /// `types` is what follows the transposes in a problem's name. It may have a bias and an activation.
    pub fn new(types: &str, k: usize, data: Data) -> Self {
        let model: Geometry = format!("{STOCK}x{STOCK}x{k}:TN:{types}").parse().unwrap();
        let case = Case::new(&model, data, &Settings::default());
        let lines = [Slot::A, Slot::B].map(|slot| {
            let element = model.element_of(slot).unwrap();
            let bytes = gemmsmith::verify::TestCase::pattern(&case, slot).labelled_rows(element);
            bytes.chunks(element.bytes_of(k)).map(Vec::from).collect()
        });
        let random = ChaCha8Rng::seed_from_u64(k as u64);
        Self { model, lines, seen: HashMap::new(), calls: Vec::new(), random, families: HashSet::new() }
    }

    /// A problem of these sizes, with a random layout. Only a part of them are aligned.
    pub fn draw_problem(&mut self, [m, n, batch]: [usize; 3]) -> Geometry {
        let elements = self.model.signature().elements();
        let mut builder = Geometry::builder(m, n, self.model.k()).signature(*self.model.signature()).batch(batch);
        // The bits of a complex product do depend on the layout of C.
        let is_row_major = !self.model.element().is_complex() && self.random.random();
        builder = builder.layout(if is_row_major { Layout::RowMajor } else { Layout::ColumnMajor });
        for operand in [Operand::A, Operand::B] {
            let is_along_k = elements[operand as usize].is_blocked() || self.random.random_ratio(2, 3);
            builder = builder.transposed(operand, is_along_k ^ is_row_major ^ (operand == Operand::B));
        }
        let packed = builder.build().unwrap();
        for operand in Operand::ALL {
            let padding = usize::from(self.random.random_ratio(1, 4)) * elements[operand as usize].block_length();
            builder = builder.leading_dimension(operand, packed.leading_dimension(operand) + padding);
        }
        builder.build().unwrap()
    }

    /// Runs a plan on lines that are drawn from the stock, and asserts that no pair of them has other bits than before.
    #[track_caller]
    pub fn observe<D: Driver>(&mut self, engine: &Engine<D>, geometry: &Geometry, plan: &Plan<D>) {
        let rows = self.draw_lines(Operand::A, geometry.m());
        let columns = self.draw_lines(Operand::B, geometry.n() * geometry.batch());
        let shift = usize::from(self.random.random_ratio(1, 4));
        let call = Call { geometry, rows, columns, shift };
        let result = call.run(engine, plan, &self.lines);

        self.families.insert(plan.params().family());
        self.calls.push(format!("{geometry:#} {} with offsets of {shift}", plan.params()));
        let this_call = self.calls.len() - 1;
        for (at, pair) in call.places() {
            let value = result[at];
            // A NaN's payload is not promised.
            let bits = [value.re, value.im].map(|part| if part.is_nan() { f64::NAN } else { part }.to_bits());
            let (earlier, first_call) = *self.seen.entry(pair).or_insert((bits, this_call));
            let [first, this] = [first_call, this_call].map(|index| &self.calls[index]);
            assert!(
                earlier == bits,
                "{pair:?} is {value} in\n{this}\nand was {} in\n{first}",
                f64::from_bits(earlier[0])
            );
        }
    }

    /// Observes the engine's own choice for a problem of each size, and its best kernel of each other family.
    #[track_caller]
    pub fn observe_choices(&mut self, engine: &Engine<impl Driver>, sizes: &[[usize; 3]]) {
        for &size in sizes {
            let geometry = self.draw_problem(size);
            let mut families = HashSet::new();
            for choice in engine.choices(&geometry).unwrap() {
                if families.insert(choice.derived.params.family()) {
                    self.observe(engine, &geometry, &engine.load(choice).unwrap());
                }
            }
        }
    }

    /// How many different results there have been. Data that give only a few would prove little.
    pub fn distinct_results(&self) -> usize {
        self.seen.values().map(|(bits, _)| bits).collect::<HashSet<_>>().len()
    }

    fn draw_lines(&mut self, operand: Operand, count: usize) -> Vec<usize> {
        (0..count).map(|_| self.random.random_range(0..self.lines[operand as usize].len())).collect()
    }
}

struct Call<'a> {
    geometry: &'a Geometry,
    /// The lines of the stock in each matrix of A.
    rows: Vec<usize>,
    /// Those in all of the matrices of B.
    columns: Vec<usize>,
    /// Every operand starts this many elements or blocks into its buffer.
    shift: usize,
}

impl Call<'_> {
    /// The place of each element in C's buffer, with its row and its column in the stock.
    fn places(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        let [down, across] = self.geometry.steps(Operand::C);
        let n = self.geometry.n();
        self.columns.iter().enumerate().flat_map(move |(index, &column)| {
            let start = self.shift + index / n * self.geometry.batch_stride(Operand::C) + index % n * across;
            self.rows.iter().enumerate().map(move |(place, &row)| (start + place * down, [row, column]))
        })
    }

    fn input(&self, operand: Operand, stock: &[Vec<u8>]) -> Vec<u8> {
        let geometry = self.geometry;
        let element = geometry.signature().elements()[operand as usize];
        let mut steps = geometry.steps(operand);
        let (count, lines) = if operand == Operand::A {
            (geometry.m(), self.rows.repeat(geometry.batch()))
        } else {
            steps.reverse();
            (geometry.n(), self.columns.clone())
        };
        let offset = self.shift * element.block_length();
        let mut bytes = vec![0xff; element.bytes_of(geometry.footprint(operand, offset).end())];
        for (index, line) in lines.into_iter().enumerate() {
            let start = offset + index / count * geometry.batch_stride(operand) + index % count * steps[0];
            let piece = if steps[1] == 1 { stock[line].len() } else { element.bytes() };
            for (place, piece) in stock[line].chunks(piece).enumerate() {
                bytes[element.bytes_of(start + place * steps[1])..][..piece.len()].copy_from_slice(piece);
            }
        }
        bytes
    }

    fn old_result(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.geometry.footprint(Operand::C, self.shift).end()];
        self.places().for_each(|(at, [row, column])| values[at] = (row + 2 * column) as f64 / 7.0);
        values
    }

    fn run<D: Driver>(&self, engine: &Engine<D>, plan: &Plan<D>, stock: &[Vec<Vec<u8>>; 2]) -> Vec<Complex<f64>> {
        let driver = engine.runtime().driver();
        let queue = driver.queue().unwrap();
        let bias = || [vec![0.0; self.shift], self.rows.iter().map(|&row| row as f64 / 3.0).collect()].concat();
        let contents = Slot::ALL.map(|slot| {
            let element = self.geometry.element_of(slot)?;
            let bytes = match slot {
                Slot::A => self.input(Operand::A, &stock[0]),
                Slot::B => self.input(Operand::B, &stock[1]),
                Slot::C => encode(&self.old_result(), element),
                Slot::Bias => encode(&bias(), element),
                other => panic!("a witness has no {other}"),
            };
            Some((driver.upload(&bytes, D::borrow(&queue)).unwrap(), element, bytes.len()))
        });
        let slots = contents.each_ref().map(|content| {
            let (buffer, element, _) = content.as_ref()?;
            Some(BoundBuffer {
                memory: D::memory(buffer),
                offset: self.shift * element.block_length(),
                element: *element,
            })
        });
        let arguments = Arguments { alpha: (-0.7).into(), beta: 1.3.into(), slots, ..Arguments::default() };
        // SAFETY: the buffers outlive the read below, which waits for the call.
        unsafe { plan.executable().launch(D::borrow(&queue), &arguments) }.unwrap();

        let (buffer, element, length) = contents[Slot::C as usize].as_ref().unwrap();
        let mut bytes = vec![0; *length];
        driver.read(buffer, &queue, 0, &mut bytes).unwrap();
        with_value!(*element, T => bytemuck::pod_collect_to_vec::<u8, T>(&bytes).into_iter().map(T::to_complex).collect())
    }
}

fn encode(values: &[f64], element: Element) -> Vec<u8> {
    with_value!(element, T => {
        let values: Vec<T> = values.iter().map(|&value| T::from_complex(value.into())).collect();
        bytemuck::cast_slice(&values).to_vec()
    })
}
