//! A symmetric matrix as L D Lᵀ, with L unit lower triangular and D diagonal.

use pulsegate_hdl::{Builder, Format, Scaled, Value};

use super::{Matrix, Precision, Vector};

/// A pivot needs this many bits above the last of a wide number, or else of a narrow one.
const PIVOT_BITS: i32 = 10;
const NARROW_PIVOT_BITS: i32 = 7;

pub struct Ldl<'g, 'p, const N: usize> {
    graph: &'g Builder,
    precision: &'p Precision,
    lower: Matrix<'g, N>,
    inverse_pivots: Vec<Scaled<'g>>,
    /// As a power of two.
    smallest_pivot: i32,
    /// Conditions under which the factors have too few bits. An overflow raises the graph's flag.
    pub doubts: Vec<Value<'g>>,
}

impl<'g, 'p, const N: usize> Ldl<'g, 'p, N> {
    /// The matrix is positive definite, and its diagonal is below 1. Nothing is permuted.
    pub fn new(graph: &'g Builder, precision: &'p Precision, matrix: &Matrix<'g, N>) -> Self {
        let (zero, entry) = (graph.integer(0), precision.wide(0));
        let narrow_pivot = NARROW_PIVOT_BITS - precision.narrow(0).fraction;
        let smallest_pivot = match precision.carried.is_empty() {
            false => narrow_pivot.min(PIVOT_BITS - entry.fraction),
            true => narrow_pivot,
        };
        let mut ldl = Self {
            graph,
            precision,
            lower: [[zero; N]; N],
            inverse_pivots: Vec::new(),
            smallest_pivot,
            doubts: Vec::new(),
        };

        // `scaled` is L D. L is narrow, so each elimination leaves a `remainder`.
        let [mut scaled, mut remainder] = [[[zero; N]; N]; 2];
        let small = Format::signed(
            precision.wide_bits - precision.narrow_bits + 5,
            entry.fraction,
        );
        let operand = Format::spanning(precision.wide_bits.min(precision.narrow_bits + 3), 3);
        let mut column = |j: usize| {
            for i in j..N {
                let known = (0..j).flat_map(|k| match i == j {
                    true => [
                        (scaled[i][k] + remainder[i][k]).expect(entry) * ldl.lower[j][k],
                        zero,
                    ],
                    false => [
                        scaled[i][k] * ldl.lower[j][k],
                        remainder[j][k] * ldl.lower[i][k],
                    ],
                });
                scaled[i][j] = graph.sum_into(entry, known.map(|term| -term).chain([matrix[i][j]]));
            }
            let pivot = scaled[j][j].named(format!("pivot{j}"));
            let is_small = pivot.lt(graph.integer(1).times_power_of_two(smallest_pivot));
            ldl.doubts.push(is_small.named(format!("small_pivot{j}")));
            // A pivot that is negative, or needs a longer shift, has been flagged.
            let size = pivot.wrap(Format::unsigned(entry.fraction as u32, entry.fraction));
            let size = size.normalise_from(smallest_pivot, precision.mantissa_fraction() + 3);
            if !precision.carried.is_empty() && j > 0 {
                // A column without remainders leaves an error in proportion to its entry.
                let plain = (0..j).filter(|k| !precision.carried.contains(k));
                let plain = plain.map(|k| scaled[j][k].floor(narrow_pivot - smallest_pivot));
                let is_coarse = size
                    .exponent
                    .le(graph.common_exponent(plain) + i64::from(narrow_pivot));
                ldl.doubts.push(is_coarse.named(format!("coarse_pivot{j}")));
            }
            ldl.inverse_pivots
                .push(size.reciprocal(precision.mantissa_fraction()));
            for i in j + 1..N {
                let factor = ldl.over_pivot(j, scaled[i][j], operand, precision.narrow(3));
                ldl.lower[i][j] = factor.named(format!("factor{i}_{j}"));
                if precision.carried.contains(&j) {
                    // It fits unless the factor did not.
                    let explained = (pivot * factor).floor(entry.fraction);
                    remainder[i][j] = (scaled[i][j] - explained).wrap(small);
                }
            }
        };
        for j in 0..N {
            graph.block(
                &format!("column{j}"),
                "A pivot, and the factors below it",
                || column(j),
            );
        }
        ldl
    }

    /// z = L⁻¹ v and D⁻¹ z. Their dot product is vᵀ M⁻¹ v.
    pub fn whiten(&self, vector: &Vector<'g, N>) -> [Vector<'g, N>; 2] {
        let (mut forward, multiplier) = (*vector, self.precision.multiplier());
        let divided = std::array::from_fn(|j| {
            let known = (0..j).map(|k| -(forward[k] * self.lower[j][k]));
            forward[j] = self
                .graph
                .sum_into(self.precision.amplitude(), known.chain([vector[j]]));
            self.over_pivot(j, forward[j], multiplier, multiplier)
        });
        [forward, divided]
    }

    /// D⁻¹ z.
    pub fn divide(&self, whitened: &Vector<'g, N>) -> Vector<'g, N> {
        let multiplier = self.precision.multiplier();
        std::array::from_fn(|j| self.over_pivot(j, whitened[j], multiplier, multiplier))
    }

    /// Takes D⁻¹ z from [`Self::whiten`], and gives M⁻¹ v.
    pub fn substitute(&self, divided: &Vector<'g, N>) -> Vector<'g, N> {
        let mut solution = *divided;
        for i in (0..N).rev() {
            let known = (i + 1..N).map(|k| -(solution[k] * self.lower[k][i]));
            let sum = self
                .graph
                .sum_into(self.precision.multiplier(), known.chain([divided[i]]));
            solution[i] = sum.named(format!("multiplier{i}"));
        }
        solution
    }

    /// The shift runs beside the reciprocal's table, so it adds no delay.
    fn over_pivot(&self, j: usize, value: Value<'g>, operand: Format, format: Format) -> Value<'g> {
        // An operand no finer than its result is rounded, or its bias would be the energy's.
        let guard = u32::from(operand.fraction <= format.fraction);
        let (inverse, spare) = (self.inverse_pivots[j], -self.smallest_pivot as u32 + 3);
        let exact = Format::signed(
            operand.width.bits + spare + guard,
            operand.fraction + guard as i32,
        );
        let raised = value.scale_fitting(inverse.exponent, -self.smallest_pivot - 1, exact);
        let quotient = raised.saturate(operand) * inverse.mantissa;
        self.graph
            .sum_to(format.fraction, [quotient])
            .saturate(format)
    }
}
