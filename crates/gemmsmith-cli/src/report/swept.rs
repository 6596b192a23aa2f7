//! Recognises the rows of a sweep, however their problems were named.

use std::collections::BTreeMap;

use gemmsmith::Geometry;

use crate::row::Row;

const FEWEST_POINTS: usize = 3;
const MOST_LINES: usize = 7;

/// Rows that fall into a few lines, along each of which only one size changes.
pub struct Swept<'a> {
    /// Such as `n`, or `m = n = k`.
    pub size: String,
    /// Each line's problem, with letters for what changes, and its rows by rising size.
    pub lines: BTreeMap<String, Vec<(usize, &'a Row)>>,
}

impl<'a> Swept<'a> {
    /// The reading of the rows that has the fewest lines; `None` if they are no sweep.
    pub fn find(rows: &[&'a Row]) -> Option<Self> {
        let sizes: [&[&str]; 8] =
            [&["m"], &["n"], &["k"], &["batch"], &["m", "n"], &["m", "k"], &["n", "k"], &["m", "n", "k"]];
        sizes.into_iter().filter_map(|tied| Self::along(tied, rows)).min_by_key(|swept| swept.lines.len())
    }

    /// The rows as lines along which these sizes are equal, and change together.
    fn along(tied: &[&str], rows: &[&'a Row]) -> Option<Self> {
        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &row in rows {
            let size = size_of(&row.problem, tied[0]);
            if tied.iter().any(|name| size_of(&row.problem, name) != size) {
                return None;
            }
            lines.entry(pattern(row, tied)).or_default().push((size, row));
        }
        lines.values_mut().for_each(|line| line.sort_by_key(|(size, _)| *size));
        let is_line =
            |line: &Vec<(usize, &Row)>| line.len() >= FEWEST_POINTS && line.is_sorted_by(|one, next| one.0 < next.0);
        let is_sweep = (1..=MOST_LINES).contains(&lines.len()) && lines.values().all(is_line);
        is_sweep.then(|| Self { size: tied.join(" = "), lines })
    }
}

fn size_of(problem: &Geometry, name: &str) -> usize {
    match name {
        "m" => problem.m(),
        "n" => problem.n(),
        "k" => problem.k(),
        _ => problem.batch(),
    }
}

/// A row's label, with letters in place of the swept sizes, and with no batch if that is swept.
fn pattern(row: &Row, swept: &[&str]) -> String {
    let size = |name| if swept.contains(&name) { name.to_uppercase() } else { size_of(&row.problem, name).to_string() };
    let is_swept_batch = |word: &str| swept == ["batch"] && word.starts_with("batch");
    let words = row.name.split(':').skip(1).filter(|word| !is_swept_batch(word));
    let name = format!("{}:{}", ["m", "n", "k"].map(size).join("x"), words.collect::<Vec<_>>().join(":"));
    row.label().replace(&row.name, &name)
}
