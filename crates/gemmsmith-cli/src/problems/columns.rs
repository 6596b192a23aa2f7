//! The columns of a list of problems, and what their cells may hold.

use csv::StringRecord;
use gemmsmith::{Element, Geometry, Layout, Operand};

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
];

pub fn simplified(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn is_header(row: &StringRecord) -> bool {
    ["m", "n", "k"].iter().all(|size| row.iter().any(|cell| simplified(cell) == *size))
}

/// A header, and where it has each column that we know.
pub struct Columns {
    pub header: StringRecord,
    places: Vec<(&'static str, usize)>,
}

impl Columns {
    pub fn new(header: StringRecord) -> Result<Self, String> {
        let (names, mut places): (Vec<_>, _) = (header.iter().map(simplified).collect(), Vec::new());
        for spellings in COLUMNS {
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

    /// The headings of the columns that say nothing that we read.
    pub fn ignored(&self) -> Vec<String> {
        let is_read = |place| self.places.iter().any(|&(_, known)| known == place);
        let others = self.header.iter().enumerate().filter(|&(place, name)| !name.is_empty() && !is_read(place));
        others.map(|(_, name)| shortened(name)).collect()
    }

    pub fn problem(&self, row: &StringRecord) -> Result<Geometry, String> {
        Cells { columns: self, row }.problem()
    }
}

fn shortened(cell: &str) -> String {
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
    /// The value of a column; `None` if it is absent or empty.
    fn get<T>(&self, column: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        let Some(&(_, place)) = self.columns.places.iter().find(|(name, _)| *name == column) else { return Ok(None) };
        let Some(cell) = self.row.get(place).filter(|cell| !cell.is_empty()) else { return Ok(None) };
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

    fn problem(&self) -> Result<Geometry, String> {
        let [m, n, k] = ["m", "n", "k"].map(|size| self.number(size)?.ok_or_else(|| format!("{size} is missing")));
        let element: Option<Element> = self.get("type", "f32, f64, f16 or bf16", |cell| cell.parse().ok())?;
        let mut builder = Geometry::builder(m?, n?, k?).element(element.unwrap_or_default()).layout(self.layout()?);
        let batch = self.number("batch")?.unwrap_or(1);
        builder = if self.truth("listed")? { builder.listed_batch(batch) } else { builder.batch(batch) };
        for (operand, letter) in Operand::ALL.into_iter().zip(["a", "b", "c"]) {
            builder = builder.transposed(operand, self.truth(&format!("trans{letter}"))?);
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
