//! Factors a matrix on the device as `L·Lᵀ`, by blocks: `cargo run --release --example cholesky -- 4096`.
//!
//! As in MAGMA, only the small blocks on the diagonal visit the host.

use std::{error::Error, ops::Range, time::Instant};

use gemmsmith::{Buffer, DeviceView, Engine};
use gemmsmith_blas::{Diagonal, Side, Triangle, syrk, trsm};

const BLOCK: usize = 128;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Turns the lower triangle of a row-major n × n matrix into L.
fn cholesky(engine: &Engine, matrix: &Buffer<f32>, n: usize) -> Result<()> {
    let whole = DeviceView::row_major(matrix, n, n);
    for start in (0..n).step_by(BLOCK) {
        let here = start..n.min(start + BLOCK);
        let rest = n.min(start + BLOCK)..n;
        factor_on_host(engine, matrix, n, here.clone())?;
        let diagonal = whole.block(here.clone(), here.clone())?;
        let panel = whole.block(rest.clone(), here)?;
        trsm(Side::Right, Triangle::Upper, Diagonal::NonUnit, 1.0, diagonal.transposed(), panel)
            .submit(engine, engine.queue())?;
        syrk(Triangle::Lower, -1.0, panel, 1.0, whole.block(rest.clone(), rest)?).submit(engine, engine.queue())?;
    }
    Ok(engine.queue().finish()?)
}

/// Factors the block with these rows and columns.
fn factor_on_host(engine: &Engine, matrix: &Buffer<f32>, n: usize, block: Range<usize>) -> Result<()> {
    let corner = block.start * (n + 1);
    let size = block.len();
    let mut rows = vec![0.0; (size - 1) * n + size];
    matrix.read(engine.queue(), corner, &mut rows)?;
    for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
        let known: f32 = (0..column).map(|p| rows[row * n + p] * rows[column * n + p]).sum();
        let rest = rows[row * n + column] - known;
        if row == column && rest <= 0.0 {
            return Err("the matrix is not positive definite".into());
        }
        rows[row * n + column] = if row == column { rest.sqrt() } else { rest / rows[column * n + column] };
    }
    Ok(matrix.write(engine.queue(), corner, &rows)?)
}

/// Factors the matrix with the elements ρ^|i − j|, whose L is known. Returns the largest error.
fn run(n: usize) -> Result<f64> {
    const RHO: f64 = 0.99;
    let power = |row: usize, column: usize| RHO.powf(row.abs_diff(column) as f64);
    let known = |row, column| power(row, column) * if column == 0 { 1.0 } else { (1.0 - RHO * RHO).sqrt() };
    let engine = Engine::open_default()?;
    let values = Vec::from_iter((0..n * n).map(|at| power(at / n, at % n) as f32));
    let matrix = Buffer::from_slice(engine.context(), &values)?;
    for round in ["with compiling", "again"] {
        matrix.write(engine.queue(), 0, &values)?;
        let started = Instant::now();
        cholesky(&engine, &matrix, n)?;
        println!("{n} × {n} on {}, {round}: {:.2?}", engine.profile().name, started.elapsed());
    }
    let factor = matrix.to_vec(engine.queue())?;
    let errors =
        (0..n * n).filter(|at| at / n >= at % n).map(|at| (f64::from(factor[at]) - known(at / n, at % n)).abs());
    Ok(errors.max_by(f64::total_cmp).unwrap_or(0.0))
}

fn main() -> Result<()> {
    let n = std::env::args().nth(1).map_or(Ok(2048), |size| size.parse())?;
    println!("the largest error in L is {:.1e}", run(n)?);
    Ok(())
}

#[test]
fn it_finds_the_known_factor() {
    assert!(run(300).unwrap() < 1e-4);
}
