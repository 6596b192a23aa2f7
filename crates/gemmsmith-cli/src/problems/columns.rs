//! The columns of a list of problems, and what their cells may hold.

use csv::StringRecord;
use gemmsmith::{
    Activation, Bias, Complex, Element, Geometry, Layout, Operand, Scales, Triangle,
    geometry::{GeometryBuilder, Signature},
    tune::CountedProblem,
};

use crate::session::factor;

/// Each column's name and then the others that it goes by, as they are once case and punctuation are dropped.
const COLUMNS: &[&[&str]] = &[
    &["m"],
    &["n"],
    &["k"],
    &["transa", "transposea", "atranspose", "atransposed", "transposeda", "atrans", "ta", "at", "opa"],
    &["transb", "transposeb", "btranspose", "btransposed", "transposedb", "btrans", "tb", "bt", "opb"],
    &["transc", "transposec", "ctranspose", "ctransposed", "transposedc", "ctrans", "tc"],
    &["lda", "ald"],
    &["ldb", "bld"],
    &["ldc", "cld"],
    &["stridea", "astride", "batchstridea"],
    &["strideb", "bstride", "batchstrideb"],
    &["stridec", "cstride", "batchstridec"],
    &["type", "dtype", "datatype", "precision", "elementtype"],
    &["layout"],
    &["batch", "batchsize", "batchcount", "batches"],
    &["ws"],
    &["listed"],
    &["typea", "atype", "dtypea", "adtype"],
    &["typeb", "btype", "dtypeb", "bdtype"],
    &["typec", "ctype", "dtypec", "cdtype"],
    &["conja", "conjugatea"],
    &["conjb", "conjugateb"],
    &["ldd"],
    &["strided"],
    &["bias"],
    &["activation"],
    &["out", "separateoutput"],
    &["triangle", "uplo"],
    &["scales"],
    &["problem"],
    &["calls", "callcount", "numcalls", "ncalls"],
    &["beta"],
];

/// Names that a list may well use for something else, such as the outputs of a layer.
const EVERYDAY_NAMES: [&str; 5] = ["bias", "activation", "out", "strided", "scales"];

