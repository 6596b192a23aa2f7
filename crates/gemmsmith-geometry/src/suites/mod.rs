//! Named lists of problems.

mod deepbench;
mod networks;

use std::collections::HashSet;

use crate::{Error, Geometry, Operand, Signature, error::choose};

/// m, n and k, and the transposes of A and B.
type Shape = ([usize; 3], &'static str);
type Suite = (&'static str, fn() -> Vec<Shape>);

const SUITES: &[Suite] = &[
    ("deepbench", deepbench::all),
    ("deepbench-training", deepbench::training),
    ("deepbench-inference_server", deepbench::inference_server),
    ("deepbench-inference_device", deepbench::inference_device),
    ("deepbench-skinny", || deepbench::all().into_iter().filter(is_skinny).collect()),
    ("deepbench-large", || deepbench::all().into_iter().filter(|shape| !is_skinny(shape)).collect()),
    ("squares", squares),
    ("conv", networks::convolutions),
    ("llm", networks::transformer),
    ("extremes", extremes),
];

/// The names that [`named`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    SUITES.iter().map(|suite| suite.0)
}

/// The distinct problems of a suite. They are f32, unless types or an epilogue follow the name, as in `llm:bf16` and
/// `llm:f16-f32-f32:rowbias`.
///
/// # Errors
/// If there is no such suite or type.
pub fn named(name: &str) -> Result<Vec<Geometry>, Error> {
    let (name, form) = name.split_once(':').unwrap_or((name, "f32"));
    let signature = Signature::parse_form(form)?;
    let (_, shapes) = choose("a suite", name, SUITES, |suite| suite.0)?;
    let mut seen = HashSet::new();
    let problems = shapes().into_iter().filter(|&shape| seen.insert(shape)).map(|([m, n, k], transposes)| {
        Geometry::builder(m, n, k)
            .signature(signature)
            .transposed(Operand::A, transposes.starts_with('T'))
            .transposed(Operand::B, transposes.ends_with('T'))
            .build()
    });
    problems.collect()
}

fn is_skinny(&([m, n, _], _): &Shape) -> bool {
    m.min(n) <= 128
}

fn squares() -> Vec<Shape> {
    let near_powers = (5..=13).flat_map(|bits| (1 << bits) - 4..=(1 << bits) + 4);
    near_powers.chain((317..7000).step_by(300)).map(|side| ([side; 3], "NN")).collect()
}

fn extremes() -> Vec<Shape> {
    let corners = (0..8).map(|corner| [4, 2, 1].map(|bit| if corner & bit == 0 { 3 } else { 10_001 }));
    corners.flat_map(|sizes| ["NN", "NT", "TN", "TT"].map(|transposes| (sizes, transposes))).collect()
}
