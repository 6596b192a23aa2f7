//! The two strings of a [`Geometry`]: MIOpenGEMM's, and the short form.

use std::{collections::BTreeMap, fmt, str::FromStr};

use crate::{
    Activation, Bias, Element, Error, Geometry, GeometryBuilder, Layout, Operand, Scales, Signature, Triangle,
};

const WHAT: &str = "a problem";
/// The fields that take any number, and those that take 0 or 1.
const NUMBERS: [&str; 13] =
    ["m", "n", "k", "lda", "ldb", "ldc", "ldd", "strideA", "strideB", "strideC", "strideD", "ws", "batch"];
const FLAGS: [&str; 7] = ["tA", "tB", "tC", "conjA", "conjB", "colMaj", "listed"];
const SEPARATE_OUTPUT: &str = "out";
const ROW_MAJOR: &str = "rowmajor";
/// The letter of an operand in the short form, by `2 · conjugated + transposed`.
const LETTERS: [char; 4] = ['N', 'T', 'R', 'C'];

/// Splits a field such as `lda512` into its name and number.
pub(crate) fn split_field<T: FromStr>(field: &str) -> Result<(&str, T), String> {
    let (name, digits) = field.split_at(field.bytes().take_while(u8::is_ascii_alphabetic).count());
    Ok((name, number(digits).map_err(|reason| format!("in {field:?}, {reason}"))?))
}

fn number<T: FromStr>(digits: &str) -> Result<T, String> {
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{digits:?} is not a whole number"));
    }
    digits.parse().map_err(|_| format!("{digits} is too large"))
}

/// What either form says.
#[derive(Default)]
struct Fields {
    numbers: BTreeMap<&'static str, usize>,
    elements: Option<[Element; 3]>,
    scales: Option<Scales>,
    bias: Option<Bias>,
    activation: Option<Activation>,
    triangle: Option<Triangle>,
    separate_output: Option<bool>,
}

fn once<T>(place: &mut Option<T>, value: T, what: &str) -> Result<(), String> {
    place.replace(value).map_or(Ok(()), |_| Err(format!("{what} is given twice")))
}

fn listed<T: ToString>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

impl Fields {
    fn set(&mut self, name: &'static str, value: usize) -> Result<(), String> {
        if value > 1 && FLAGS.contains(&name) {
            return Err(format!("{name} must be 0 or 1"));
        }
        self.numbers.insert(name, value).map_or(Ok(()), |_| Err(format!("{name} is given twice")))
    }

    fn read(&mut self, field: &str) -> Result<(), String> {
        let name = field.trim_end_matches(|letter: char| !letter.is_ascii_alphabetic());
        if let Some(name) = NUMBERS.into_iter().chain(FLAGS).find(|known| known.eq_ignore_ascii_case(name)) {
            self.set(name, split_field(field)?.1)
        } else if let Ok(elements) = Signature::parse_types(field) {
            once(&mut self.elements, elements, "the type")
        } else if let Ok(scales) = field.parse() {
            once(&mut self.scales, scales, "the kind of scales")
        } else if let Ok(bias) = field.parse() {
            once(&mut self.bias, bias, "the bias")
        } else if let Ok(activation) = field.parse() {
            once(&mut self.activation, activation, "the activation")
        } else if let Ok(triangle) = field.parse() {
            once(&mut self.triangle, triangle, "the triangle")
        } else if field.eq_ignore_ascii_case(SEPARATE_OUTPUT) {
            once(&mut self.separate_output, true, SEPARATE_OUTPUT)
        } else if field.eq_ignore_ascii_case(ROW_MAJOR) {
            self.set("colMaj", 0)
        } else {
            let words =
                [listed(Scales::KNOWN), listed(Bias::KNOWN), listed(Activation::KNOWN), listed(Triangle::KNOWN)]
                    .join(", ");
            Err(format!(
                "{field:?} is not a type ({}; or three, as in f16-f32-f32), a word ({words}, {SEPARATE_OUTPUT}, {ROW_MAJOR}) \
                 or a field with a number ({}, {})",
                listed(Element::KNOWN),
                listed(&NUMBERS),
                listed(&FLAGS)
            ))
        }
    }

