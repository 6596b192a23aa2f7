//! GEMV and the rest of level 3.
//!
//! A mangled name refers back to its earlier parts by number. `$factor` and `$memory` are those of the factors' type
//! and of `cl_mem`, which depend on how many types precede them.

use gemmsmith::{Complex, Stored, Value, f16, geometry::routine::Routine};

use super::export;
use crate::{
    call::Handle,
    routine::{self, Options},
};

/// The C++ name of a routine, from its template's name and arguments, its options, and its parameters after A.
macro_rules! mangled {
    ($template:literal, $types:expr, $options:literal, [$($rest:expr),*]) => {
        concat!(
            "_ZN7clblast", $template, "I", $types, "EENS_10StatusCodeENS_6LayoutE", $options, "mmT_P7_cl_memmm",
            $($rest,)* "PP17_cl_command_queuePP9_cl_event"
        )
    };
}

/// Serves a call, given the routine, the type, the options that it has, and the rest in CLBlast's order.
macro_rules! serve {
    ($routine:ident, $type:ty, { $($option:ident),* }, $sizes:expr, [$alpha:expr, $beta:expr], $operands:expr, $queue:ident, $event:ident) => {{
        let options = Options { $($option,)* ..Options::default() };
        let problem = options.problem(Routine::$routine, <$type>::TYPE, $sizes, $operands)?;
        let factors = [$alpha.to_complex(), $beta.to_complex()];
        // SAFETY: CLBlast's callers pass pointers that are null or valid.
        unsafe { routine::serve(&problem, factors, $operands, $queue, $event) }
    }};
}

macro_rules! export_gemv {
    ($type:ty, $letter:literal, $types:literal, [$factor:literal, $memory:literal]) => {
        export! {
            $type,
            [concat!("CLBlast", $letter, "gemv"),
             mangled!("4Gemv", $types, "NS_9TransposeE", [$memory, "mm", $factor, $memory, "mm"])]
            (layout: i32, transpose: i32, m: usize, n: usize, alpha: $type, a: Handle, a_offset: usize, lda: usize,
             x: Handle, x_offset: usize, x_increment: usize, beta: $type, y: Handle, y_offset: usize, y_increment: usize,
             queue: *const Handle, event: *mut Handle) {
                let operands = [(a, a_offset, lda), (x, x_offset, x_increment), (y, y_offset, y_increment)];
                serve!(Gemv, $type, { layout, transpose }, [m, n], [alpha, beta], operands.map(Some), queue, event)
            }
        }
    };
}

macro_rules! export_symmetric {
    ($routine:ident, $name:expr, $template:literal, $type:ty, $types:literal, [$factor:literal, $memory:literal]) => {
        export! {
            $type,
            [$name, mangled!($template, $types, "NS_4SideENS_8TriangleE", [$memory, "mm", $factor, $memory, "mm"])]
            (layout: i32, side: i32, triangle: i32, m: usize, n: usize, alpha: $type, a: Handle, a_offset: usize, lda: usize,
             b: Handle, b_offset: usize, ldb: usize, beta: $type, c: Handle, c_offset: usize, ldc: usize,
             queue: *const Handle, event: *mut Handle) {
                let operands = [(a, a_offset, lda), (b, b_offset, ldb), (c, c_offset, ldc)];
                serve!($routine, $type, { layout, side, triangle }, [m, n], [alpha, beta], operands.map(Some), queue, event)
            }
        }
    };
}

macro_rules! export_rank_k {
    ($routine:ident, $name:expr, $template:literal, $type:ty, $factors:ty, $types:literal, [$factor:literal, $memory:literal]) => {
        export! {
            $type,
            [$name, mangled!($template, $types, "NS_8TriangleENS_9TransposeE", [$factor, $memory, "mm"])]
            (layout: i32, triangle: i32, transpose: i32, n: usize, k: usize, alpha: $factors, a: Handle, a_offset: usize,
             lda: usize, beta: $factors, c: Handle, c_offset: usize, ldc: usize, queue: *const Handle, event: *mut Handle) {
                let operands = [Some((a, a_offset, lda)), None, Some((c, c_offset, ldc))];
                serve!($routine, $type, { layout, triangle, transpose }, [n, k], [alpha, beta], operands, queue, event)
            }
        }
    };
}

