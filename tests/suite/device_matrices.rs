//! Shaped matrices on the device, and their views.

use gemmsmith::{DeviceMatrix, Engine, Matrix, Triangle};
use gemmsmith_tests::{engine, options};

fn matrix<const N: usize>(engine: &Engine, rows: &[[f32; N]]) -> DeviceMatrix<f32> {
    DeviceMatrix::upload(engine, Matrix::row_major(rows.as_flattened(), rows.len(), N).unwrap()).unwrap()
}

#[test]
fn heads_side_by_side_are_one_batch() {
    let engine = engine(options());
    let queries = matrix(&engine, &[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]);
    let heads = queries.view().split_columns(2).unwrap();
    let scores = DeviceMatrix::<f32>::zeros(&engine, 4, 2).unwrap();
    engine.product(heads, heads.transposed()).write_to(scores.view().split_rows(2).unwrap()).unwrap();
    assert_eq!(scores.to_vec(&engine).unwrap(), [5.0, 17.0, 17.0, 61.0, 25.0, 53.0, 53.0, 113.0]);
}

#[test]
fn a_triangle_of_a_block_is_updated_from_its_neighbour() {
    let engine = engine(options());
    let whole = matrix(&engine, &[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    let [panel, rest] = [0..1, 1..3].map(|columns| whole.view().block(1..3, columns).unwrap());
    let update = engine.product(panel, panel.transposed()).times(-1.0).plus(1.0, rest);
    update.triangle(Triangle::Lower).write_to(rest).unwrap();
    assert_eq!(whole.to_vec(&engine).unwrap(), [1.0, 2.0, 3.0, 4.0, -11.0, 6.0, 7.0, -20.0, -40.0]);
}

#[test]
fn a_residual_is_left_as_it_was() {
    let engine = engine(options());
    let x = matrix(&engine, &[[1.0, 2.0], [3.0, 4.0]]);
    let column = matrix(&engine, &[[100.0], [200.0]]);
    let result = DeviceMatrix::zeros(&engine, 2, 2).unwrap();
    engine.product(&x, &x).plus(1.0, &x).bias(&column).write_to(&result).unwrap();
    assert_eq!(result.to_vec(&engine).unwrap(), [108.0, 112.0, 218.0, 226.0]);
    assert_eq!(x.to_vec(&engine).unwrap(), [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn shapes_that_do_not_agree_are_named() {
    let engine = engine(options());
    let [wide, square] = [3, 2].map(|columns| DeviceMatrix::<f32>::zeros(&engine, 2, columns).unwrap());
    for (error, cause) in [
        (engine.product(&wide, &square).write_to(&wide).err(), "A is 2 × 3 and B is 2 × 2"),
        (engine.product(&square, &square).bias(&wide).write_to(&square).err(), "the bias is 2 × 3"),
        (engine.product(&square, &square).write_to(&square).err(), "C overlaps A"),
        (wide.view().block(0..3, 0..1).err(), "no block of rows 0..3"),
        (wide.view().split_columns(2).err(), "3 columns cannot be split into 2"),
        (wide.view().matrix(1).err(), "a batch of 1 has no matrix 1"),
    ] {
        let message = error.unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
