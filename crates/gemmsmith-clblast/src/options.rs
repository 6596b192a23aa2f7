//! CLBlast's enums, which are numbered as those of CBLAS.

use gemmsmith::{
    Layout, Triangle,
    geometry::{Diagonal, Side, routine::Transpose},
};

use crate::status::{INVALID_VALUE, Status};

/// The values of one enum, which are consecutive.
pub struct Codes<T: 'static> {
    pub first: i32,
    values: &'static [T],
}

pub const LAYOUTS: Codes<Layout> = Codes { first: 101, values: &[Layout::RowMajor, Layout::ColumnMajor] };
pub const TRANSPOSES: Codes<Transpose> =
    Codes { first: 111, values: &[Transpose::No, Transpose::Yes, Transpose::Conjugate] };
pub const TRIANGLES: Codes<Triangle> = Codes { first: 121, values: &[Triangle::Upper, Triangle::Lower] };
pub const DIAGONALS: Codes<Diagonal> = Codes { first: 131, values: &[Diagonal::NonUnit, Diagonal::Unit] };
pub const SIDES: Codes<Side> = Codes { first: 141, values: &[Side::Left, Side::Right] };

impl<T: Copy> Codes<T> {
    pub fn decode(&self, code: i32) -> Result<T, Status> {
        let mut known = (self.first..).zip(self.values);
        known.find_map(|(known, &value)| (known == code).then_some(value)).ok_or(Status(INVALID_VALUE))
    }
}