    fn read_transposes(&mut self, part: &str) -> Result<(), String> {
        for (letter, [transposed, conjugated]) in part.to_uppercase().chars().zip([["tA", "conjA"], ["tB", "conjB"]]) {
            let code = LETTERS.iter().position(|&known| known == letter);
            let code = code.ok_or_else(|| format!("{part:?} is not NN, NT, TN or TT, or the like with C or R"))?;
            self.set(transposed, code % 2)?;
            self.set(conjugated, code / 2)?;
        }
        Ok(())
    }

    fn read_short(&mut self, text: &str) -> Result<(), String> {
        let mut parts = text.split(':').map(str::trim);
        let sizes: Vec<_> = parts.next().unwrap_or_default().split(['x', 'X', '×']).collect();
        if sizes.len() != 3 {
            return Err("expected MxNxK[:NT][:f64][:batch8]".into());
        }
        for (name, size) in NUMBERS.iter().zip(sizes) {
            self.set(name, number(size.trim())?)?;
        }
        let is_transposes = |part: &str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_alphabetic());
        parts.try_for_each(|part| if is_transposes(part) { self.read_transposes(part) } else { self.read(part) })
    }

    /// `None` if a size is missing.
    fn builder(&self) -> Option<GeometryBuilder> {
        let get = |name: &str| self.numbers.get(name).copied();
        let is_set = |name: &str| get(name) == Some(1);
        let batch = get("batch").unwrap_or(1);
        let mut builder = Geometry::builder(get("m")?, get("n")?, get("k")?)
            .elements(self.elements.unwrap_or_default())
            .layout(if get("colMaj") == Some(0) { Layout::RowMajor } else { Layout::ColumnMajor })
            .conjugated(Operand::A, is_set("conjA"))
            .conjugated(Operand::B, is_set("conjB"))
            .scales(self.scales)
            .bias(self.bias)
            .activation(self.activation)
            .separate_output(self.separate_output.is_some())
            .triangle(self.triangle);
        builder = if is_set("listed") { builder.listed_batch(batch) } else { builder.batch(batch) };
        let names = [["tA", "lda", "strideA"], ["tB", "ldb", "strideB"], ["tC", "ldc", "strideC"]];
        for (operand, [transposed, leading, stride]) in Operand::ALL.into_iter().zip(names) {
            builder = builder.transposed(operand, is_set(transposed));
            builder = get(leading).map_or(builder, |leading| builder.leading_dimension(operand, leading));
            builder = get(stride).map_or(builder, |stride| builder.batch_stride(operand, stride));
        }
        builder = get("ldd").map_or(builder, |leading| builder.output_leading_dimension(leading));
        builder = get("strideD").map_or(builder, |stride| builder.output_batch_stride(stride));
        Some(get("ws").map_or(builder, |elements| builder.workspace(elements)))
    }
}

impl FromStr for Geometry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let mut fields = Fields::default();
        let long = text.contains('_') && text.starts_with(|first: char| first.is_ascii_alphabetic());
        let read =
            if long { text.split('_').try_for_each(|field| fields.read(field)) } else { fields.read_short(text) };
        read.map_err(|reason| Error::syntax(WHAT, text, reason))?;
        fields.builder().ok_or_else(|| Error::syntax(WHAT, text, "it needs m, n and k"))?.build()
    }
}

impl Signature {
    /// Reads what follows the sizes in a problem's short form.
    ///
    /// # Errors
    /// If no problem could end so.
    pub fn parse_form(text: &str) -> Result<Self, Error> {
        let mut fields = Fields::default();
        fields.read_short(&format!("1x1x1:{text}")).map_err(|reason| Error::syntax("a type", text, reason))?;
        fields.builder().expect("it has sizes").build_signature()
    }
}

