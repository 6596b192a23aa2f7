//! Lists of problems in CSV, as spreadsheets and editors save them.

use std::path::Path;

use csv::StringRecord;
use gemmsmith::{Geometry, Layout, Operand, cache::read_text};

use super::MOST_PROBLEMS;

const LARGEST_FILE: u64 = 64 << 20;
/// Titles and notes may fill this many rows above the header.
const HEADER_ROWS: usize = 100;
/// As they are once case and punctuation are dropped.
const COLUMNS: [&str; 17] = [
    "m", "n", "k", "transa", "transb", "transc", "lda", "ldb", "ldc", "stridea", "strideb", "stridec", "type",
    "layout", "batch", "ws", "listed",
];

/// The line of a fault, and its cause.
type Fault = (usize, String);

pub fn read(path: &Path) -> Result<Vec<Geometry>, String> {
    let text = read_text(path, LARGEST_FILE).map_err(|error| error.to_string())?;
    parse(&text).map_err(|(line, cause)| format!("{}:{line}: {cause}", path.display()))
}

fn simplified(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Each row that is not blank, with the byte at which it starts.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let filled = reader.into_records().flatten().filter(|row| row.iter().any(|cell| !cell.is_empty()));
    filled.map(|row| {
        let after_last = row.position().map_or(0, |position| position.byte() as usize);
        (text.len() - text[after_last..].trim_start_matches('\n').len(), row)
    })
}

/// Spreadsheets start their errors with `#` too, as in `#REF!` and `#N/A`, and such a row must not vanish.
fn is_comment(row: &StringRecord) -> bool {
    let is_error = |rest: &str| {
        rest.starts_with(|first: char| !first.is_ascii_digit())
            && !rest.contains(|letter: char| letter.is_lowercase() || letter.is_whitespace())
            && row.iter().skip(1).any(|cell| !cell.is_empty())
    };
    row[0].strip_prefix('#').is_some_and(|rest| !is_error(rest))
}

fn whole_number(cell: &str) -> Option<usize> {
    if let Some((digits, exponent)) = cell.split_once(['e', 'E']) {
        let value: f64 = format!("{}e{exponent}", digits.replace(',', ".")).parse().ok()?;
        return value.to_string().parse().ok();
    }
    // Three digits after a mark may be thousands, so only one or two zeros are taken for decimals.
    [".0", ".00", ",0", ",00", ""].iter().find_map(|decimals| cell.strip_suffix(decimals)?.parse().ok())
}

fn parse(text: &str) -> Result<Vec<Geometry>, Fault> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let fault = |start: usize, cause: String| (text[..start].matches('\n').count() + 1, cause);
    let names = |row: &StringRecord| row.iter().map(simplified).collect::<Vec<_>>();
    let is_header = |row: &StringRecord| COLUMNS[..3].iter().all(|size| names(row).iter().any(|name| name == size));
    let headers = [b',', b';', b'\t'].into_iter().filter_map(|delimiter| {
        rows(text, delimiter)
            .take(HEADER_ROWS)
            .find(|(_, row)| is_header(row))
            .map(|(start, row)| (start, delimiter, row))
    });
    let (header_start, delimiter, header) =
        headers.min_by_key(|found| found.0).ok_or((1, "there is no header with the columns m, n and k".into()))?;

    let (header_names, mut places) = (names(&header), [None; COLUMNS.len()]);
    for (place, name) in header_names.iter().enumerate() {
        if COLUMNS.iter().position(|known| known == name).is_some_and(|column| places[column].replace(place).is_some())
        {
            return Err(fault(header_start, format!("there are two columns named {:?}", &header[place])));
        }
    }

    let (mut problems, mut last_start) = (Vec::new(), header_start);
    for (start, row) in rows(text, delimiter).filter(|(start, row)| *start > header_start && !is_comment(row)) {
        last_start = start;
        let cells = Cells { row: &row, header: &header, places: &places };
        match cells.problem() {
            _ if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) => {
                return Err(fault(start, "this row has more cells than the header".into()));
            }
            _ if problems.len() == MOST_PROBLEMS => {
                return Err(fault(start, format!("a list may hold at most {MOST_PROBLEMS} problems")));
            }
            Ok(problem) => problems.push(problem),
            // Joined files repeat their header.
            Err(_) if names(&row) == header_names => {}
            Err(cause) => return Err(fault(start, cause)),
        }
    }
    let rest = text[last_start..].trim_end();
    if rest.contains('\n')
        && rest.lines().next().is_some_and(|line| line.matches('"').count() % 2 == 1)
        && rest.matches('"').count() % 2 == 1
    {
        return Err(fault(last_start, "a quote is opened here and never closed".into()));
    }
    if problems.is_empty() {
        Err(fault(header_start, "there are no problems below this header".into()))
    } else {
        Ok(problems)
    }
}

struct Cells<'a> {
    row: &'a StringRecord,
    header: &'a StringRecord,
    places: &'a [Option<usize>; COLUMNS.len()],
}

