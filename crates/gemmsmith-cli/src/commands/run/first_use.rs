//! Compiling, once on each machine, the programs that the stand-in for cuBLAS is likeliest to need.
//!
//! Any other is compiled when a call first needs it, so this changes how long a program waits, and never its results.

use std::{
    collections::HashMap,
    env,
    ffi::OsString,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::Result;
use gemmsmith::{
    Engine, Geometry, Location, WarmOptions, Warmed,
    codegen::{Derived, generate},
    cuda::Cuda,
    tune::compile_all,
};
use gemmsmith_boundary::{contest, drop_in_options};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::session::Session;

/// The hidden subcommand that calls [`compile`].
pub const SUBCOMMAND: &str = "first-use";

/// What frameworks ask for, and how often: a layer's product with and without its bias, its two gradients, and others.
const FORMS: [(&str, u32); 7] =
    [("TN", 4), ("TN:rowbias", 4), ("NN", 4), ("NN:rowbias", 2), ("NT", 4), ("TT", 1), ("NN:c32", 1)];
const SAMPLES: usize = 1000;
/// As many as a core compiles in about ten seconds.
const PROGRAMS_FOR_EACH_CORE: usize = 3;

/// Has another process do it, unless it has been done. That one may look for NVRTC beside the program, and leaves no
/// context on the GPU.
pub fn prepare(session: &Session, program: &Path, variables: &[(&str, OsString)]) -> Result<()> {
    let Some(directory) = session.options().runtime().binary_cache else { return Ok(()) };
    let (executable, mut key) = (env::current_exe()?, DefaultHasher::new());
    let of_machine = ["/proc/driver/nvidia/version", "/proc/sys/kernel/hostname"].map(|file| fs::read(file).ok());
    let accuracy = (session.settings.accuracy, env::var_os("GEMMSMITH_ACCURACY"));
    (executable.metadata()?.modified()?, of_machine, accuracy).hash(&mut key);
    let mark = directory.join(format!("{SUBCOMMAND}-{:016x}", key.finish()));
    if mark.exists() {
        return Ok(());
    }
    let beside_program = std::path::absolute(program)?.with_file_name("");
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([beside_program].into_iter().chain(env::split_paths(&path))).unwrap_or(path);
    let mut command = Command::new(executable);
    command.arg(SUBCOMMAND).args(session.is_quiet().then_some("--quiet")).stdin(Stdio::null());
    if command.envs(variables.iter().cloned()).env("PATH", path).status()?.success() {
        fs::create_dir_all(directory).and_then(|()| fs::write(mark, "")).ok();
    }
    Ok(())
}

/// A failure is silent: the program may not use CUDA at all, and if it does, the stand-in gives the warning.
pub fn compile(session: &Session) -> ! {
    let attempt = || {
        let engine = Engine::on_cuda(Cuda::primary(0)?, drop_in_options().record(Location::Nowhere))?;
        let (options, bar) = (WarmOptions::default(), session.progress(0));
        let mut observe = |warmed: Warmed| {
            let missing = warmed.programs - warmed.present;
            if missing > 0 && warmed.compiled + warmed.failed == 0 {
                bar.suspend(|| {
                    session.note(format_args!("gemmsmith: compiling {missing} programs, once for this machine"))
                });
            }
            bar.set_length(missing as u64);
            bar.set_position((warmed.compiled + warmed.failed) as u64);
        };
        anyhow::Ok(compile_all(engine.runtime(), &likeliest(&engine)?, &options, &mut observe)?)
    };
    std::process::exit(attempt().is_err().into())
}

/// The kernels that would serve the most of some random problems.
fn likeliest(engine: &Engine<Cuda>) -> Result<Vec<Derived>> {
    let (mut random, mut picks) = (ChaCha8Rng::seed_from_u64(0), HashMap::new());
    for _ in 0..SAMPLES {
        let [m, n, k] = [(); 3].map(|()| (random.random_range(8.0..14.0f64).exp2() as usize).next_multiple_of(64));
        let form = FORMS.choose_weighted(&mut random, |&(_, weight)| weight)?.0;
        let problem: Geometry = format!("{m}x{n}x{k}:{form}").parse()?;
        if let Ok(choice) = contest::choose(engine, &problem, false) {
            let first_seen = picks.len();
            picks.entry(generate(&choice.derived).program.clone()).or_insert((0, first_seen, choice.derived)).0 += 1;
        }
    }
    let mut picks: Vec<_> = picks.into_values().collect();
    picks.sort_by_key(|&(count, first_seen, _)| (std::cmp::Reverse(count), first_seen));
    let cores = std::thread::available_parallelism()?.get();
    Ok(picks.into_iter().take(PROGRAMS_FOR_EACH_CORE * cores).map(|(.., derived)| derived).collect())
}
