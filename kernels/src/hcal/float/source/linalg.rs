//! Symmetric systems in which each lane solves for its own subset of the unknowns.

use std::array::from_fn;

use super::layout::SAMPLES;
use crate::lanes::{F32, Mask};

pub type Column = [F32; SAMPLES];
/// By row, then column. Of a symmetric one only the lower triangle is used.
pub type Matrix = [Column; SAMPLES];

/// `L D Lᵀ` of the chosen rows and columns. Nothing is permuted: an unknown that is not chosen has
/// a reciprocal pivot of 0, and so takes no part.
pub struct Factors {
    /// `L D`, with the pivots on its diagonal.
    pub lower: Matrix,
    pub inverse_pivots: Column,
}

impl Factors {
    pub fn new(matrix: &Matrix, chosen: [Mask; SAMPLES]) -> Self {
        Self::with_pivots(matrix, chosen, |pivot, _| pivot)
    }

    /// For a matrix that may be singular within rounding. A pivot that rounding has decided is
    /// made positive, so that the solution still lies in the right direction, if too far.
    pub fn of_semidefinite(matrix: &Matrix, chosen: [Mask; SAMPLES]) -> Self {
        Self::with_pivots(matrix, chosen, |pivot, diagonal| {
            pivot.abs().max(diagonal * f32::EPSILON)
        })
    }

    /// `mend` gets each pivot, and the diagonal entry that it is left of.
    fn with_pivots(matrix: &Matrix, chosen: [Mask; SAMPLES], mend: fn(F32, F32) -> F32) -> Self {
        let mut lower = *matrix;
        let inverse_pivots = from_fn(|k| {
            lower[k][k] = mend(lower[k][k], matrix[k][k]);
            let inverse = lower[k][k].recip().only(chosen[k]);
            for column in k + 1..SAMPLES {
                let ratio = lower[column][k] * inverse;
                for row in column..SAMPLES {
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
    pub fn whiten(&self, mut v: Column) -> (Column, Column) {
        let weighted = from_fn(|k| {
            let weighted = v[k] * self.inverse_pivots[k];
            for row in k + 1..SAMPLES {
                v[row] = v[row].less_product(self.lower[row][k], weighted);
            }
            weighted
        });
        (v, weighted)
    }

    /// Takes `z` from [`Self::whiten`]. A chosen unknown gets its solution times its pivot, and any
    /// other gets its row of `v - M · solution`.
    pub fn substitute(&self, mut z: Column) -> Column {
        for row in (1..SAMPLES).rev() {
            let solution = z[row] * self.inverse_pivots[row];
            for k in (0..row).rev() {
                z[k] = z[k].less_product(self.lower[row][k], solution);
            }
        }
        z
    }
}

pub fn dot(a: &Column, b: &Column) -> F32 {
    (1..SAMPLES).fold(a[0] * b[0], |sum, s| a[s].mul_add(b[s], sum))
}