impl Geometry {
    /// The words for its scales, its epilogue and its triangle, which both forms share.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let Signature { epilogue, triangle, .. } = self.signature;
        let words = [
            self.signature.scales().map(|scales| scales.to_string()),
            epilogue.bias.map(|bias| bias.to_string()),
            epilogue.activation.map(|activation| activation.to_string()),
            epilogue.separate_output.then(|| SEPARATE_OUTPUT.into()),
            triangle.map(|triangle| triangle.to_string()),
        ];
        words.into_iter().flatten()
    }

    /// An operand's letter in the short form: N, T, R for conjugated, or C for both.
    pub fn letter(&self, operand: Operand) -> char {
        let conjugated = self.signature.storage[operand as usize].conjugated;
        LETTERS[2 * usize::from(conjugated) + usize::from(self.is_transposed(operand))]
    }

    /// The short form, with a field for each way in which the matrices differ from tightly packed ones.
    fn short_form(&self) -> String {
        let sizes = format!("{}x{}x{}", self.m, self.n, self.k);
        let letters = [Operand::A, Operand::B].map(|operand| self.letter(operand));
        let mut parts = vec![sizes, letters.iter().collect(), self.signature.types()];
        parts.extend((self.batch != 1).then(|| format!("batch{}", self.batch)));
        parts.extend((self.layout == Layout::RowMajor).then(|| ROW_MAJOR.into()));
        parts.extend(self.words());
        parts.extend(self.is_transposed(Operand::C).then(|| "tC1".into()));
        parts.extend(self.is_listed().then(|| "listed1".into()));
        parts.extend(self.workspace.map(|elements| format!("ws{elements}")));

        let leading = ["lda", "ldb", "ldc", "ldd"].into_iter().zip(self.leading);
        let strides = ["strideA", "strideB", "strideC", "strideD"].into_iter().zip(self.strides);
        let mut fields: Vec<_> = leading.chain(strides).map(|(name, value)| format!("{name}{value}")).collect();
        let text = |fields: &[String]| [&parts[..], fields].concat().join(":");
        if text(&[]).parse() == Ok(*self) {
            return text(&[]);
        }
        // The parser alone knows the defaults, and some depend on earlier fields.
        for index in (0..fields.len()).rev() {
            let field = fields.remove(index);
            if text(&fields).parse() != Ok(*self) {
                fields.insert(index, field);
            }
        }
        text(&fields)
    }
}

/// Writes MIOpenGEMM's string. The alternate form (`{:#}`) is the short one, by which a problem is named to users.
impl fmt::Display for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_pointers() || self.has_device_factors() {
            return self.without_indirection().fmt(formatter);
        }
        if formatter.alternate() {
            // No string says that a product is a Gram matrix, so that must not count as a difference.
            let stated = Self { is_gram: false, ..*self };
            return formatter.write_str(&stated.short_form());
        }
        let Self { m, n, k, batch, signature, leading: [lda, ldb, ldc, ldd], strides, .. } = *self;
        let [a, b, c] = self.transposed.map(u8::from);
        write!(formatter, "tC{c}_tA{a}_tB{b}_colMaj{}", u8::from(self.layout == Layout::ColumnMajor))?;
        write!(formatter, "_m{m}_n{n}_k{k}_lda{lda}_ldb{ldb}_ldc{ldc}")?;
        self.workspace.map_or(Ok(()), |elements| write!(formatter, "_ws{elements}"))?;
        // Underscores part the fields here, so q4_0 is written as q40.
        write!(formatter, "_{}", signature.types().replace('_', ""))?;
        match (self.is_listed(), batch, strides) {
            (true, ..) => write!(formatter, "_batch{batch}_listed1")?,
            (false, 1, _) => {}
            (false, _, [a, b, c, _]) => write!(formatter, "_batch{batch}_strideA{a}_strideB{b}_strideC{c}")?,
        }
        let conjugates =
            ["_conjA1", "_conjB1"].into_iter().zip(signature.storage).filter(|(_, storage)| storage.conjugated);
        conjugates.into_iter().try_for_each(|(field, _)| formatter.write_str(field))?;
        self.words().try_for_each(|word| write!(formatter, "_{word}"))?;
        match (signature.epilogue.separate_output, strides) {
            (false, _) => Ok(()),
            (true, [.., 0]) => write!(formatter, "_ldd{ldd}"),
            (true, [.., d]) => write!(formatter, "_ldd{ldd}_strideD{d}"),
        }
    }
}
