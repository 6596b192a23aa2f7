use rayon::prelude::*;

/// The host reference: `result[i][j] = Σ map(left[i][p]) · map(right[j][p])`, in f64, for rows of length `k`.
pub fn product(left: &[f64], right: &[f64], k: usize, map: fn(f64) -> f64) -> Vec<f64> {
    const DEPTH: usize = 4096;
    let [m, n] = [left, right].map(|rows| rows.len().checked_div(k).unwrap_or(0));
    if m * n == 0 {
        return Vec::new();
    }
    let partial = |start: usize| {
        let depth = DEPTH.min(k - start);
        let [left, right] = [left, right].map(|rows| {
            rows.chunks_exact(k).flat_map(|row| &row[start..start + depth]).map(|&value| map(value)).collect::<Vec<_>>()
        });
        let mut sums = vec![0.0; m * n];
        let [lines, columns] = [depth, n].map(usize::cast_signed);
        // SAFETY: `left` is m rows and `right` n rows of `depth` values, and `sums` is m rows of n, as the strides say.
        unsafe {
            matrixmultiply::dgemm(
                m,
                depth,
                n,
                1.0,
                left.as_ptr(),
                lines,
                1,
                right.as_ptr(),
                1,
                lines,
                0.0,
                sums.as_mut_ptr(),
                columns,
                1,
            )
        };
        sums
    };
    let partials: Vec<_> = (0..k).into_par_iter().step_by(DEPTH).map(partial).collect();
    (0..m * n).map(|index| partials.iter().map(|sums| sums[index]).sum()).collect()
}

/// ‖found − expected‖ / ‖expected‖.
pub fn relative_error(found: impl IntoIterator<Item = f64>, expected: &[f64]) -> f64 {
    let squares =
        found.into_iter().zip(expected).map(|(found, expected)| [(found - expected).powi(2), expected.powi(2)]);
    let [error, size] = squares.fold([0.0; 2], |sums, squares| [sums[0] + squares[0], sums[1] + squares[1]]);
    if error == 0.0 { 0.0 } else { (error / size).sqrt() }
}
