use std::path::PathBuf;

use anyhow::Result;
use gemmsmith::runtime::driver::Driver;

use super::explain::Chosen;
use crate::{exit::bad_input, export, session::Session};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    kernels: super::explain::Arguments,
    /// Write the kernels, their launch plan and a C program that runs them to this directory
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    // An exported plan is a few launches of one program.
    let Chosen { bundle, parts, device, .. } = arguments.kernels.choose::<D>(session, |all| all.without_residues())?;
    let mut json = export::plan_json(&bundle, &device);
    let Some(directory) = &arguments.out else {
        json["kernel_source"] = bundle.program.source.as_str().into();
        return session.print(&json, export::source(&bundle));
    };
    if parts.is_some() {
        return Err(bad_input(
            "a product by residues needs several programs, so main.c cannot run it: leave out --params",
        ));
    }
    export::write(directory, &bundle, &device)?;
    let directory = directory.display();
    let libraries = export::Target::of(&bundle).libraries;
    session.print(&json, format_args!("wrote {directory}; in it, run: cc main.c {libraries} -o gemm && ./gemm"))
}