impl Cells<'_> {
    /// The value of a column; `None` if it is absent or empty.
    fn get<T>(&self, column: usize, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        let Some((place, cell)) =
            self.places[column].and_then(|place| Some((place, self.row.get(place).filter(|cell| !cell.is_empty())?)))
        else {
            return Ok(None);
        };
        let shown: String = cell.chars().take(60).collect();
        parse(cell).map(Some).ok_or_else(|| format!("{} is {shown:?}, but should be {expected}", &self.header[place]))
    }

    fn number(&self, column: usize) -> Result<Option<usize>, String> {
        self.get(column, "a whole number with no separators", whole_number)
    }

    fn flag(&self, column: usize, yes: &[&str], no: &[&str], expected: &str) -> Result<bool, String> {
        let is_one_of = |cell: &str, words: &[&str]| {
            words.iter().any(|word| word.eq_ignore_ascii_case(&cell.replace([' ', '_'], "-")))
        };
        Ok(self
            .get(column, expected, |cell| {
                is_one_of(cell, yes).then_some(true).or(is_one_of(cell, no).then_some(false))
            })?
            .unwrap_or(false))
    }

    fn truth(&self, column: usize) -> Result<bool, String> {
        self.flag(column, &["t", "true", "1", "y", "yes"], &["n", "false", "0", "f", "no"], "T, N, true, false, 1 or 0")
    }

    fn problem(&self) -> Result<Geometry, String> {
        let [m, n, k] =
            [0, 1, 2].map(|column| self.number(column)?.ok_or_else(|| format!("{} is missing", COLUMNS[column])));
        let element = self.get(12, "f32, f64, f16 or bf16", |cell| cell.parse().ok())?.unwrap_or_default();
        let by_rows = self.flag(
            13,
            &["row", "r", "row-major", "rowmajor"],
            &["column", "col", "column-major", "col-major", "colmajor", "columnmajor"],
            "row or column",
        )?;
        let mut builder = Geometry::builder(m?, n?, k?).element(element).layout(if by_rows {
            Layout::RowMajor
        } else {
            Layout::ColumnMajor
        });
        let batch = self.number(14)?.unwrap_or(1);
        builder = if self.truth(16)? { builder.listed_batch(batch) } else { builder.batch(batch) };
        for operand in Operand::ALL {
            builder = builder.transposed(operand, self.truth(3 + operand as usize)?);
            builder = self
                .number(6 + operand as usize)?
                .map_or(builder, |leading| builder.leading_dimension(operand, leading));
            builder =
                self.number(9 + operand as usize)?.map_or(builder, |stride| builder.batch_stride(operand, stride));
        }
        Ok(builder.build().map_err(|error| error.to_string())?.with_workspace(self.number(15)?))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn files_as_people_save_them_read_like_a_clean_one() {
        let expected: Vec<Geometry> = ["3x4x5:TN", "6x7x8:NN:f64"].map(|problem| problem.parse().unwrap()).into();
        let files = [
            "m,n,k,trans_a,type\n3,4,5,T,f32\n6,7,8,N,f64\n",
            "My shapes; \"first\" try\r\n\r\nK;Trans A;M;N;Type;Note\r\n5;true;3;4;;\"a;\r\nb\"\r\n;;;;;\r\n8,0;0;6;7;F64;5\" disk\r\n",
            "sep=,\rm , n,k,transA,type,\r# old\r3.0, 4 ,5,1\rm,n,k,transA,type,\r\"6\",7,8,FALSE,f64,,",
            "m;n;k;trans_a;type\n#9;9;9\n#TODO\n3E+00;0,4e1;5;T\n6.000e0;7;8;;f64\n",
            "\tm\tn\tk\tTRANS_A\ttype\n0\t3\t4\t5\tt\tf32\n\n1\t6\t7\t8\tn\tf64\n",
        ];
        for text in files {
            assert_eq!(parse(text), Ok(expected.clone()), "{text:?}");
        }
    }

    #[test]
    fn what_is_ambiguous_is_refused_with_its_line() {
        let cases = [
            ("a,b\n1,2\n", 1, "no header"),
            ("title\nm,n,k,M\n", 2, "two columns named \"M\""),
            ("m,n,k\n\n\n1,024,8,8\n", 4, "more cells"),
            ("m;n;k\n8;8;8\n1.000;8;8\n", 3, "m is \"1.000\""),
            ("m,n,k\n8,8,8\n#REF!,8,8\n", 3, "m is \"#REF!\""),
            ("m;n;k\n#NV;8;8\n", 2, "m is \"#NV\""),
            ("m,n,k\n1.25e1,8,8\n", 2, "m is \"1.25e1\""),
            ("m,n,k\n8,8\n", 2, "k is missing"),
            ("m,n,k,trans_a\r\n8,8,8,-1\r\n", 2, "trans_a is \"-1\""),
            ("m,n,k,lda\n8,8,8,7\n", 2, "leading dimension of A"),
            ("m,n,k,note\n8,8,8,\"oops\n9,9,9,\n", 2, "never closed"),
            ("m,n,k\n", 1, "no problems"),
        ];
        for (text, line, cause) in cases {
            let fault = parse(text).unwrap_err();
            assert!(fault.0 == line && fault.1.contains(cause), "{text:?}: {fault:?}");
        }
        let endless = format!("m,n,k\n{}", "1,1,1\n".repeat(MOST_PROBLEMS + 1));
        assert!(parse(&endless).unwrap_err().1.contains("at most 100000"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_text_panics_and_what_parses_round_trips(text in "\u{feff}?(m,n,k(,ws|,batch)?\n)?([0-9]{1,2},[0-9],[0-9]\n|[0-9]|,|;|\"|\r|\n|é|#|T){0,8}") {
            match parse(&text) {
                Ok(problems) => prop_assert!(problems.iter().all(|problem| problem.to_string().parse() == Ok(*problem))),
                Err((line, cause)) => prop_assert!(line >= 1 && !cause.is_empty()),
            }
        }
    }
}