pub fn simplified(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn is_header(row: &StringRecord) -> bool {
    ["m", "n", "k"].iter().all(|size| has_heading(row, size))
}

/// Whether a row is the header of a list that gives its problems by name alone.
pub fn is_header_of_names(row: &StringRecord) -> bool {
    has_heading(row, "problem")
}

fn has_heading(row: &StringRecord, heading: &str) -> bool {
    row.iter().any(|cell| simplified(cell) == heading)
}

/// A header, and where it has each column that we know.
pub struct Columns {
    pub header: StringRecord,
    places: Vec<(&'static str, usize)>,
}

impl Columns {
    pub fn new(header: StringRecord) -> Result<Self, String> {
        let names: Vec<_> = header.iter().map(simplified).collect();
        let mut places = Vec::new();
        let has_sizes = is_header(&header);
        // In a list with no sizes, a problem's name says all that the other columns could.
        let is_read = |name: &str| has_sizes || ["problem", "calls", "beta"].contains(&name);
        for spellings in COLUMNS.iter().filter(|spellings| is_read(spellings[0])) {
            // If a file has two spellings of one column, the earlier counts, and the other is ignored.
            let Some(spelling) = spellings.iter().find(|&spelling| names.iter().any(|name| name == spelling)) else {
                continue;
            };
            let mut found = (0..names.len()).filter(|&place| names[place] == *spelling);
            places.extend(found.next().map(|place| (spellings[0], place)));
            if let Some(second) = found.next() {
                return Err(format!("there are two columns named {:?}", &header[second]));
            }
        }
        Ok(Self { header, places })
    }

    /// Stops reading the columns with an everyday name whose cell in the first row means nothing to us.
    pub fn drop_strangers(&mut self, row: &StringRecord) {
        let cells = Cells { columns: self, row };
        let stride = cells.number("strided").is_ok() && cells.truth("out") == Ok(true);
        let is_ours = [
            cells.bias().is_ok(),
            cells.activation().is_ok(),
            cells.truth("out").is_ok(),
            stride || cells.text("strided").is_none(),
            cells.scales().is_ok(),
        ];
        self.places.retain(|(name, _)| {
            !EVERYDAY_NAMES.iter().zip(is_ours).any(|(everyday, is_ours)| everyday == name && !is_ours)
        });
    }

    /// The headings of the columns that say nothing that we read.
    pub fn ignored(&self) -> Vec<String> {
        let is_read = |place| self.places.iter().any(|&(_, known)| known == place);
        let others = self.header.iter().enumerate().filter(|&(place, name)| !name.is_empty() && !is_read(place));
        others.map(|(_, name)| shortened(name)).collect()
    }

    /// A row's problem. `beta` is for a row that gives none.
    pub fn problem(&self, row: &StringRecord, beta: Complex<f64>) -> Result<CountedProblem, String> {
        let cells = Cells { columns: self, row };
        let has_sizes = self.places.iter().any(|(name, _)| *name == "m");
        let geometry = if has_sizes { cells.problem()? } else { cells.named_problem()? };
        let calls = cells.number("calls")?.map_or(1, |calls| calls as u64);
        let own_beta = cells.get("beta", "a finite number", |cell| factor(&cell.replace(',', ".")).ok())?;
        Ok(CountedProblem { geometry, calls, beta: own_beta.unwrap_or(beta) })
    }
}

pub fn shortened(cell: &str) -> String {
    cell.chars().take(60).collect()
}

fn whole_number(cell: &str) -> Option<usize> {
    if let Some((digits, exponent)) = cell.split_once(['e', 'E']) {
        let value: f64 = format!("{}e{exponent}", digits.replace(',', ".")).parse().ok()?;
        return value.to_string().parse().ok();
    }
    // Three digits after a mark may be thousands, so only one or two zeros are taken for decimals.
    [".0", ".00", ",0", ",00", ""].iter().find_map(|decimals| cell.strip_suffix(decimals)?.parse().ok())
}

struct Cells<'a> {
    columns: &'a Columns,
    row: &'a StringRecord,
}

impl Cells<'_> {
    /// A column's place and its cell; `None` if it is absent or empty.
    fn text(&self, column: &str) -> Option<(usize, &str)> {
        let &(_, place) = self.columns.places.iter().find(|(name, _)| *name == column)?;
        self.row.get(place).filter(|cell| !cell.is_empty()).map(|cell| (place, cell))
    }

    fn get<T>(&self, column: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        let Some((place, cell)) = self.text(column) else { return Ok(None) };
        let refusal = || format!("{} is {:?}, but should be {expected}", &self.columns.header[place], shortened(cell));
        parse(cell).map(Some).ok_or_else(refusal)
    }

    fn number(&self, column: &str) -> Result<Option<usize>, String> {
        self.get(column, "a whole number with no separators", whole_number)
    }

    /// The value that has the cell's word among its own.
    fn word<T: Copy>(&self, column: &str, expected: &str, choices: &[(T, &[&str])]) -> Result<Option<T>, String> {
        self.get(column, expected, |cell| {
            let word = cell.to_lowercase().replace([' ', '_'], "-");
            choices.iter().find(|(_, words)| words.contains(&word.as_str())).map(|&(value, _)| value)
        })
    }

    fn truth(&self, column: &str) -> Result<bool, String> {
        let choices = [(true, &["t", "true", "1", "y", "yes"][..]), (false, &["n", "false", "0", "f", "no"])];
        Ok(self.word(column, "T, N, true, false, 1 or 0", &choices)?.unwrap_or(false))
    }

    fn layout(&self) -> Result<Layout, String> {
        let choices = [
            (Layout::RowMajor, &["row", "r", "row-major", "rowmajor"][..]),
            (Layout::ColumnMajor, &["column", "col", "column-major", "col-major", "colmajor", "columnmajor"]),
        ];
        Ok(self.word("layout", "row or column", &choices)?.unwrap_or_default())
    }

    /// A word that may also be `none`.
    fn optional<T>(
        &self,
        column: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let is_none = |word: &str| ["none", "no", "false", "0"].contains(&word);
        let either =
            |cell: &str| if is_none(&simplified(cell)) { Some(None) } else { parse(&simplified(cell)).map(Some) };
        Ok(self.get(column, expected, either)?.flatten())
    }

    fn bias(&self) -> Result<Option<Bias>, String> {
        self.optional("bias", "row, column or none", |word| match word {
            "row" | "rows" | "rowbias" => Some(Bias::Rows),
            "col" | "column" | "columns" | "colbias" => Some(Bias::Columns),
            _ => None,
        })
    }

    fn scales(&self) -> Result<Option<Scales>, String> {
        self.optional("scales", "matrix, row or none", |word| match word {
            "matrix" | "tensor" | "scaled" => Some(Scales::Matrix),
            "row" | "rows" | "rowscaled" => Some(Scales::Rows),
            _ => None,
        })
    }

    fn activation(&self) -> Result<Option<Activation>, String> {
        self.optional("activation", "relu, gelu, gelutanh, silu or none", |word| word.parse().ok())
    }

    fn triangle(&self) -> Result<Option<Triangle>, String> {
        self.optional("triangle", "lower, upper or none", |word| match word {
            "l" | "lower" => Some(Triangle::Lower),
            "u" | "upper" => Some(Triangle::Upper),
            _ => None,
        })
    }

    /// Whether an operand is transposed, and whether it is conjugated.
    fn operation(&self, letter: &str) -> Result<[bool; 2], String> {
        let column = format!("trans{letter}");
        let conjugated = self.truth(&format!("conj{letter}"))?;
        match self.text(&column) {
            Some((_, "C" | "c")) => Ok([true, true]),
            Some((_, "R" | "r")) => Ok([false, true]),
            _ => Ok([self.truth(&column)?, conjugated]),
        }
    }

    /// The types and the epilogue. The type's cell may go on as a problem's short form does, as a record's do.
    fn with_signature(&self, mut builder: GeometryBuilder) -> Result<GeometryBuilder, String> {
        let types = Element::KNOWN.iter().map(Element::to_string).collect::<Vec<_>>().join(", ");
        let is_layout_of_d = |part: &&str| part.starts_with("ldd") || part.starts_with("strideD");
        let read = |cell: &str| {
            Signature::parse_form(&cell.split(':').filter(|part| !is_layout_of_d(part)).collect::<Vec<_>>().join(":"))
                .ok()
        };
        let given =
            self.get("type", &format!("one of {types}, or three, as in f16-f32-f32"), read)?.unwrap_or_default();
        let mut elements = given.elements();
        for (element, column) in elements.iter_mut().zip(["typea", "typeb", "typec"]) {
            *element = self.get(column, &format!("one of {types}"), |cell| cell.parse().ok())?.unwrap_or(*element);
        }
        let in_type = |name| self.text("type")?.1.split(':').find_map(|part| part.strip_prefix(name)?.parse().ok());
        if let Some(leading) = self.number("ldd")?.or_else(|| in_type("ldd")) {
            builder = builder.output_leading_dimension(leading);
        }
        if let Some(stride) = self.number("strided")?.or_else(|| in_type("strideD")) {
            builder = builder.output_batch_stride(stride);
        }
        Ok(builder
            .elements(elements)
            .scales(self.scales()?.or(given.scales()))
            .bias(self.bias()?.or(given.epilogue.bias))
            .activation(self.activation()?.or(given.epilogue.activation))
            .separate_output(self.truth("out")? || given.epilogue.separate_output)
            .triangle(self.triangle()?.or(given.triangle)))
    }

    fn named_problem(&self) -> Result<Geometry, String> {
        let (_, name) = self.text("problem").ok_or("the problem is missing")?;
        name.parse().map_err(|error: gemmsmith::geometry::Error| error.to_string())
    }

    fn problem(&self) -> Result<Geometry, String> {
        let [m, n, k] = ["m", "n", "k"].map(|size| self.number(size)?.ok_or_else(|| format!("{size} is missing")));
        let mut builder = self.with_signature(Geometry::builder(m?, n?, k?))?.layout(self.layout()?);
        let batch = self.number("batch")?.unwrap_or(1);
        builder = if self.truth("listed")? { builder.listed_batch(batch) } else { builder.batch(batch) };
        for (operand, letter) in Operand::ALL.into_iter().zip(["a", "b", "c"]) {
            let [transposed, conjugated] = self.operation(letter)?;
            builder = builder.transposed(operand, transposed).conjugated(operand, conjugated);
            if let Some(leading) = self.number(&format!("ld{letter}"))? {
                builder = builder.leading_dimension(operand, leading);
            }
            if let Some(stride) = self.number(&format!("stride{letter}"))? {
                builder = builder.batch_stride(operand, stride);
            }
        }
        Ok(builder.build().map_err(|error| error.to_string())?.with_workspace(self.number("ws")?))
    }
}
