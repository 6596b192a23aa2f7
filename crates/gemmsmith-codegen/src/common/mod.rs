//! What all families share: element types, the tile scheduler, the epilogue and split-k.

use gemmsmith_derived::{Form, Kernel, ProgramKey, Reduction, SizeField};
use gemmsmith_geometry::{
    DeviceKind, Scales,
    architecture::{LLVMPIPE, Vendor},
};

use crate::{
    dialect, formats, residues,
    writer::{SIDES, Writer, define},
};

pub(crate) fn declare(writer: &mut Writer, key: &ProgramKey) {
    writer.list_switches(include_str!("switches.cl"));
    let form = &key.form;
    let is_cpu_family = matches!(key.kernel, Kernel::Cpu(_));
    define!(writer;
        IS_DOUBLE = form.element.is_double(),
        IS_INTEGER = form.element.is_integer(),
        COMPONENTS = form.element.components(),
        WIDE_INDICES = key.wide_indices,
        COMPUTE_CAPABILITY = key.target.compute_capability.unwrap_or(0),
        // Most CPUs' compilers loop over the work-items, and take minutes if their own loops are unrolled too.
        UNROLL_LOOPS = key.target.device_kind != DeviceKind::Cpu || is_cpu_family || *key.target.architecture == LLVMPIPE,
        LISTED = form.listed,
        DEPENDENT_LAUNCHES = key.target.has_dependent_launches(),
        A_TILE = key.tile[0],
        B_TILE = key.tile[1],
    );
    if let Some(depth) = key.depth {
        define!(writer; DEPTH = depth);
    }
    define!(writer;
        GROUP = key.group_size,
        HELPER_GROUP = key.helper_group,
        SEPARATE_REDUCTION = key.reduction == Reduction::Separate,
        FUSED_REDUCTION = key.reduction == Reduction::Fused,
        ATOMIC_REDUCTION = key.reduction == Reduction::Atomic,
    );
    let [a, b] = form.inputs;
    declare_storage(writer, form);
    define!(writer; IS_GENERAL = key.is_general, TAKES_BIAS = key.takes_bias(), TAKES_D = key.takes_d());
    define!(writer; TAKES_DEVICE_FACTORS = key.takes_device_factors(), TAKES_GATE = form.takes_gate);
    define!(writer; IS_MODULAR = form.moduli.is_some());
    if !key.takes_orientation() {
        define!(writer; C_TRANSPOSED = form.c_transposed);
    }
    writer.program.options = dialect::options(key.target.dialect, key.target.build_capability);
    if key.target.compiler == Vendor::Intel {
        declare_intel_registers(writer, key);
    }
    writer.include(dialect::prelude(key.target.dialect));
    writer.include(include_str!("basics.cl"));
    writer.include(include_str!("element.cl"));
    formats::include(writer, &[a.element, b.element]);
    writer.include(include_str!("job.cl"));
    writer.include(include_str!("tile_order.cl"));
    writer.include(include_str!("work.cl"));
    if form.epilogue.activation.is_some() || (key.is_general && !form.element.is_complex()) {
        writer.include(include_str!("activation.cl"));
    }
    if let Some(moduli) = form.moduli {
        residues::include_reduction(writer, moduli);
    }
    writer.include(include_str!("output.cl"));
}

/// A sub-group shares the registers of one hardware thread, of which there are two sizes.
fn declare_intel_registers(writer: &mut Writer, key: &ProgramKey) {
    define!(writer; REQUIRED_SUB_GROUP = key.target.architecture.sub_group);
    if key.has_large_registers {
        writer.program.options = "-cl-intel-256-GRF-per-thread".into();
    }
}

