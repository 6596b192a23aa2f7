//! The kernels' `Sizes` argument. One list gives the generator its fields, and the host their values.

use gemmsmith_geometry::{Activation, Bias, Epilogue, Triangle};
use smallvec::SmallVec;

use crate::{Derived, Form, Kernel, ProgramKey, tensor, tiled};

/// The bytes of a `Sizes`, which need no allocation unless indices take 64 bits.
pub type SizeBytes = SmallVec<[u8; 192]>;

/// One field of the kernels' `Sizes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SizeField {
    /// Its name.
    pub name: &'static str,
    /// Its value, if that is compiled in. The kernels then ignore what they are given.
    pub constant: Option<usize>,
}

/// A field that tells of the problem's form.
struct FormField {
    name: &'static str,
    is_argument: fn(&ProgramKey) -> bool,
    value: fn(&Form) -> usize,
}

/// These come last. `job.cl` names the same codes.
const FORM_FIELDS: [FormField; 12] = {
    const fn of_general(name: &'static str, value: fn(&Form) -> usize) -> FormField {
        FormField { name, is_argument: |key| key.is_general, value }
    }
    [
        FormField {
            name: "a_along_k",
            is_argument: |key| key.takes_layout(0),
            value: |form| form.inputs[0].along_k.into(),
        },
        FormField {
            name: "b_along_k",
            is_argument: |key| key.takes_layout(1),
            value: |form| form.inputs[1].along_k.into(),
        },
        FormField {
            name: "c_transposed",
            is_argument: ProgramKey::takes_orientation,
            value: |form| form.c_transposed.into(),
        },
        of_general("a_conjugated", |form| form.inputs[0].conjugated.into()),
        of_general("b_conjugated", |form| form.inputs[1].conjugated.into()),
        of_general("triangle", |form| code_of(form.triangle, &[Triangle::Lower, Triangle::Upper])),
        of_general("is_mirrored", |form| form.is_mirrored.into()),
        of_general("has_pointers", |form| form.has_pointers.into()),
        of_general("has_device_factors", |form| form.has_device_factors.into()),
        of_general("has_epilogue", |form| (form.epilogue != Epilogue::default()).into()),
        of_general("bias", |form| code_of(form.epilogue.bias, &[Bias::Rows, Bias::Columns])),
        of_general("activation", |form| code_of(form.epilogue.activation, Activation::KNOWN)),
    ]
};

/// The place of a choice among `all`, from 1; and 0 for none.
fn code_of<T: PartialEq>(choice: Option<T>, all: &[T]) -> usize {
    all.iter().position(|other| choice.as_ref() == Some(other)).map_or(0, |index| index + 1)
}

