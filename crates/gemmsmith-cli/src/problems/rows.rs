//! Cuts CSV text into rows.

use csv::StringRecord;

use super::columns::simplified;

/// As many as a spreadsheet has.
const MOST_CELLS: usize = 16_384;

/// The byte at which a fault is, and its cause.
pub type Fault = (usize, String);

/// Each row that is not blank, with the byte at which it starts. The text's lines end in `\n`.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<(usize, StringRecord), Fault>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let mut origin = 0;
    let mut reader = builder.from_reader(text.as_bytes());
    let next_row = move || {
        let rest = text[origin + reader.position().byte() as usize..].trim_start_matches('\n');
        let start = text.len() - rest.len();
        let line = rest.lines().next()?;
        let mut row = StringRecord::new();
        if line.trim_start().starts_with('#') && line.contains('"') {
            // A comment ends with its line, whatever quotes it has.
            row.extend(line.split(char::from(delimiter)));
            origin = start + line.len();
            reader = builder.from_reader(&text.as_bytes()[origin..]);
        } else if !reader.read_record(&mut row).ok()? {
            return None;
        }
        if row.len() > MOST_CELLS {
            return Some(Err((start, format!("this row has more than {MOST_CELLS} cells"))));
        }
        row.trim();
        Some(Ok((start, row)))
    };
    let is_blank = |row: &StringRecord| row.iter().all(str::is_empty);
    std::iter::from_fn(next_row).filter(move |row| !row.as_ref().is_ok_and(|(_, row)| is_blank(row)))
}

/// Spreadsheets start their errors with `#` too, as in `#REF!` and `#N/A`, and such a row must not vanish.
pub fn is_comment(row: &StringRecord) -> bool {
    let is_error = |rest: &str| {
        rest.starts_with(|first: char| !first.is_ascii_digit())
            && !rest.contains(|letter: char| letter.is_lowercase() || letter.is_whitespace())
            && row.iter().skip(1).any(|cell| !cell.is_empty())
    };
    row[0].strip_prefix('#').is_some_and(|rest| !is_error(rest))
}

/// The cell that marks a row as one that sums others up, as `Total`, `conv Total` or `Average:` does.
pub fn summary_label(row: &StringRecord) -> Option<&str> {
    const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grandtotal"];
    const STATISTICS: [&str; 5] = ["sum", "average", "avg", "mean", "median"];
    row.iter().find(|cell| {
        let words: Vec<_> = cell.split_whitespace().map(simplified).collect();
        // A longer cell is a note.
        let is_total = words.len() <= 3 && words.iter().any(|word| TOTALS.contains(&word.as_str()));
        is_total || STATISTICS.contains(&simplified(cell).as_str())
    })
}
