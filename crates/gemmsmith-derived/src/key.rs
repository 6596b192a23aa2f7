use crate::{Derived, Form, Kernel, Reduction, Target};

/// All that the source of a program depends on. The generator is given nothing else, so equal keys give equal source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ProgramKey {
    /// The device.
    pub target: Target,
    /// The problem, without its sizes.
    pub form: Form,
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
        Self {
            target: derived.target,
            form: derived.product.form(),
            kernel: derived.kernel.without_launch_parameters(),
            tile: if is_cpu_family && grid.slices == 1 { [1, 1] } else { grid.tile },
            depth: (!is_cpu_family).then_some(grid.depth),
            group_size: grid.group_size,
            helper_group: derived.helper_group,
            reduction: derived.reduction,
            wide_indices: derived.wide_indices,
            has_large_registers: derived.has_large_registers(),
            baked_sizes: None,
        }
    }

    /// Whether each kernel may start before the work ahead of it has ended, and waits for that itself.
    pub fn has_dependent_launches(&self) -> bool {
        self.target.has_dependent_launches(self.kernel.family())
    }
}

impl Derived {
    /// The key of the program that has these kernels.
    pub fn program_key(&self) -> ProgramKey {
        let values = || self.sizes().into_iter().map(|(_, value)| value).collect();
        ProgramKey { baked_sizes: self.baked_sizes.then(values), ..ProgramKey::unbaked(self) }
    }
}