macro_rules! export_rank_2k {
    ($routine:ident, $name:expr, $template:literal, $type:ty, $beta:ty, $types:expr, [$factor:literal, $memory:literal]) => {
        export! {
            $type,
            [$name, mangled!($template, $types, "NS_8TriangleENS_9TransposeE", [$memory, "mm", $factor, $memory, "mm"])]
            (layout: i32, triangle: i32, transpose: i32, n: usize, k: usize, alpha: $type, a: Handle, a_offset: usize,
             lda: usize, b: Handle, b_offset: usize, ldb: usize, beta: $beta, c: Handle, c_offset: usize, ldc: usize,
             queue: *const Handle, event: *mut Handle) {
                let operands = [(a, a_offset, lda), (b, b_offset, ldb), (c, c_offset, ldc)];
                serve!($routine, $type, { layout, triangle, transpose }, [n, k], [alpha, beta], operands.map(Some), queue, event)
            }
        }
    };
}

macro_rules! export_triangular {
    ($routine:ident, $name:expr, $template:literal, $type:ty, $types:literal, $memory:literal) => {
        export! {
            $type,
            [$name, mangled!($template, $types, "NS_4SideENS_8TriangleENS_9TransposeENS_8DiagonalE", [$memory, "mm"])]
            (layout: i32, side: i32, triangle: i32, transpose: i32, diagonal: i32, m: usize, n: usize, alpha: $type,
             a: Handle, a_offset: usize, lda: usize, b: Handle, b_offset: usize, ldb: usize,
             queue: *const Handle, event: *mut Handle) {
                let operands = [Some((a, a_offset, lda)), Some((b, b_offset, ldb)), None];
                #[allow(clippy::needless_update, reason = "only these routines have every option")]
                { serve!($routine, $type, { layout, side, triangle, transpose, diagonal }, [m, n], [alpha, 0f32], operands, queue, event) }
            }
        }
    };
}

/// What every type has. The numbers are for routines with one, two and four options after the layout.
macro_rules! export_type {
    ($type:ty, $letter:literal, $types:literal, $one:tt, $two:tt, $four:literal) => {
        export_gemv!($type, $letter, $types, $one);
        export_symmetric!(Symm, concat!("CLBlast", $letter, "symm"), "4Symm", $type, $types, $two);
        export_rank_k!(Syrk, concat!("CLBlast", $letter, "syrk"), "4Syrk", $type, $type, $types, $two);
        export_rank_2k!(Syr2k, concat!("CLBlast", $letter, "syr2k"), "5Syr2k", $type, $type, $types, $two);
        export_triangular!(Trmm, concat!("CLBlast", $letter, "trmm"), "4Trmm", $type, $types, $four);
    };
}

macro_rules! export_real {
    ($type:ty, $letter:literal, $types:literal) => {
        export_type!($type, $letter, $types, ["S4_", "S6_"], ["S5_", "S7_"], "S9_");
    };
}

macro_rules! export_complex {
    ($real:ty, $letter:literal, $real_types:literal, $types:literal) => {
        export_type!(Complex<$real>, $letter, $types, ["S6_", "S8_"], ["S7_", "S9_"], "SB_");
        export_triangular!(Trsm, concat!("CLBlast", $letter, "trsm"), "4Trsm", Complex<$real>, $types, "SB_");
        export_symmetric!(Hemm, concat!("CLBlast", $letter, "hemm"), "4Hemm", Complex<$real>, $types, ["S7_", "S9_"]);
        export_rank_k!(
            Herk,
            concat!("CLBlast", $letter, "herk"),
            "4Herk",
            Complex<$real>,
            $real,
            $real_types,
            ["S5_", "S7_"]
        );
        export_rank_2k!(
            Her2k,
            concat!("CLBlast", $letter, "her2k"),
            "5Her2k",
            Complex<$real>,
            $real,
            concat!($types, $real_types),
            ["T0_", "S9_"]
        );
    };
}

export_real!(f32, "S", "f");
export_real!(f64, "D", "d");
export_real!(f16, "H", "t");
export_complex!(f32, "C", "f", "St7complexIfE");
export_complex!(f64, "Z", "d", "St7complexIdE");
// CLBlast has no TRSM in half precision.
export_triangular!(Trsm, "CLBlastStrsm", "4Trsm", f32, "f", "S9_");
export_triangular!(Trsm, "CLBlastDtrsm", "4Trsm", f64, "d", "S9_");
