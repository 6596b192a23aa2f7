use std::sync::OnceLock;

use crate::{
    compiler::Compiler,
    driver::{Driver, RawHandle},
    kernels::KernelCache,
    pool::Pool,
};

/// What a runtime shares with its executables, which may outlive it.
#[derive(Debug)]
pub(crate) struct Resources<D: Driver> {
    pub pool: Pool<D>,
    pub compiler: Compiler<D>,
    pub kernels: KernelCache,
    pub matrix_units_failure: Option<String>,
    /// Where the device counts the verdicts of products by residues, if it does.
    pub proof_outcomes: OnceLock<RawHandle>,
}

impl<D: Driver> Resources<D> {
    pub fn driver(&self) -> &D {
        &self.compiler.driver
    }
}
