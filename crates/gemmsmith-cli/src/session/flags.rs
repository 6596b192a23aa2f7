//! The flags that subcommands share. `help` says which use each.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gemmsmith::{
    Accuracy, Complex, Element,
    geometry::architecture::{self, Architecture},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
#[group(skip)]
pub struct Arguments {
    /// For OpenCL, an index, PLATFORM:DEVICE or part of a name; or cuda:N [env: GEMMSMITH_DEVICE]
    #[arg(long, global = true)]
    pub(super) device: Option<String>,
    /// Choose kernels as for this architecture. Without --device, explain and emit then need no device
    #[arg(long, global = true, value_name = "NAME", ignore_case = true, value_parser = architectures())]
    pub(super) profile: Option<&'static Architecture>,
    /// The tuning file to read and write [env: GEMMSMITH_CACHE]
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) cache: Option<PathBuf>,
    /// Use no tuning file, not even the shipped ones
    #[arg(long, global = true, conflicts_with = "cache")]
    pub(super) no_cache: bool,
    /// The arithmetic of f32 and f64 products: standard, ieee, fast or tf32 [default: standard]
    #[arg(long, global = true)]
    pub(super) accuracy: Option<Accuracy>,
    /// Give an element the same bits whatever the sizes, the batch, alignment, workspace or tuning [env: GEMMSMITH_INVARIANT]
    #[arg(long, global = true, conflicts_with = "atomics")]
    pub(super) invariant: bool,
    /// Allow split-k by atomics where there is no workspace; results then vary from run to run
    #[arg(long, global = true)]
    pub(super) atomics: bool,
    /// The most workspace to use, such as 256MiB
    #[arg(long, global = true, value_name = "SIZE")]
    pub(super) workspace: Option<ByteSize>,
    /// The factor of A·B; for complex types, such as 1-2i
    #[arg(long, global = true, default_value = "1", allow_hyphen_values = true, value_parser = factor)]
    pub(super) alpha: Complex<f64>,
    /// The factor of C, for the problems whose list gives none
    #[arg(long, global = true, default_value = "0", allow_hyphen_values = true, value_parser = factor)]
    pub(super) beta: Complex<f64>,
    /// Where the matrices start in their buffers, in elements
    #[arg(long, global = true, value_name = "A,B,C", default_value = "0,0,0", value_parser = offsets)]
    pub(super) offsets: [usize; 3],
    /// Decides the test data, random problems and the search
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    pub(super) seed: u64,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Print the results as CSV
    #[arg(long, global = true, conflicts_with = "json")]
    pub(super) csv: bool,
    /// Say more; twice, every candidate
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub(super) verbose: u8,
    /// Show no progress
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// Add progress and every candidate to this file
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) log: Option<PathBuf>,
}

fn architectures() -> impl TypedValueParser<Value = &'static Architecture> {
    let names = PossibleValuesParser::new(architecture::ALL.iter().map(|architecture| architecture.name));
    names.try_map(|name| Architecture::named(&name).ok_or("there is no such profile"))
}

pub fn factor(text: &str) -> Result<Complex<f64>, &'static str> {
    // The parser of complex numbers does not take every spelling of a real one.
    let value = text.parse::<f64>().map(Complex::from).ok().or_else(|| text.parse().ok());
    value.filter(|value| Element::C32.round(*value).is_finite()).ok_or("expected a finite number")
}

fn offsets(text: &str) -> Result<[usize; 3], &'static str> {
    let values: Option<Vec<_>> = text.split(',').map(|offset| offset.trim().parse().ok()).collect();
    values.and_then(|values| values.try_into().ok()).ok_or("expected three whole numbers, such as 3,70,141")
}
