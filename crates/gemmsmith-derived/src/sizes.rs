//! The kernels' `Sizes` argument. One list gives the generator its fields, and the host their values.

use crate::{Derived, Kernel, ProgramKey, tensor, tiled};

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
    if key.form.epilogue.separate_output {
        add("d_leading", &|derived| derived.product.output_steps[0]);
        add("d_stride", &|derived| derived.product.output_steps[1]);
    }
    if key.form.triangle.is_some() {
        add("triangle_tiles", &|derived| derived.grid.tile_count / derived.product.batch.max(1));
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
        let scaling =
            |derived: &Derived| tensor::Scaling::new(side, &derived.product, &derived.grid, derived.compute_units);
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
    /// The names of the fields of the kernels' `Sizes` argument, in order.
    pub fn size_fields(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        list_fields(self, &mut |name, _| names.push(name));
        names
    }
}

impl Derived {
    /// The fields of the kernels' `Sizes` argument, in order, with their values.
    pub fn sizes(&self) -> Vec<(&'static str, usize)> {
        let mut sizes = Vec::new();
        list_fields(&ProgramKey::unbaked(self), &mut |name, value| sizes.push((name, value(self))));
        sizes
    }

    /// The bytes of that argument.
    pub fn size_bytes(&self) -> Vec<u8> {
        let values = self.sizes().into_iter().map(|(_, value)| value);
        if self.wide_indices {
            values.flat_map(|value| (value as u64).to_ne_bytes()).collect()
        } else {
            values.flat_map(|value| (value as u32).to_ne_bytes()).collect()
        }
    }
}
