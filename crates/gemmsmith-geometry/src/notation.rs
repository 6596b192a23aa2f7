//! The two strings of a [`Geometry`]: MIOpenGEMM's, and the short form.

use std::{fmt, str::FromStr};

use crate::{Element, Error, Geometry, Layout, Operand};

const WHAT: &str = "a problem";
const FIELDS: [&str; 16] = [
    "m", "n", "k", "tA", "tB", "tC", "lda", "ldb", "ldc", "strideA", "strideB", "strideC", "colMaj", "ws", "batch",
    "listed",
];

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

/// What either form says, by position in [`FIELDS`].
#[derive(Default)]
struct Fields {
    values: [Option<usize>; FIELDS.len()],
    element: Option<Element>,
}

impl Fields {
    fn set(&mut self, name: &str, value: usize) -> Result<(), String> {
        let index = FIELDS.iter().position(|known| known.eq_ignore_ascii_case(name));
        let index =
            index.ok_or_else(|| format!("{name:?} is not a field; the fields are {} and a type", FIELDS.join(", ")))?;
        if value > 1 && matches!(FIELDS[index], "tA" | "tB" | "tC" | "colMaj" | "listed") {
            return Err(format!("{name} must be 0 or 1"));
        }
        self.values[index].replace(value).map_or(Ok(()), |_| Err(format!("{name} is given twice")))
    }

    fn read(&mut self, field: &str) -> Result<(), String> {
        if let Ok(element) = field.parse() {
            return self.element.replace(element).map_or(Ok(()), |_| Err("the type is given twice".into()));
        }
        let name = field.trim_end_matches(|letter: char| !letter.is_ascii_alphabetic());
        if !FIELDS.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            let types: Vec<_> = Element::ALL.iter().map(Element::to_string).collect();
            return Err(format!("{field:?} is not a type ({}) or a field ({})", types.join(", "), FIELDS.join(", ")));
        }
        let (name, value) = split_field(field)?;
        self.set(name, value)
    }

    fn read_short(&mut self, text: &str) -> Result<(), String> {
        let mut parts = text.split(':').map(str::trim);
        let sizes: Vec<_> = parts.next().unwrap_or_default().split(['x', 'X', '×']).collect();
        if sizes.len() != 3 {
            return Err("expected MxNxK[:NT][:f64][:batch8]".into());
        }
        for (name, size) in FIELDS.iter().zip(sizes) {
            self.set(name, number(size.trim())?)?;
        }
        parts.try_for_each(|part| match *part.to_ascii_uppercase().as_bytes() {
            [a @ (b'N' | b'T'), b @ (b'N' | b'T')] => {
                self.set("tA", (a == b'T').into()).and(self.set("tB", (b == b'T').into()))
            }
            [b'A'..=b'Z', b'A'..=b'Z'] => Err(format!("{part:?} is not NN, NT, TN or TT")),
            _ => self.read(part),
        })
    }
}

impl FromStr for Geometry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (text, mut fields) = (text.trim(), Fields::default());
        let long = text.contains('_') && text.starts_with(|first: char| first.is_ascii_alphabetic());
        let read =
            if long { text.split('_').try_for_each(|field| fields.read(field)) } else { fields.read_short(text) };
        read.map_err(|reason| Error::syntax(WHAT, text, reason))?;

        let [Some(m), Some(n), Some(k), .., column_major, workspace, batch, listed] = fields.values else {
            return Err(Error::syntax(WHAT, text, "it needs m, n and k"));
        };
        let layout = if column_major == Some(0) { Layout::RowMajor } else { Layout::ColumnMajor };
        let mut builder = Self::builder(m, n, k).element(fields.element.unwrap_or_default()).layout(layout);
        builder = if listed == Some(1) {
            builder.listed_batch(batch.unwrap_or(1))
        } else {
            builder.batch(batch.unwrap_or(1))
        };
        for operand in Operand::ALL {
            let [transposed, leading, stride] = [3, 6, 9].map(|first| fields.values[first + operand as usize]);
            builder = builder.transposed(operand, transposed == Some(1));
            builder = leading.map_or(builder, |leading| builder.leading_dimension(operand, leading));
            builder = stride.map_or(builder, |stride| builder.batch_stride(operand, stride));
        }
        Ok(builder.build()?.with_workspace(workspace))
    }
}

/// Writes MIOpenGEMM's string. The alternate form (`{:#}`) is the short one, where that says everything.
impl fmt::Display for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (m, n, k, element, batch) = (self.m(), self.n(), self.k(), self.element(), self.batch());
        if formatter.alternate() {
            let batch = if batch == 1 { String::new() } else { format!(":batch{batch}") };
            let short = format!("{m}x{n}x{k}:{}:{element}{batch}", self.transposes());
            if short.parse() == Ok(*self) {
                return formatter.write_str(&short);
            }
        }
        let [a, b, c] = Operand::ALL.map(|operand| u8::from(self.is_transposed(operand)));
        write!(formatter, "tC{c}_tA{a}_tB{b}_colMaj{}", u8::from(self.layout() == Layout::ColumnMajor))?;
        let [a, b, c] = Operand::ALL.map(|operand| self.leading_dimension(operand));
        write!(formatter, "_m{m}_n{n}_k{k}_lda{a}_ldb{b}_ldc{c}")?;
        if let Some(elements) = self.workspace() {
            write!(formatter, "_ws{elements}")?;
        }
        write!(formatter, "_{element}")?;
        let [a, b, c] = Operand::ALL.map(|operand| self.batch_stride(operand));
        match (self.is_listed(), batch) {
            (true, _) => write!(formatter, "_batch{batch}_listed1"),
            (false, 1) => Ok(()),
            (false, _) => write!(formatter, "_batch{batch}_strideA{a}_strideB{b}_strideC{c}"),
        }
    }
}
