//! Lists of problems in CSV, as spreadsheets and editors save them.

use std::{collections::BTreeMap, path::Path};

use csv::StringRecord;
use gemmsmith::{Complex, cache::read_text, tune::CountedProblem};

use super::{
    MOST_PROBLEMS,
    columns::{Columns, is_header, is_header_of_names, shortened, simplified},
    rows::{Fault, is_comment, rows, summary_label},
};

const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_LINE: usize = 1 << 20;
/// Titles and notes may fill this many rows above the header.
const HEADER_ROWS: usize = 100;

#[derive(Debug, PartialEq)]
pub struct Table {
    pub problems: Vec<CountedProblem>,
    /// The headings of the columns that were not read.
    pub ignored: Vec<String>,
    /// The labels of the rows that sum others up, and were skipped.
    pub summaries: Vec<String>,
}

/// `beta` is for the rows that give none.
pub fn read(path: &Path, beta: Complex<f64>) -> Result<Table, String> {
    let text = read_text(path, LARGEST_FILE).map_err(|error| error.to_string())?;
    parse(&text, beta).map_err(|(line, cause)| format!("{}:{line}: {cause}", path.display()))
}

/// A fault comes with its line.
fn parse(text: &str, beta: Complex<f64>) -> Result<Table, (usize, String)> {
    let text = &with_plain_endings(text);
    if let Some(index) = text.lines().position(|line| line.len() > LONGEST_LINE) {
        return Err((index + 1, format!("this line is longer than the limit of {} MiB", LONGEST_LINE >> 20)));
    }
    table(text, beta).map_err(|(start, cause)| (text[..start].matches('\n').count() + 1, cause))
}

fn with_plain_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The rows of any table that has a `problem` column, each as its cells by their headings.
pub fn cells_by_heading(text: &str) -> Result<Vec<BTreeMap<String, String>>, String> {
    let text = &with_plain_endings(text);
    let (header_start, delimiter, header) =
        find_header(text, is_header_of_names).ok_or("there is no problem column")?;
    let mut all = Vec::new();
    for row in rows(text, delimiter) {
        let (start, row) = row.map_err(|(_, cause)| cause)?;
        if start > header_start && !is_comment(&row) && row != header {
            all.push(header.iter().map(str::to_lowercase).zip(row.iter().map(String::from)).collect());
        }
    }
    Ok(all)
}

/// The byte at which the header starts, the delimiter that makes it one, and its cells.
fn find_header(text: &str, is_header: fn(&StringRecord) -> bool) -> Option<(usize, u8, StringRecord)> {
    let headers = [b',', b';', b'\t'].into_iter().filter_map(|delimiter| {
        let mut first_rows = rows(text, delimiter).take(HEADER_ROWS).map_while(Result::ok);
        first_rows.find(|(_, row)| is_header(row)).map(|(start, row)| (start, delimiter, row))
    });
    headers.min_by_key(|found| found.0)
}