/// Takes the name of a field, and the way to its value for any shape.
type AddField<'a> = &'a mut dyn FnMut(&'static str, &dyn Fn(&Derived) -> usize);

fn list_fields(key: &ProgramKey, add: AddField<'_>) {
    list_common_fields(key, add);
    match &key.kernel {
        Kernel::Tiled(kernel) => list_tiled_fields(kernel, add),
        Kernel::Tensor(kernel) => list_tensor_fields(kernel, add),
        Kernel::Cpu(_) => {
            add("a_block", &|derived| derived.grid.block[0]);
            add("b_block", &|derived| derived.grid.block[1]);
            add("depth", &|derived| derived.grid.depth);
        }
        Kernel::Residues(_) => {
            add("a_matrices", &|derived| derived.product.inputs[0].matrices);
            add("b_matrices", &|derived| derived.product.inputs[1].matrices);
            add("a_norms", &|derived| derived.workspace.scales[0]);
            add("b_norms", &|derived| derived.workspace.scales[1]);
            add("verdict", &|derived| derived.workspace.verdict);
        }
        Kernel::Skinny(_) | Kernel::Matrix(_) | Kernel::Stream(_) => {}
    }
}

fn list_common_fields(key: &ProgramKey, add: AddField<'_>) {
    // Kernels count weights in blocks, where the host counts values.
    let [a, b] = key.form.inputs.map(|input| input.element);
    add("a_rows", &|derived| derived.product.inputs[0].rows);
    add("b_rows", &|derived| derived.product.inputs[1].rows);
    add("k", &|derived| derived.product.k);
    add("a_leading", &|derived| a.blocks_in(derived.product.inputs[0].leading));
    add("b_leading", &|derived| b.blocks_in(derived.product.inputs[1].leading));
    add("c_leading", &|derived| derived.product.ldc);
    add("a_stride", &|derived| a.blocks_in(derived.product.inputs[0].stride));
    add("b_stride", &|derived| b.blocks_in(derived.product.inputs[1].stride));
    add("c_stride", &|derived| derived.product.stride_c);
    add("a_tiles", &|derived| derived.grid.tiles[0]);
    add("b_tiles", &|derived| derived.grid.tiles[1]);
    add("tile_count", &|derived| derived.grid.tile_count);
    add("band", &|derived| derived.grid.band);
    add("steps", &|derived| derived.grid.steps);
    add("slices", &|derived| derived.grid.slices);
    add("partials", &|derived| derived.workspace.partials);
    add("matrix_tiles", &|derived| derived.grid.tile_count / derived.product.batch.max(1));
    if key.takes_d() {
        add("d_leading", &|derived| derived.product.output_steps[0]);
        add("d_stride", &|derived| derived.product.output_steps[1]);
    }
}

/// Where the copies of the operands lie, for the families that make any.
fn list_copy_fields(add: AddField<'_>) {
    add("a_copy", &|derived| derived.workspace.inputs[0]);
    add("b_copy", &|derived| derived.workspace.inputs[1]);
    add("a_matrices", &|derived| derived.product.inputs[0].matrices);
    add("b_matrices", &|derived| derived.product.inputs[1].matrices);
}

fn list_tiled_fields(kernel: &tiled::Kernel, add: AddField<'_>) {
    if kernel.is_copied(0) || kernel.is_copied(1) {
        list_copy_fields(add);
    }
    for side in (0..2).filter(|&side| kernel.is_copied(side)) {
        let copy = |derived: &Derived| kernel.copy_layout(side, &derived.product);
        add(["a_copy_elements", "b_copy_elements"][side], &|derived| copy(derived).elements);
        add(["a_copy_leading", "b_copy_leading"][side], &|derived| copy(derived).leading);
    }
}

fn list_tensor_fields(kernel: &tensor::Kernel, add: AddField<'_>) {
    for side in (0..2).filter(|&side| kernel.is_scaled(side)) {
        let scaling = |derived: &Derived| {
            tensor::Scaling::new(side, kernel.format, &derived.product, &derived.grid, derived.compute_units)
        };
        add(["a_scales", "b_scales"][side], &|derived| derived.workspace.scales[side]);
        add(["a_bundles", "b_bundles"][side], &|derived| scaling(derived).bundles);
        add(["a_spans", "b_spans"][side], &|derived| scaling(derived).spans);
    }
    if kernel.is_packed(0) || kernel.is_packed(1) {
        list_copy_fields(add);
    }
    add("uncut_units", &|derived| kernel.schedule(&derived.grid).uncut_units);
    add("slice_steps", &|derived| derived.grid.steps / derived.grid.slices);
    add("longer_slices", &|derived| derived.grid.steps % derived.grid.slices);
    add("maps", &|derived| derived.workspace.maps);
}

impl ProgramKey {
    /// The fields of the kernels' `Sizes` argument, in order.
    pub fn size_fields(&self) -> Vec<SizeField> {
        let mut fields = Vec::new();
        list_fields(self, &mut |name, _| {
            let constant = self.baked_sizes.as_ref().map(|values| values[fields.len()]);
            fields.push(SizeField { name, constant });
        });
        for FormField { name, is_argument, value } in FORM_FIELDS {
            fields.push(SizeField { name, constant: (!is_argument(self)).then(|| value(&self.form)) });
        }
        fields
    }
}

impl Derived {
    /// The fields of the kernels' `Sizes` argument, in order, with their values.
    pub fn sizes(&self) -> Vec<(&'static str, usize)> {
        let mut sizes = Vec::new();
        self.visit_sizes(|name, value| sizes.push((name, value)));
        sizes
    }

    /// The bytes of that argument.
    pub fn size_bytes(&self) -> SizeBytes {
        let mut bytes = SizeBytes::new();
        self.visit_sizes(|_, value| {
            if self.wide_indices {
                bytes.extend_from_slice(&(value as u64).to_ne_bytes());
            } else {
                bytes.extend_from_slice(&(value as u32).to_ne_bytes());
            }
        });
        bytes
    }

    fn visit_sizes(&self, mut visit: impl FnMut(&'static str, usize)) {
        list_fields(&ProgramKey::unbaked(self), &mut |name, value| visit(name, value(self)));
        let form = self.product.form();
        for field in FORM_FIELDS {
            visit(field.name, (field.value)(&form));
        }
    }
}
