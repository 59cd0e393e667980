//! Symmetric systems in which each lane solves for its own subset of the unknowns. Only the
//! build script compiles this.

// Indices are the clearest way to write linear algebra.
#![allow(clippy::needless_range_loop)]

use std::array::from_fn;

use crate::lanes::{F32, Mask};

pub type Column<const N: usize> = [F32; N];
/// By row, then column. Of a symmetric one only the lower triangle is used.
pub type Matrix<const N: usize> = [Column<N>; N];

/// `L D Lᵀ` of the chosen rows and columns. Nothing is permuted: an unknown that is not chosen has
/// a reciprocal pivot of 0, and so takes no part.
pub struct Factors<const N: usize> {
    /// `L D`, with the pivots on its diagonal.
    pub lower: Matrix<N>,
    pub inverse_pivots: Column<N>,
}

impl<const N: usize> Factors<N> {
    pub fn new(matrix: &Matrix<N>, chosen: [Mask; N]) -> Self {
        Self::with_pivots(matrix, chosen, |pivot, _| pivot)
    }

    /// For a matrix that may be singular within rounding. A pivot that rounding has decided is
    /// made positive, so that the solution still lies in the right direction, if too far.
    pub fn of_semidefinite(matrix: &Matrix<N>, chosen: [Mask; N]) -> Self {
        Self::with_pivots(matrix, chosen, |pivot, diagonal| {
            pivot.abs().max(diagonal * f32::EPSILON)
        })
    }

    /// `mend` gets each pivot, and the diagonal entry that it is left of.
    fn with_pivots(matrix: &Matrix<N>, chosen: [Mask; N], mend: fn(F32, F32) -> F32) -> Self {
        let mut lower = *matrix;
        let inverse_pivots = from_fn(|k| {
            lower[k][k] = mend(lower[k][k], matrix[k][k]);
            let inverse = lower[k][k].recip().only(chosen[k]);
            for column in k + 1..N {
                let ratio = lower[column][k] * inverse;
                for row in column..N {
                    lower[row][column] = lower[row][column].less_product(lower[row][k], ratio);
                }
            }
            inverse
        });
        Self {
            lower,
            inverse_pivots,
        }
    }

    /// `z = L⁻¹ v` and `D⁻¹ z`. Their dot product is `vᵀ M⁻¹ v`.
    pub fn whiten(&self, mut v: Column<N>) -> (Column<N>, Column<N>) {
        let weighted = from_fn(|k| {
            let weighted = v[k] * self.inverse_pivots[k];
            for row in k + 1..N {
                v[row] = v[row].less_product(self.lower[row][k], weighted);
            }
            weighted
        });
        (v, weighted)
    }

    /// Takes `z` from [`Self::whiten`]. A chosen unknown gets its solution times its pivot, and any
    /// other gets its row of `v - M · solution`.
    pub fn substitute(&self, mut z: Column<N>) -> Column<N> {
        for row in (1..N).rev() {
            let solution = z[row] * self.inverse_pivots[row];
            for k in (0..row).rev() {
                z[k] = z[k].less_product(self.lower[row][k], solution);
            }
        }
        z
    }
}

pub fn dot<const N: usize>(a: &Column<N>, b: &Column<N>) -> F32 {
    (1..N).fold(a[0] * b[0], |sum, s| a[s].mul_add(b[s], sum))
}
