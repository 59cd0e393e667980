//! Small dense algebra, with the order of every sum fixed.

use super::{Matrix, Vector, sum};

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum(a.iter().zip(b).map(|(a, b)| a * b))
}

/// Fills `rows` of the lower Cholesky factor, with no pivoting and no guard. Earlier rows must be there.
#[inline]
pub fn cholesky(
    lower: &mut Matrix,
    rows: std::ops::Range<usize>,
    entry: impl Fn(usize, usize) -> f32,
) {
    for i in rows {
        for j in 0..i {
            lower[i][j] = (entry(i, j) - dot(&lower[i][..j], &lower[j][..j])) / lower[j][j];
        }
        lower[i][i] = (entry(i, i) - dot(&lower[i][..i], &lower[i][..i])).sqrt();
    }
}

/// Solves `lower · u = v`, subtracting one product at a time.
#[inline]
pub fn whiten(lower: &Matrix, v: &Vector) -> Vector {
    let mut u = *v;
    for (i, row) in lower.iter().enumerate() {
        u[i] = (0..i).fold(v[i], |rest, k| rest - u[k] * row[k]) / row[i];
    }
    u
}
