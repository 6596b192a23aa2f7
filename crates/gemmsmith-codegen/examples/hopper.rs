//! Prints the kernels for an H100 without needing one: `cargo run --example hopper -- PROBLEM PARAMS`.

use gemmsmith_codegen::{derive, generate, geometry::DeviceProfile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [problem, params]: [String; 2] =
        std::env::args().skip(1).collect::<Vec<_>>().try_into().map_err(|_| "expected PROBLEM PARAMS")?;
    let bundle = generate(&derive(&problem.parse()?, &params.parse()?, &DeviceProfile::hopper())?);
    println!("// options: {}\n{}", bundle.program.options, bundle.program.source);
    Ok(())
}
