//! The way of results through local memory to TMA.

use gemmsmith_geometry::params::tensor::Tensor;

use super::LINE;
use crate::{NotDerivable, Product};

/// A warpgroup stages its results in strips of 64 rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Staging {
    /// The columns of C in a strip: a power of two.
    pub strip_columns: usize,
    /// The strips that it has room for.
    pub slots: usize,
    /// The length of a strip's lines, which lie along those of C.
    pub line_bytes: usize,
}

impl Staging {
    /// `None` if results go straight from registers to memory.
    pub(super) fn new(product: &Product, params: &Tensor) -> Result<Option<Self>, NotDerivable> {
        if params.staging_kibibytes == 0 {
            return Ok(None);
        }
        let element_bytes = product.output_element().bytes();
        let room = params.staging_kibibytes << 10;
        NotDerivable::conflict_if(element_bytes > 8, "c64 cannot be mapped: set OUT0")?;
        NotDerivable::conflict_if(!params.columns.is_multiple_of(16), "OUT needs a COL that is a multiple of 16")?;
        NotDerivable::conflict_if(element_bytes == 1 && !product.c_transposed, "bytes are staged only with SID1")?;
        let widest_divisor = 1 << (params.columns / product.element.components()).trailing_zeros();
        // One strip is filled while TMA reads another.
        let strip_columns = (LINE / element_bytes).min(room / 2 / 64 / element_bytes).min(widest_divisor);
        Ok(Some(Self {
            strip_columns,
            slots: room / (64 * strip_columns * element_bytes),
            line_bytes: if product.c_transposed { strip_columns * element_bytes } else { LINE },
        }))
    }
}
