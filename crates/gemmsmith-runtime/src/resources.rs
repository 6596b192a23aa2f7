use crate::{compiler::Compiler, driver::Driver, kernels::KernelCache, pool::Pool};

/// What a runtime shares with its executables, which may outlive it.
#[derive(Debug)]
pub(crate) struct Resources<D: Driver> {
    pub pool: Pool<D>,
    pub compiler: Compiler<D>,
    pub kernels: KernelCache,
    pub matrix_units_failure: Option<String>,
}

impl<D: Driver> Resources<D> {
    pub fn driver(&self) -> &D {
        &self.compiler.driver
    }
}
