use gemmsmith_geometry::Epilogue;

use crate::{Derived, Form, Kernel, Reduction, Target};

/// All that the source of a program depends on. The generator is given nothing else, so equal keys give equal source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ProgramKey {
    /// The device.
    pub target: Target,
    /// The problem, without its sizes. What the program takes as an argument is reset.
    pub form: Form,
    /// Whether it takes as arguments the epilogue, the triangle, the conjugates, and where the matrices and factors are.
    pub is_general: bool,
    /// What is particular to the family. The parameters that shape only the launch are reset.
    pub kernel: Kernel,
    /// The rows and columns of C that a group has room for.
    pub tile: [usize; 2],
    /// The values of k in one step; `None` if that is an argument.
    pub depth: Option<usize>,
    /// Work-items in a group of the main kernel.
    pub group_size: usize,
    /// Work-items in a group of the kernels that copy, scale and reduce.
    pub helper_group: usize,
    /// How partial sums meet.
    pub reduction: Reduction,
    /// Whether indices take 64 bits.
    pub wide_indices: bool,
    /// Whether the kernels need Intel's large-GRF mode.
    pub has_large_registers: bool,
    /// The values of the [size fields](Self::size_fields), if they are compiled in.
    pub baked_sizes: Option<Box<[usize]>>,
}

impl ProgramKey {
    /// The key of these kernels, if their sizes are arguments.
    pub(crate) fn unbaked(derived: &Derived) -> Self {
        let grid = &derived.grid;
        // The cpu family takes its blocks as arguments. Its tile only shapes the slots of partial sums, if it has any.
        let is_cpu_family = matches!(derived.kernel, Kernel::Cpu(_));
        let key = Self {
            target: derived.target,
            form: derived.product.form(),
            is_general: derived.is_general,
            kernel: derived.kernel.without_launch_parameters(),
            tile: if is_cpu_family && grid.slices == 1 { [1, 1] } else { grid.tile },
            depth: (!is_cpu_family).then_some(grid.depth),
            group_size: grid.group_size,
            helper_group: derived.helper_group,
            reduction: derived.reduction,
            wide_indices: derived.wide_indices,
            has_large_registers: derived.has_large_registers(),
            baked_sizes: None,
        };
        key.without_arguments()
    }

    fn without_arguments(mut self) -> Self {
        if self.is_general {
            self.form.epilogue = Epilogue::default();
            self.form.triangle = None;
            self.form.is_mirrored = false;
            self.form.has_pointers = false;
            self.form.has_device_factors = false;
            self.form.takes_gate = self.form.general_takes_gate();
        }
        self.form.c_transposed &= !self.takes_orientation();
        for side in 0..2 {
            self.form.inputs[side].conjugated &= !self.is_general;
            self.form.inputs[side].along_k &= !self.takes_layout(side);
        }
        self
    }

    /// Whether it is an argument which way round C lies. The tiled family has it only one way, and so has a store through TMA.
    pub fn takes_orientation(&self) -> bool {
        let is_free = match &self.kernel {
            Kernel::Tensor(kernel) => kernel.staging.is_none(),
            Kernel::Skinny(_) => true,
            Kernel::Tiled(_) | Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Stream(_) | Kernel::Residues(_) => false,
        };
        self.is_general && is_free
    }

    /// Whether it is an argument that input 0 or 1 is contiguous along k. That is so where the main loop's speed does not
    /// rest on it.
    pub fn takes_layout(&self, side: usize) -> bool {
        let is_free = match &self.kernel {
            Kernel::Tensor(kernel) => kernel.is_packed(side),
            Kernel::Skinny(_) => side == 1,
            Kernel::Residues(_) => true,
            Kernel::Tiled(_) | Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Stream(_) => false,
        };
        self.is_general && is_free
    }

    /// Whether the kernels have an argument for the result. A general program is given C again if there is no D.
    pub fn takes_d(&self) -> bool {
        self.is_general || self.form.epilogue.separate_output
    }

    /// Whether they have one for the bias. A general program is given null if there is none.
    pub fn takes_bias(&self) -> bool {
        self.is_general || self.form.epilogue.bias.is_some()
    }

    /// Whether they have two for α and β on the device. A general program is given null if those are on the host.
    pub fn takes_device_factors(&self) -> bool {
        self.is_general || self.form.has_device_factors
    }
}

impl Derived {
    /// The key of the program that has these kernels.
    pub fn program_key(&self) -> ProgramKey {
        let values = || self.sizes().into_iter().map(|(_, value)| value).collect();
        ProgramKey { baked_sizes: self.baked_sizes.then(values), ..ProgramKey::unbaked(self) }
    }
}
