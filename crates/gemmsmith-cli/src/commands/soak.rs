use std::time::Instant;

use anyhow::{Result, ensure};
use gemmsmith::{
    Location,
    geometry::Family,
    runtime::driver::Driver,
    tune::{Signatures, Soak, verify},
    verify::Data,
};
use serde_json::json;

use crate::{session::Session, totals::count_of};

const CALLS_FOR_EACH_PROGRAM: usize = 24;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How long to go on. The call that is under way is finished
    #[arg(long, default_value = "1m")]
    time: humantime::Duration,
    /// Only these families [default: all that derive on the device]
    #[arg(long, value_delimiter = ',', value_parser = clap::builder::PossibleValuesParser::new(Family::ALL.iter().map(|family| family.name())))]
    family: Vec<String>,
    /// The largest m and n
    #[arg(long, value_name = "N", default_value_t = 700, value_parser = clap::value_parser!(u16).range(1..))]
    largest: u16,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    // Random programs would only push useful ones out of the cache.
    let engine = session.engine_with(session.driver::<D>()?, session.options().binary_cache(Location::Nowhere))?;
    let is_wanted =
        |family: &&Family| arguments.family.is_empty() || arguments.family.iter().any(|name| name == family.name());
    let mut families: Vec<_> = Family::ALL.iter().filter(is_wanted).copied().collect();
    let started = Instant::now();
    let is_over = |calls: usize| calls > 0 && started.elapsed() >= *arguments.time;
    let mut programs = 0;
    let mut calls = 0;
    let mut failures = 0;
    while !families.is_empty() && !is_over(calls) {
        let seed = session.settings.seed.rotate_left(32) ^ programs as u64;
        let turn = programs % families.len();
        // Every third round of the families has small types.
        let signatures = if programs / families.len() % 3 == 2 { Signatures::Small } else { Signatures::General };
        let largest = arguments.largest.into();
        let Some(soak) =
            Soak::draw(signatures, seed, families[turn], engine.profile(), largest, CALLS_FOR_EACH_PROGRAM)
        else {
            families.remove(turn);
            continue;
        };
        programs += 1;
        for (problem, settings) in &soak.calls {
            // With baked sizes, each call compiles a program of its own. The whole set may then take minutes.
            if is_over(calls) {
                break;
            }
            let [a, b, c] = settings.offsets;
            let [alpha, beta] = settings
                .factors()
                .map(|factor| if factor.im == 0.0 { factor.re.to_string() } else { factor.to_string() });
            let flags = format!("--alpha {alpha} --beta {beta} --offsets {a},{b},{c} --seed {}", settings.seed);
            let command =
                format!("gemmsmith check {problem:#} --params {} {flags}{}", soak.params, session.device_flags());
            // If the driver takes the process down, the log's last line says with what.
            tracing::debug!("{command}");
            calls += 1;
            if let Err(error) = verify(engine.runtime(), problem, &soak.params, Data::Random, settings) {
                failures += 1;
                let json = json!({"problem": problem, "params": soak.params, "ok": false, "failure": error.to_string(), "command": command});
                session.print(&json, format_args!("FAILED: {error}\n    {command}"))?;
                ensure!(
                    !matches!(error.into(), gemmsmith::find::Failure::Crashed(_)),
                    "the device is lost, after {calls} calls"
                );
                break;
            }
        }
    }
    ensure!(programs > 0, "no kernel of those families derives on this device");
    let calls = count_of(calls, "call");
    let sets = count_of(programs, "set");
    session.conclude(format_args!("{calls} on {sets} of parameters; {failures} failed"))?;
    ensure!(failures == 0, "{failures} calls failed");
    Ok(())
}
