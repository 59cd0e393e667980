//! Adds two covariances of any sizes.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Value};

use super::{Matrix, Precision, ScaledMatrix, Vector, symmetric};

/// Half of a whole number, rounded up.
pub fn half_up(value: Value<'_>) -> Value<'_> {
    (value + 1).times_power_of_two(-1).floor(0)
}

impl<'g, const N: usize> ScaledMatrix<'g, N> {
    /// Its exponents bring the diagonal into [1/8, 1). Each part has its entries, its rows' exponents, and the
    /// fraction bits of its diagonal that count. Those bound each shift.
    pub fn sum(
        graph: &'g Builder,
        precision: &Precision,
        parts: [(Matrix<'g, N>, Vector<'g, N>, i32); 2],
    ) -> Self {
        let exponents: Vector<N> = graph.block("rows", "Each row's power of two", || {
            from_fn(|i| {
                let sizes = parts
                    .map(|(matrix, rows, last)| matrix[i][i].floor(last).exponent() + rows[i] * 2);
                half_up(graph.maximum(sizes) + 1).named(format!("row_exponent{i}"))
            })
        });
        // Only noise correlations that no covariance can have need the room, and the sum flags them.
        let roomy = Format::spanning(precision.wide_bits + 2, 2);
        let entries = graph.block("sum", "Adds the noise, and scales each row", || {
            symmetric(|i, k| {
                let terms = parts.map(|(matrix, rows, last)| {
                    let exponent = (rows[i] - exponents[i]) + (rows[k] - exponents[k]);
                    matrix[i][k].scale_fitting(exponent, last - 1, roomy)
                });
                graph
                    .sum_into(precision.wide(0), terms)
                    .named(format!("covariance{i}_{k}"))
            })
        });
        Self { entries, exponents }
    }
}
