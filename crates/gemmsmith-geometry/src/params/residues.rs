//! Parameters of the residues family.

use super::key::{FLAG, SLICES, keyed};

keyed! {
    /// f64, c64 and c32 from exact i8 products of their residues, on data for which the device has proved that accurate.
    Residues {
        /// Whether it is enough that each row and column of the result is accurate, as `Accuracy::Fast` allows.
        is_fast: bool = "FST" in FLAG;
        /// The least number of slices into which k is cut. A long k, or a short workspace, takes more.
        slices: usize = "ICE" in SLICES, any true;
    }
}
