use gemmsmith_geometry::{Family, params::tiled::Order};

use crate::{cpu, matrix, residues, skinny, stream, tensor, tiled};

/// The values that are particular to a family. None of them depends on the sizes of the problem, and their parameters
/// always have one slice: the [`Grid`](crate::Grid) has the true number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// The tiled family's.
    Tiled(tiled::Kernel),
    /// The skinny family's.
    Skinny(skinny::Kernel),
    /// The cpu family's.
    Cpu(cpu::Kernel),
    /// The tensor family's.
    Tensor(tensor::Kernel),
    /// The matrix family's.
    Matrix(matrix::Kernel),
    /// The stream family's.
    Stream(stream::Kernel),
    /// The residues family's.
    Residues(residues::Kernel),
}

impl Kernel {
    /// The family.
    pub fn family(&self) -> Family {
        match self {
            Self::Tiled(_) => Family::Tiled,
            Self::Skinny(_) => Family::Skinny,
            Self::Cpu(_) => Family::Cpu,
            Self::Tensor(_) => Family::Tensor,
            Self::Matrix(_) => Family::Matrix,
            Self::Stream(_) => Family::Stream,
            Self::Residues(_) => Family::Residues,
        }
    }

    /// Resets the parameters that reach a program only through its arguments, or through another field of its key.
    /// Kernels that differ in nothing else then have one key.
    pub(crate) fn without_launch_parameters(mut self) -> Self {
        match &mut self {
            Self::Tiled(tiled::Kernel { params, can_add_to_c, .. }) => {
                *can_add_to_c = false;
                params.c.order = Order::ByColumn;
                params.c.active_groups = 0;
                params.c.fused_reduction = false;
                params.c.wide_indices = false;
            }
            Self::Skinny(skinny::Kernel { params, .. }) => {
                params.wide_is_b = false;
            }
            Self::Cpu(cpu::Kernel { params, .. }) => {
                params.wide_is_b = false;
                params.block_rows = 0;
                params.block_columns = 0;
                params.depth = 0;
            }
            Self::Tensor(tensor::Kernel { params, .. }) => {
                params.wide_is_b = false;
                params.band = 1;
            }
            Self::Matrix(matrix::Kernel { params, .. }) => {
                params.wide_is_b = false;
                params.band = 1;
            }
            Self::Stream(stream::Kernel { params, .. }) => {
                params.wide_is_b = false;
            }
            Self::Residues(_) => {}
        }
        self
    }
}
