//! `warm --profile ARCHITECTURE --out DIR`: the CUDA programs of whole types, which any GPU of that architecture can load.

use std::{collections::HashSet, io, path::Path};

use anyhow::{Context, Result};
use gemmsmith::{
    Element,
    codegen::{Program, generate_program},
    geometry::{DeviceProfile, Dialect, Signature},
    runtime::{Binaries, BinaryKey, ProgramSource},
    select::{repertoire, residue_repertoire, scaled_tf32_repertoire},
};
use gemmsmith_cuda::{ConditionProgram, nvrtc::Nvrtc};
use rayon::prelude::*;

use super::{Arguments, check_writable, conclude};
use crate::{exit::bad_input, session::Session};

/// Those that the stand-in for cuBLAS serves.
const DEFAULT_TYPES: [Element; 2] = [Element::F32, Element::C32];
/// Those that it serves only by residues.
const DOUBLE_TYPES: [Element; 2] = [Element::F64, Element::C64];
/// No driver is at hand to say which versions of NVRTC will do, so the search takes any that is known.
const NEWEST_CUDA: i32 = 13;

pub fn run(session: &Session, arguments: &Arguments, directory: &Path) -> Result<()> {
    let no_architecture =
        || bad_input("--out needs one of NVIDIA's architectures, such as --profile sm_90, and no --device");
    let sample = session.sample.clone().ok_or_else(no_architecture)?;
    let capability = sample.compute_capability.ok_or_else(no_architecture)?;
    let mut profile = sample;
    profile.dialect = Dialect::Cuda;
    check_writable(directory).map_err(bad_input)?;

    let binaries = Binaries::at(directory.into());
    let programs = programs_of(session, &arguments.signatures, &profile);
    let keyed = programs.iter().map(|program| (BinaryKey::new(program, &profile), program));
    let missing: Vec<_> = keyed.filter(|(key, _)| !binaries.contains(key)).collect();
    if !missing.is_empty() {
        let nvrtc = Nvrtc::for_driver(NEWEST_CUDA)?;
        nvrtc.check_architecture(capability)?;
        let bar = session.progress(missing.len());
        let compile = |(key, program): &(BinaryKey, &Program)| {
            let stored = binaries.store(key, || nvrtc.compile(program).map_err(io::Error::other));
            bar.inc(1);
            stored.with_context(|| format!("a program was not put in {}", directory.display()))
        };
        let threads = rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.unwrap_or(0).into()).build()?;
        threads.install(|| missing.par_iter().with_max_len(1).try_for_each(compile))?;
    }
    conclude(session, directory, programs.len(), missing.len(), 0)
}

/// The programs of the types' products and routines, and those for the calls of cuBLAS that allow TF32.
fn programs_of(session: &Session, signatures: &[Signature], profile: &DeviceProfile) -> HashSet<Program> {
    let defaults = DEFAULT_TYPES.map(Signature::uniform);
    let options = session.options();
    let mut programs = HashSet::new();
    if signatures.is_empty() {
        programs.insert(ConditionProgram.generate(profile));
        for element in DEFAULT_TYPES.into_iter().chain(DOUBLE_TYPES) {
            programs.extend(gemmsmith_blas::batch_programs(profile, element));
        }
        for element in DOUBLE_TYPES {
            let kernels = residue_repertoire(Signature::uniform(element), profile, options.policy());
            programs.extend(kernels.iter().map(|derived| generate_program(&derived.program_key())));
            programs.extend(gemmsmith_blas::update_program(profile, element));
        }
    }
    for &signature in if signatures.is_empty() { &defaults[..] } else { signatures } {
        let mut kernels = repertoire(signature, profile, options.policy());
        if signature == Signature::uniform(Element::F32) {
            kernels.extend(scaled_tf32_repertoire(profile));
        }
        programs.extend(kernels.iter().map(|derived| generate_program(&derived.program_key())));
        let [element, ..] = signature.elements();
        if signature == Signature::uniform(element) {
            programs.extend(gemmsmith_blas::programs(profile, element));
        }
    }
    programs
}