fn table(text: &str, beta: Complex<f64>) -> Result<Table, Fault> {
    let (header_start, delimiter, header) = find_header(text, is_header)
        .or_else(|| find_header(text, is_header_of_names))
        .ok_or((0, "there is no header with the columns m, n and k, or with problem".into()))?;
    let mut columns = Columns::new(header).map_err(|cause| (header_start, cause))?;
    let mut problems = Vec::new();
    let mut problems_above = 0;
    let mut ignored = Vec::new();
    let mut summaries = Vec::new();
    for row in rows(text, delimiter) {
        let (start, row) = row?;
        if start >= header_start && swallows_rows(&row, &columns, delimiter) {
            return Err((start, "a quote is opened here and never closed, which would hide the rows below".into()));
        }
        if start <= header_start || is_comment(&row) {
            continue;
        }
        // Joined files repeat their header.
        if row.iter().map(simplified).eq(columns.header.iter().map(simplified)) {
            continue;
        }
        // A record that has gained columns has a second header.
        if is_header(&row) {
            ignored.extend(columns.ignored());
            columns = Columns::new(row).map_err(|cause| (start, cause))?;
            problems_above = problems.len();
            continue;
        }
        if row.iter().skip(columns.header.len()).any(|cell| !cell.is_empty()) {
            return Err((start, "this row has more cells than the header".into()));
        }
        if let Some(label) = summary_label(&row) {
            summaries.push(shortened(label));
            continue;
        }
        if problems.len() == MOST_PROBLEMS {
            return Err((start, format!("a list may hold at most {MOST_PROBLEMS} problems")));
        }
        if problems.len() == problems_above {
            columns.drop_strangers(&row);
        }
        problems.push(columns.problem(&row, beta).map_err(|cause| (start, cause))?);
    }
    if problems.is_empty() {
        return Err((header_start, "there are no problems below this header".into()));
    }
    ignored.extend(columns.ignored());
    Ok(Table { problems, ignored, summaries })
}

/// Whether a quoted cell runs on over lines that look like rows of their own: a number in each of three cells.
fn swallows_rows(row: &StringRecord, columns: &Columns, delimiter: u8) -> bool {
    let looks_like_row = |line: &str| {
        let cells = || line.split(char::from(delimiter)).take(columns.header.len());
        cells()
            .filter(|cell| cell.trim_start_matches([' ', '"']).starts_with(|first: char| first.is_ascii_digit()))
            .count()
            >= 3
    };
    row.iter().any(|cell| cell.lines().skip(1).any(looks_like_row))
}

#[cfg(test)]
mod tests {
    use gemmsmith::Geometry;
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Table, (usize, String)> {
        super::parse(text, Complex::ZERO)
    }

    impl Table {
        fn geometries(&self) -> Vec<Geometry> {
            self.problems.iter().map(|problem| problem.geometry).collect()
        }
    }

    #[test]
    fn a_row_has_one_call_and_the_default_beta_unless_it_says_otherwise() {
        let counted = |text| {
            let problems = super::parse(text, 2.0.into()).unwrap().problems.into_iter();
            problems.map(|problem| (problem.geometry.m(), problem.calls, problem.beta.re)).collect::<Vec<_>>()
        };
        let expected = [(3, 1, 2.0), (4, 1200, 0.5), (5, 0, 0.0)];
        assert_eq!(counted("m;n;k;Calls;beta\n3;1;1;;\n4;1;1;1,2E+03;0,5\n5;1;1;0;0"), expected);
        assert_eq!(counted("m,n,k\n3,1,1\nm,n,k,beta,calls\n4,1,1,0.5,   1200\n5,1,1,0,0"), expected);
        assert_eq!(counted("problem,calls,beta\n3x1x1\n4x1x1:TN,1200,.5\n5x1x1,0,0"), expected);
    }

    #[test]
    fn files_as_people_save_them_read_like_a_clean_one() {
        let expected: Vec<Geometry> = ["3x4x5:TN", "6x7x8:NN:f64"].map(|problem| problem.parse().unwrap()).into();
        let files = [
            "m,n,k,trans_a,type\n3,4,5,T,f32\n6,7,8,N,f64\n",
            "My shapes; \"first\" try\r\n\r\nK;Trans A;M;N;Type;Note\r\n5;true;3;4;;\"a;\r\nb\"\r\n;;;;;\r\n8,0;0;6;7;F64;5\" disk\r\n",
            "sep=,\rm , n,k,transA,type,\r# old\r3.0, 4 ,5,1\rm,n,k,transA,type,\r\"6\",7,8,FALSE,f64,,",
            "m;n;k;trans_a;type\n#9;9;9\n#TODO\n3E+00;0,4e1;5;T\n6.000e0;7;8;;f64\n",
            "# 5,\" disks\nm,n,k,trans_a,type\n#,\"old\n3,4,5,T,f32\n# a 5\" disk,\"\n6,7,8,N,f64\n",
            "# M,N,K,transpose_a,dtype\n3,4,5,True,torch.float32\n6,7,8,False,double\n",
            "\tm\tn\tk\tTRANS_A\ttype\n0\t3\t4\t5\tt\tf32\n\n1\t6\t7\t8\tn\tf64\n",
        ];
        for text in files {
            assert_eq!(parse(text).unwrap().geometries(), expected, "{text:?}");
        }
    }

