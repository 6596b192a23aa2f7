//! CLBlast's status codes, and the boundary that no panic crosses.

use gemmsmith::{Error, derived::NotDerivable, geometry, runtime};

pub const INVALID_VALUE: i32 = -30;
pub const INVALID_QUEUE: i32 = -36;
/// These three are A's; B's and C's follow each.
pub const INVALID_MATRIX: i32 = -1022;
const INVALID_LEADING_DIMENSION: i32 = -1016;
const INSUFFICIENT_MEMORY: i32 = -1011;
/// These three are x's; y's follow each.
pub const INVALID_INCREMENT: i32 = -1013;
const INVALID_VECTOR: i32 = -1019;
const INSUFFICIENT_VECTOR_MEMORY: i32 = -1008;
const ALLOCATION_FAILURE: i32 = -4;
const BUILD_FAILURE: i32 = -11;
const INVALID_DIMENSION: i32 = -1017;
const NO_DOUBLE_PRECISION: i32 = -2044;
const UNKNOWN_ERROR: i32 = -2040;
const UNEXPECTED_ERROR: i32 = -2039;

pub struct Status(pub i32);

impl Status {
    /// What it becomes where B and C are the vectors x and y.
    pub fn for_vectors(self) -> Self {
        let kinds = [(INVALID_MATRIX, INVALID_VECTOR), (INSUFFICIENT_MEMORY, INSUFFICIENT_VECTOR_MEMORY)];
        let mut pairs = kinds.into_iter().flat_map(|(of_a, of_x)| [(of_a + 1, of_x), (of_a + 2, of_x + 1)]);
        pairs.find(|&(of_matrix, _)| of_matrix == self.0).map_or(self, |(_, of_vector)| Self(of_vector))
    }
}

impl<E: Into<Error>> From<E> for Status {
    fn from(error: E) -> Self {
        let error = error.into();
        // A status cannot say which operand is at fault, so errors are printed, as CLBlast prints its own.
        tracing::error!(%error, "refused");
        Self(match error {
            Error::Geometry(geometry::Error::LeadingDimension { operand, .. }) => {
                INVALID_LEADING_DIMENSION + operand as i32
            }
            Error::Geometry(geometry::Error::BatchesOverlap(_)) | Error::Runtime(runtime::Error::Overlap { .. }) => {
                INVALID_MATRIX + 2
            }
            Error::Geometry(_) => INVALID_DIMENSION,
            Error::NotDerivable(NotDerivable::Unsupported(_)) => NO_DOUBLE_PRECISION,
            Error::Runtime(runtime::Error::BufferTooShort { operand, .. }) => INSUFFICIENT_MEMORY + operand as i32,
            Error::Runtime(runtime::Error::OpenCl { code, .. }) => code,
            Error::Runtime(runtime::Error::Build(_)) => BUILD_FAILURE,
            Error::Runtime(runtime::Error::TooLarge { .. } | runtime::Error::NoWorkspace { .. }) => ALLOCATION_FAILURE,
            Error::Runtime(runtime::Error::Argument(_)) => INVALID_VALUE,
            _ => UNKNOWN_ERROR,
        })
    }
}

/// Runs the body of an exported function.
pub fn guarded(body: impl FnOnce() -> Result<(), Status>) -> i32 {
    gemmsmith_boundary::guarded(body).unwrap_or(Err(Status(UNEXPECTED_ERROR))).map_or_else(|Status(code)| code, |()| 0)
}
