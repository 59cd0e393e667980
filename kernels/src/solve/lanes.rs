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
    /// Of the matrix itself.
    pub diagonal: Column<N>,
}

impl<const N: usize> Factors<N> {
    pub fn new(matrix: &Matrix<N>, chosen: [Mask; N]) -> Self {
        Self::with_whitened(|column| matrix.map(|row| row[column]), chosen, []).0
    }

    /// Also does [`Self::whiten`] for each of `sides`. It asks for the matrix a column at a time, so
    /// that making one fills the wait for the last one's division. Rows above the diagonal are not read.
    pub fn with_whitened<const M: usize>(
        column: impl FnMut(usize) -> Column<N>,
        chosen: [Mask; N],
        sides: [Column<N>; M],
    ) -> (Self, [(Column<N>, Column<N>); M]) {
        Self::with_pivots(column, chosen, sides, |pivot, _| pivot)
    }

    /// For a matrix that may be singular within rounding. A pivot that rounding has decided is
    /// made positive, so that the solution still lies in the right direction, if too far.
    pub fn of_semidefinite(matrix: &Matrix<N>, chosen: [Mask; N]) -> Self {
        let mend = |pivot: F32, diagonal: F32| pivot.abs().max(diagonal * f32::EPSILON);
        Self::with_pivots(|column| matrix.map(|row| row[column]), chosen, [], mend).0
    }

    /// Each column is finished while it is in registers. `mend` gets each pivot, and the diagonal entry that it is left of.
    fn with_pivots<const M: usize>(
        mut column_of: impl FnMut(usize) -> Column<N>,
        chosen: [Mask; N],
        sides: [Column<N>; M],
        mend: fn(F32, F32) -> F32,
    ) -> (Self, [(Column<N>, Column<N>); M]) {
        let blank = [F32::zero(); N];
        let (mut lower, mut inverse_pivots, mut diagonal) = ([blank; N], blank, blank);
        let mut sides = sides.map(|side| (side, blank));
        for c in 0..N {
            let mut column = column_of(c);
            diagonal[c] = column[c];
            for k in 0..c {
                let ratio = lower[c][k] * inverse_pivots[k];
                for row in c..N {
                    column[row] = column[row].less_product(lower[row][k], ratio);
                }
                for (side, weighted) in &mut sides {
                    side[c] = side[c].less_product(lower[c][k], weighted[k]);
                }
            }
            column[c] = mend(column[c], diagonal[c]);
            inverse_pivots[c] = column[c].recip().only(chosen[c]);
            (c..N).for_each(|row| lower[row][c] = column[row]);
            for (side, weighted) in &mut sides {
                weighted[c] = side[c] * inverse_pivots[c];
            }
        }
        let factors = Self {
            lower,
            inverse_pivots,
            diagonal,
        };
        (factors, sides)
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
