//! The tensor family. Formats and packing are plain OpenCL C; each vendor's main kernel has a module.

mod nvidia;

use gemmsmith_derived::{
    ProgramKey,
    tensor::{Format, Kernel, Scaling},
};
pub use nvidia::{Probe, probes};

use crate::{
    common,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.list_switches(include_str!("switches.cl"));
    define!(writer;
        SPLIT = kernel.format == Format::Split,
        HALVES = kernel.format == Format::Halves,
        TF32 = kernel.format == Format::Tf32,
        SCALED_TF32 = kernel.format == Format::ScaledTf32,
        IS_SHORT = kernel.format == Format::Short || kernel.format.is_of_bytes(),
        IS_BYTES = kernel.format.is_of_bytes(),
        IS_FP8 = kernel.format == Format::Fp8,
    );
    common::declare_multiplied(writer, &key.form);
    common::include_partials(writer);
    // The counters need inline PTX. Without that, the kernels that only pack can still be built.
    if key.target.compute_capability.is_some() {
        writer.include(include_str!("counters.cl"));
    }
    writer.include(include_str!("planes.cl"));
    let packs_in_one_pass = kernel.format == Format::ScaledTf32;
    if kernel.format == Format::Halves {
        write_measure(writer, kernel);
    }
    if packs_in_one_pass {
        define!(writer; BUNDLE_ROWS = Scaling::ONE_PASS_ROWS, STRETCH_STEPS = Scaling::STRETCH_STEPS);
        writer.include(include_str!("scales.cl"));
        writer.include(include_str!("one_pass/losses.cl"));
        writer.include(include_str!("one_pass/meeting.cl"));
        writer.include(include_str!("one_pass/place.cl"));
    }

    let (packing, pack_kernel) = if packs_in_one_pass {
        (include_str!("one_pass/bundle.cl"), include_str!("one_pass/pack.cl"))
    } else {
        (include_str!("pack_block.cl"), include_str!("pack.cl"))
    };
    for (side, input) in key.form.inputs.iter().enumerate() {
        define!(writer, SIDES[side];
            NUMBER = side,
            ALONG_K = input.along_k && !kernel.is_packed(side),
            PACKED = kernel.is_packed(side),
            PLANE_BYTES = kernel.blocks[side].planes,
        );
        writer.include_for(side, include_str!("octet.cl"));
        if kernel.is_packed(side) {
            writer.include_for(side, include_str!("unpacked.cl"));
            writer.include_for(side, packing);
        }
    }
    if kernel.is_packed(0) || kernel.is_packed(1) {
        writer.include(pack_kernel);
    }

    writer.include("#if COMPUTE_CAPABILITY >= 80");
    nvidia::write(writer, key, kernel);
    writer.include("#endif\n");
}

fn write_measure(writer: &mut Writer, kernel: &Kernel) {
    define!(writer; BUNDLE_ROWS_ALONG_K = Scaling::bundle_rows(true), BUNDLE_ROWS_ACROSS_K = Scaling::bundle_rows(false));
    writer.include(include_str!("scales.cl"));
    for side in (0..2).filter(|&side| kernel.is_scaled(side)) {
        writer.include_for(side, include_str!("measure_bundle.cl"));
    }
    writer.include(include_str!("measure.cl"));
}
