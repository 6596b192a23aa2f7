//! The machine code of the main loops of Hopper's tensor kernels. A change far from a loop can alter how its registers are
//! allocated, and no result shows that.
//!
//! The tests' Python must have the packages `nvidia-cuda-nvrtc` and `nvidia-cuda-nvdisasm`.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use gemmsmith::{
    Accuracy, Element,
    codegen::generate,
    derived::Derived,
    geometry::{DeviceProfile, Dialect, Family, Signature},
    select::{Policy, repertoire, scaled_tf32_repertoire},
};
use gemmsmith_cuda::nvrtc::Nvrtc;
use gemmsmith_tests::{in_own_process, run, with_python};
use rayon::prelude::*;

/// `R2UR` means that the `wgmma` descriptors have left the uniform registers. `LDL` and `STL` are spills.
const SLOW_INSTRUCTIONS: [&str; 3] = ["R2UR", "LDL", "STL"];

/// Where pip has put nvdisasm, which is not on the path.
fn find_nvdisasm() -> PathBuf {
    let python = env::var_os("PYTHON").expect("PYTHON names the tests' Python");
    let (folder, _) = run(Command::new(python).args(["-c", "import nvidia.cu13; print(nvidia.cu13.__path__[0])"]), 0);
    Path::new(folder.trim()).join("bin/nvdisasm")
}

/// Kernels with one of each tensor program for f32 and c32, in `standard`, in `fast` and as scaled TF32.
fn tensor_kernels() -> Vec<Derived> {
    let mut profile = DeviceProfile::hopper();
    profile.dialect = Dialect::Cuda;
    let mut kernels = scaled_tf32_repertoire(&profile);
    for element in [Element::F32, Element::C32] {
        for accuracy in [Accuracy::Standard, Accuracy::Fast] {
            let mut policy = Policy::default();
            policy.accuracy = accuracy;
            kernels.extend(repertoire(Signature::uniform(element), &profile, &policy));
        }
    }
    kernels.retain(|derived| derived.params.family() == Family::Tensor);
    let by_program: HashMap<_, _> = kernels.into_iter().map(|derived| (derived.program_key(), derived)).collect();
    by_program.into_values().collect()
}

fn disassemble(kernels: &Derived, nvdisasm: &Path) -> String {
    let cubin = Nvrtc::for_driver(13).unwrap().compile(&generate(kernels).program).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, cubin).unwrap();
    let (listing, _) = run(Command::new(nvdisasm).arg("--print-code").arg(file.path()), 0);
    listing
}

/// The label that a line branches to, such as the `.L_x_28` of ``@!P1 BRA `(.L_x_28) ;``.
fn branch_target(line: &str) -> Option<&str> {
    let (_, operands) = line.split_once(" BRA")?;
    let (_, rest) = operands.split_once("`(")?;
    rest.split(')').next()
}

/// The lines of the innermost loop that holds all of a listing's `wgmma` instructions.
fn main_loop(listing: &str) -> Vec<&str> {
    let lines: Vec<_> = listing.lines().collect();
    let is_product = |line: &&str| line.contains("GMMA.");
    let first_product = lines.iter().position(is_product).expect("the kernel uses wgmma");
    let last_product = lines.iter().rposition(is_product).expect("the kernel uses wgmma");
    let loop_ending_at = |end: usize| {
        let label = branch_target(lines[end])?;
        let start = lines[..first_product].iter().position(|line| line.strip_suffix(':') == Some(label))?;
        Some(lines[start..=end].to_vec())
    };
    (last_product..lines.len()).find_map(loop_ending_at).expect("the products are in a loop")
}

#[test]
fn the_main_loops_of_f32_and_c32_keep_their_descriptors_uniform_and_do_not_spill() {
    in_own_process(with_python, || {
        let nvdisasm = find_nvdisasm();
        let fault_of = |kernels: &Derived| {
            let listing = disassemble(kernels, &nvdisasm);
            let is_slow = |line: &&str| SLOW_INSTRUCTIONS.iter().any(|instruction| line.contains(instruction));
            let slow_line = main_loop(&listing).into_iter().find(is_slow)?;
            Some(format!("{:#} {}: {}", kernels.geometry, kernels.params, slow_line.trim()))
        };
        let kernels = tensor_kernels();
        assert!(kernels.len() > 30, "only {} programs", kernels.len());
        let faults: Vec<_> = kernels.par_iter().filter_map(fault_of).collect();
        assert!(faults.is_empty(), "{} of {} loops are slow:\n{}", faults.len(), kernels.len(), faults.join("\n"));
    });
}
