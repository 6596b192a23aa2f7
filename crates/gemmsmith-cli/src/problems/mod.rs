//! The ways to name problems on the command line.

mod columns;
mod rows;
mod sweep;
mod table;

use std::path::PathBuf;

use anyhow::Result;
use gemmsmith::{
    Geometry, Operand,
    geometry::{Signature, suites},
    tune::CountedProblem,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::sweep::Sweep;
pub use self::table::cells_by_heading;
use crate::{exit::bad_input, session::Session};

const MOST_PROBLEMS: usize = 100_000;

#[derive(clap::Args)]
pub struct Problems {
    /// MxNxK[:NT][:f64][:batch8], or a MIOpenGEMM geometry string. Sweep a size with 1..256, 8..256by8, 1..4096times2 or 1,16,64
    #[arg(value_name = "PROBLEM")]
    given: Vec<Sweep>,
    /// A named list: deepbench[-skinny|-large|-training|…], squares, conv, llm or extremes; add a type as in llm:f16
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    suite: Vec<String>,
    /// A CSV file with the columns m, n and k, and perhaps calls and beta; such as a record
    #[arg(long, value_name = "FILE")]
    problems: Vec<PathBuf>,
    /// This many random shapes, drawn from --seed
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16))]
    random: Option<u16>,
    /// Their types and epilogue, such as c32 or bf16:rowbias:gelu
    #[arg(long, value_name = "TYPE", requires = "random", value_parser = Signature::parse_form)]
    random_type: Option<Signature>,
    /// Take only every Nth problem, starting with the Ith (from 1)
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: [usize; 2],
}

fn shard(text: &str) -> Result<[usize; 2], &'static str> {
    let numbers =
        text.split_once('/').and_then(|(index, count)| Some([index.trim().parse().ok()?, count.trim().parse().ok()?]));
    numbers.filter(|[index, count]| (1..=*count).contains(index)).ok_or("expected I/N, with I from 1 to N")
}

impl Problems {
    /// Whether no problem is named in any way.
    pub fn is_empty(&self) -> bool {
        self.given.is_empty() && self.suite.is_empty() && self.problems.is_empty() && self.random.is_none()
    }

    /// The distinct problems, in order, each with a call for each time that it is named. If none is named, `defaults`.
    pub fn list(&self, session: &Session, defaults: &[&str]) -> Result<Vec<CountedProblem>> {
        let beta = session.settings.beta;
        let called_once = |geometry| CountedProblem { geometry, calls: 1, beta };
        let mut named: Vec<_> = self.given.iter().flat_map(|sweep| &sweep.0).copied().map(called_once).collect();
        for name in &self.suite {
            named.extend(suites::named(name)?.into_iter().map(called_once));
        }
        for path in &self.problems {
            let table = table::read(path, beta).map_err(bad_input)?;
            if !table.ignored.is_empty() {
                session.warn(format_args!("{}: these columns are ignored: {:?}", path.display(), table.ignored));
            }
            if !table.summaries.is_empty() {
                session.warn(format_args!("{}: these summary rows are skipped: {:?}", path.display(), table.summaries));
            }
            named.extend(table.problems);
        }
        let drawn = random(session.settings.seed, self.random_type.unwrap_or_default());
        named.extend(drawn.take(self.random.unwrap_or(0).into()).map(called_once));
        if named.is_empty() {
            named = defaults.iter().map(|problem| problem.parse().map(called_once)).collect::<Result<_, _>>()?;
        }
        let problems = CountedProblem::merged_by(&named, |problem| (problem.geometry, problem.reads_c()));
        problems.iter().try_for_each(|problem| session.check_factors(problem))?;
        match problems.len() {
            0 => Err(bad_input("name a problem, such as 1024x1024x1024, or give --suite or --problems")),
            count if count > MOST_PROBLEMS => {
                Err(bad_input(format!("there are {count} problems, and the limit is {MOST_PROBLEMS}")))
            }
            _ => Ok(problems.into_iter().skip(self.shard[0] - 1).step_by(self.shard[1]).collect()),
        }
    }
}

/// Sizes are log-uniform from 128 to 8192, so nearly all are odd in some way. In a third, m or n is from 1 to 128.
pub fn random(seed: u64, signature: Signature) -> impl Iterator<Item = Geometry> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    std::iter::from_fn(move || {
        let narrow_side = random.random_range(0..6);
        let [m, n, k] = [0, 1, 2].map(|side| {
            random.random_range(if side == narrow_side && side < 2 { 0.0..7.0 } else { 7.0..13.0f64 }).exp2() as usize
        });
        Geometry::builder(m, if signature.triangle.is_some() { m } else { n }, k)
            .signature(signature)
            .transposed(Operand::A, random.random())
            .transposed(Operand::B, random.random())
            .in_whole_blocks()
            .build()
            .ok()
    })
}
