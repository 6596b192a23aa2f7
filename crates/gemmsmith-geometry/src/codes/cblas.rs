//! The enums of `cblas.h`, whose numbers CLBlast shares.

use super::Codes;
use crate::{Diagonal, Layout, Side, Triangle, routine::Transpose};

/// `CBLAS_ORDER`.
pub const LAYOUTS: Codes<Layout> = Codes(&[(101, Layout::RowMajor), (102, Layout::ColumnMajor)]);
/// `CBLAS_TRANSPOSE`.
pub const TRANSPOSES: Codes<Transpose> =
    Codes(&[(111, Transpose::No), (112, Transpose::Yes), (113, Transpose::Conjugate)]);
/// `CBLAS_UPLO`.
pub const TRIANGLES: Codes<Triangle> = Codes(&[(121, Triangle::Upper), (122, Triangle::Lower)]);
/// `CBLAS_DIAG`.
pub const DIAGONALS: Codes<Diagonal> = Codes(&[(131, Diagonal::NonUnit), (132, Diagonal::Unit)]);
/// `CBLAS_SIDE`.
pub const SIDES: Codes<Side> = Codes(&[(141, Side::Left), (142, Side::Right)]);