/// Gives each operand its type, and the functions that turn it into a sum and back.
fn declare_storage(writer: &mut Writer, form: &Form) {
    let [a, b] = form.inputs;
    for (side, input) in SIDES.into_iter().zip(form.inputs) {
        define!(writer, side;
            CONJUGATED = input.conjugated,
            BLOCK_LENGTH = input.element.block_length(),
            SCALED = input.scales.is_some(),
        );
    }
    define!(writer; SCALED_BY_ROWS = a.scales.or(b.scales) == Some(Scales::Rows));
    for (name, element) in [("a", a.element), ("b", b.element), ("c", form.output_element)] {
        let [stored, widen, narrow] = formats::storage_names(element);
        // A sum's residue is an unsigned byte.
        let widen = if name == "c" && form.moduli.is_some() { "unchanged".into() } else { widen };
        writer.define(&format!("{}_IS_SHORT", name.to_uppercase()), u8::from(element != element.accumulator()));
        writer.define(&format!("{name}_Stored"), stored);
        writer.define(&format!("{name}_widen"), widen);
        if name == "c" {
            writer.define("c_narrow", narrow);
        }
    }
}

/// Defines `MAIN_KERNEL`, and caps that kernel's registers so that this many groups fit a compute unit. 0 sets no cap.
pub(crate) fn declare_main_kernel(writer: &mut Writer, key: &ProgramKey, resident_groups: usize) {
    if resident_groups == 0 {
        return writer.define("MAIN_KERNEL", "KERNEL(GROUP)");
    }
    writer.define("MAIN_KERNEL", format!("CAPPED_KERNEL(GROUP, {resident_groups})"));
    let target = &key.target;
    let registers = target.architecture.register_cap(resident_groups, key.group_size);
    writer.program.cap_registers(target.dialect, target.compute_capability, registers);
}

/// For the families of matrix units: which operands are not stored as the units take them, and the way to that type.
pub(crate) fn declare_multiplied(writer: &mut Writer, form: &Form) {
    let [_, widen, narrow] = formats::storage_names(form.element);
    writer.define("widen_multiplied", widen);
    writer.define("narrow_multiplied", narrow);
    for (side, input) in SIDES.into_iter().zip(form.inputs) {
        define!(writer, side; IS_CONVERTED = input.is_converted);
    }
}

/// Includes the code that adds partial sums. A family calls this before its main kernel.
pub(crate) fn include_reduction(writer: &mut Writer) {
    include_partials(writer);
    writer.include(include_str!("reduce.cl"));
}

/// Includes the code for the slots of partial sums, and for finding the last group to fill one.
pub(crate) fn include_partials(writer: &mut Writer) {
    writer.include(include_str!("partials.cl"));
}

/// Includes the code that waits for asynchronous copies to local memory.
pub(crate) fn include_asynchronous_copies(writer: &mut Writer) {
    writer.include(include_str!("asynchronous.cl"));
}

/// Includes the macro for NVIDIA's `mma.sync`.
pub(crate) fn include_mma_sync(writer: &mut Writer) {
    writer.include(include_str!("mma_sync.cl"));
}

/// Includes all that takes operands through a ring of stages to NVIDIA's matrix units.
pub(crate) fn include_ptx(writer: &mut Writer) {
    include_asynchronous_copies(writer);
    include_mma_sync(writer);
    writer.include(include_str!("ptx.cl"));
    writer.include(include_str!("chunks.cl"));
    writer.include(include_str!("pipeline_state.cl"));
    writer.include(include_str!("pipeline.cl"));
}

/// Names the fields of the kernels' `Call` and `Sizes`, and gives the values of those that are compiled in.
pub(crate) fn declare_arguments(writer: &mut Writer, key: &ProgramKey) {
    let fields = key.size_fields();
    let names: Vec<_> = fields.iter().map(|field| field.name).collect();
    let value_of = |field: &SizeField| match field.constant {
        Some(value) => value.to_string(),
        None => format!("sizes.{}", field.name),
    };
    let values: Vec<_> = fields.iter().map(value_of).collect();
    writer.define("CALL_FIELDS", key.call_fields().join(", "));
    writer.define("SIZE_FIELDS", names.join(", "));
    writer.define("SIZES", format!("{{{}}}", values.join(", ")));
}
