//! What all families share: element types, the tile scheduler, the epilogue and split-k.

use gemmsmith_derived::{Derived, Kernel, Product, Reduction};
use gemmsmith_geometry::{
    Bias, DeviceKind, Element, Epilogue, Scales, Signature, Triangle,
    architecture::{LLVMPIPE, Vendor},
};

use crate::{
    Role, dialect, formats,
    writer::{SIDES, Writer, define},
};

/// Kernels that loop over their work need no more groups than this to fill any device.
pub(crate) const MOST_HELPER_GROUPS: usize = 1 << 20;

pub(crate) fn declare(writer: &mut Writer, derived: &Derived) {
    let (product, grid) = (&derived.product, &derived.grid);
    // The cpu family takes its blocks as arguments. Its tile only shapes the slots of partial sums, if it has any.
    let is_cpu_family = matches!(derived.kernel, Kernel::Cpu(_));
    let tile = if is_cpu_family && grid.slices == 1 { [1, 1] } else { grid.tile };
    define!(writer;
        IS_DOUBLE = product.element.component() == Element::F64,
        IS_INTEGER = product.element.is_integer(),
        COMPONENTS = product.element.components(),
        WIDE_INDICES = derived.wide_indices,
        COMPUTE_CAPABILITY = derived.compute_capability.unwrap_or(0),
        // Most CPUs' compilers loop over the work-items, and take minutes if their own loops are unrolled too.
        UNROLL_LOOPS = derived.device_kind != DeviceKind::Cpu || is_cpu_family || *derived.architecture == LLVMPIPE,
        LISTED = product.listed,
        C_TRANSPOSED = product.c_transposed,
        A_TILE = tile[0],
        B_TILE = tile[1],
    );
    if !is_cpu_family {
        define!(writer; DEPTH = grid.depth);
    }
    define!(writer;
        GROUP = grid.group_size,
        HELPER_GROUP = derived.helper_group,
        SEPARATE_REDUCTION = derived.reduction == Reduction::Separate,
        FUSED_REDUCTION = derived.reduction == Reduction::Fused,
        ATOMIC_REDUCTION = derived.reduction == Reduction::Atomic,
    );
    let [a, b] = product.inputs;
    writer.sizes([
        ("a_rows", a.rows),
        ("b_rows", b.rows),
        ("k", product.k),
        ("a_leading", a.element.blocks_in(a.leading)),
        ("b_leading", b.element.blocks_in(b.leading)),
        ("c_leading", product.ldc),
        ("a_stride", a.element.blocks_in(a.stride)),
        ("b_stride", b.element.blocks_in(b.stride)),
        ("c_stride", product.stride_c),
        ("a_tiles", grid.tiles[0]),
        ("b_tiles", grid.tiles[1]),
        ("tile_count", grid.tile_count),
        ("band", grid.band),
        ("steps", grid.steps),
        ("slices", grid.slices),
        ("partials", derived.workspace.partials),
    ]);
    declare_storage(writer, product);
    declare_epilogue(writer, derived);
    writer.program().options = dialect::options(derived.dialect, derived.compute_capability);
    if derived.compiler == Vendor::Intel {
        declare_intel_registers(writer, derived);
    }
    writer.include(dialect::prelude(derived.dialect));
    writer.include(include_str!("basics.cl"));
    writer.include(include_str!("element.cl"));
    formats::parts(&[a.element, b.element]).into_iter().for_each(|part| writer.include(part));
    writer.include(include_str!("job.cl"));
    writer.include(include_str!("schedule.cl"));
    if product.signature.epilogue.activation.is_some() {
        writer.include(include_str!("activation.cl"));
    }
    writer.include(include_str!("output.cl"));
}

/// A sub-group shares the registers of one hardware thread, of which there are two sizes.
fn declare_intel_registers(writer: &mut Writer, derived: &Derived) {
    define!(writer; REQUIRED_SUB_GROUP = derived.architecture.sub_group);
    if derived.has_large_registers() {
        writer.program().options = "-cl-intel-256-GRF-per-thread".into();
    }
}