    #[test]
    fn usual_names_are_understood_and_the_others_are_named() {
        let table = parse("m,n,k,dtype,transpose_a,b_t,batch_size,Layer,,batches\n3,4,5,fp16,T,1,6,first,,9").unwrap();
        assert_eq!(table.geometries(), ["3x4x5:TT:f16:batch6".parse().unwrap()]);
        assert_eq!(table.ignored, ["Layer", "batches"]);
    }

    #[test]
    fn rows_that_sum_others_up_are_skipped_and_named() {
        let text =
            "name,m,n,k\ntotal_proj,3,4,5\nfc Total,3,4,5\nlast,6,7,8\nAverage:,4.5,5.5,6.5\nTOTAL,9,11,13\n,Total,,";
        let table = parse(text).unwrap();
        assert_eq!(table.geometries(), ["3x4x5", "6x7x8"].map(|problem| problem.parse().unwrap()));
        assert_eq!(table.summaries, ["fc Total", "Average:", "TOTAL", "Total"]);
    }

    #[test]
    fn every_feature_has_a_column_and_a_layer_s_own_columns_are_left_alone() {
        let text = "m,n,k,trans_a,conj_b,type,type_a,bias,activation,out,ldd,triangle\n\
                    3,4,5,,,f32,f16,row,GELU,yes,9,\n\
                    3,3,5,C,1,complex64,,none,,,,L\n\
                    3,4,5,,,bf16-bf16-f32:colbias:silu:out:ldd7:strideD0";
        let expected = [
            "3x4x5:f16-f32-f32:rowbias:gelu:out:ldd9",
            "3x3x5:CR:c32:lower",
            "3x4x5:bf16-bf16-f32:colbias:silu:out:ldd7",
        ];
        assert_eq!(parse(text).unwrap().geometries(), expected.map(|problem| problem.parse().unwrap()));
        let layers = parse("m,n,k,out,bias,activation,strided\n3,4,5,512,True,tanh,2").unwrap();
        assert_eq!((layers.geometries(), layers.ignored.len()), (vec!["3x4x5".parse().unwrap()], 4));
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
            ("m,n,k,calls\n8,8,8,-3\n", 2, "calls is \"-3\""),
            ("m,n,k,beta\n8,8,8,nan\n", 2, "beta is \"nan\""),
            ("m,n,k\n8,8\n", 2, "k is missing"),
            ("m,n,k,trans_a\r\n8,8,8,-1\r\n", 2, "trans_a is \"-1\""),
            ("m,n,k,lda\n8,8,8,7\n", 2, "leading dimension of A"),
            ("m,n,k,note\n8,8,8,\"oops\n9,9,9,\n", 2, "never closed"),
            ("m,n,k,note\n8,8,8,\"oops\n9,9,9,\n7,7,7,5\"\n6,6,6\n", 2, "never closed"),
            (&format!("title\nm,n,k{}\n8,8,8", ",".repeat(30 << 20)), 2, "longer than the limit"),
            (&format!("m,n,k\n8,8,8{}", ",".repeat(20_000)), 2, "more than 16384 cells"),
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
                Ok(table) => prop_assert!(table.geometries().iter().all(|problem| problem.to_string().parse() == Ok(*problem))),
                Err((line, cause)) => prop_assert!(line >= 1 && !cause.is_empty()),
            }
        }
    }
}
