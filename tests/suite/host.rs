//! Products of matrices in host memory.

use gemmsmith::{Matrix, MatrixMut};
use gemmsmith_tests::{engine, options};
use ndarray::{Array2, s};

#[test]
fn ndarray_views_are_taken_as_they_are() {
    let numbered = |rows, columns| Array2::from_shape_fn((rows, columns), |(i, j)| ((3 * i + j) % 7) as f32);
    let a = numbered(8, 16);
    let b = numbered(8, 8);
    let mut c = numbered(17, 9);
    let a = a.slice(s![..;-1, ..;2]);
    let b = b.t();
    let mut expected = c.clone();
    let product = 2.0 * a.dot(&b) - c.slice(s![1..;2, 1..]);
    expected.slice_mut(s![1..;2, 1..]).assign(&product);
    engine(options()).multiply(2.0, a, b, -1.0, c.slice_mut(s![1..;2, 1..])).unwrap();
    assert_eq!(c, expected);
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let values = [1.0f32; 6];
    let mut c = [7.0f32; 6];
    assert!(Matrix::row_major(&values, 2, 4).unwrap_err().to_string().contains("needs 8 elements"));
    assert!(Matrix::strided(&values, [3, 2], [usize::MAX, 1]).is_err());
    assert!(MatrixMut::strided(&mut c, [2, 2], [1, 1]).unwrap_err().to_string().contains("overwrite each other"));
    let a = Matrix::row_major(&values, 2, 3).unwrap();
    let refusal = engine(options()).multiply(1.0, a, a, 0.0, MatrixMut::row_major(&mut c, 2, 3).unwrap());
    assert_eq!(refusal.unwrap_err().to_string(), "A is 2 × 3 and B is 2 × 3, which cannot give a C of 2 × 3");
    assert_eq!(c, [7.0; 6]);
}