/// Gives each operand its type, and the functions that turn it into a sum and back.
fn declare_storage(writer: &mut Writer, product: &Product) {
    let [a, b] = product.inputs;
    for (side, input) in SIDES.into_iter().zip(product.inputs) {
        define!(writer, side;
            CONJUGATED = input.conjugated,
            BLOCK_LENGTH = input.element.block_length(),
            SCALED = input.scales.is_some(),
        );
    }
    define!(writer; SCALED_BY_ROWS = product.signature.scales() == Some(Scales::Rows));
    for (name, element) in [("a", a.element), ("b", b.element), ("c", product.output_element())] {
        let [stored, widen, narrow] = formats::storage_names(element);
        writer.define(&format!("{}_IS_SHORT", name.to_uppercase()), u8::from(element != element.accumulator()));
        writer.define(&format!("{name}_Stored"), stored);
        writer.define(&format!("{name}_widen"), widen);
        if name == "c" {
            writer.define("c_narrow", narrow);
        }
    }
}

fn declare_epilogue(writer: &mut Writer, derived: &Derived) {
    let (product, Signature { epilogue, triangle, .. }) = (&derived.product, derived.product.signature);
    define!(writer;
        HAS_EPILOGUE = epilogue != Epilogue::default(),
        // The lines of C are the columns of the canonical problem.
        BIAS_ALONG_LINES = epilogue.bias == Some(Bias::Rows),
        BIAS_ACROSS_LINES = epilogue.bias == Some(Bias::Columns),
        SEPARATE_OUTPUT = epilogue.separate_output,
        LOWER = triangle == Some(Triangle::Lower),
        UPPER = triangle == Some(Triangle::Upper),
    );
    writer.define("activate", epilogue.activation.map_or("unchanged".into(), |activation| activation.to_string()));
    if epilogue.separate_output {
        writer.sizes([("d_leading", product.output_steps[0]), ("d_stride", product.output_steps[1])]);
    }
    if triangle.is_some() {
        writer.sizes([("triangle_tiles", derived.grid.tile_count / product.batch.max(1))]);
    }
}

/// For the families of matrix units: which operands are not stored as the units take them, and the way to that type.
pub(crate) fn declare_multiplied(writer: &mut Writer, product: &Product) {
    let [_, widen, narrow] = formats::storage_names(product.element);
    writer.define("widen_multiplied", widen);
    writer.define("narrow_multiplied", narrow);
    for (side, prefix) in SIDES.into_iter().enumerate() {
        define!(writer, prefix; IS_CONVERTED = product.converts(side));
    }
}

/// Includes the code that adds partial sums. A family calls this before its main kernel.
pub(crate) fn include_reduction(writer: &mut Writer) {
    include_arrivals(writer);
    writer.include(include_str!("reduce.cl"));
}

/// Includes the code that finds the last of some groups to have done its part.
pub(crate) fn include_arrivals(writer: &mut Writer) {
    writer.include(include_str!("arrivals.cl"));
}

/// Includes the code that waits for asynchronous copies to local memory.
pub(crate) fn include_asynchronous_copies(writer: &mut Writer) {
    writer.include(include_str!("asynchronous.cl"));
}

/// Includes that too, and all else that takes operands through a ring of stages to NVIDIA's matrix units.
pub(crate) fn include_ptx(writer: &mut Writer) {
    include_asynchronous_copies(writer);
    writer.include(include_str!("ptx.cl"));
    writer.include(include_str!("chunks.cl"));
    writer.include(include_str!("ring.cl"));
}

/// Says where the copies of the operands lie, for the families that make any.
pub(crate) fn declare_copies(writer: &mut Writer, derived: &Derived) {
    let ([a, b], [a_copy, b_copy]) = (derived.product.inputs, derived.workspace.inputs);
    writer.sizes([("a_copy", a_copy), ("b_copy", b_copy), ("a_matrices", a.matrices), ("b_matrices", b.matrices)]);
}

pub(crate) fn launch(writer: &mut Writer, derived: &Derived) {
    let (grid, helpers) = (&derived.grid, derived.helper_group);
    if derived.reduction == Reduction::Atomic {
        writer.launch("scale_c", Role::Scale, grid.tile_count, helpers);
    }
    writer.launch("multiply", Role::Multiply, grid.groups, grid.group_size);
    if derived.reduction == Reduction::Separate {
        let pieces = (grid.tile[0] * grid.tile[1]).div_ceil(4 * helpers);
        writer.launch("reduce", Role::Reduce, grid.tile_count * pieces, helpers);
    }
}
