//! The template matrix as L R, with L lower triangular and R unit upper bidiagonal, and its solves.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Value};

use super::{Matrix, Vector};
use crate::hcal::SAMPLES;
use crate::solve::Precision;

pub(super) struct Inverse<'g> {
    graph: &'g Builder,
    /// By column, then row.
    lower: Matrix<'g>,
    inverse_diagonal: Vector<'g>,
    /// The entry of R above each diagonal one.
    upper: Vector<'g>,
}

impl<'g> Inverse<'g> {
    /// `columns` has one superdiagonal.
    pub fn new(graph: &'g Builder, precision: &Precision, columns: &Matrix<'g>) -> Self {
        let zero = graph.integer(0);
        let mut lower = [[zero; SAMPLES]; SAMPLES];
        let (mut inverse_diagonal, mut upper) = ([zero; SAMPLES], [zero; SAMPLES]);
        for j in 0..SAMPLES {
            let mut before = [zero; SAMPLES];
            if j > 0 {
                upper[j] = (columns[j][j - 1] * inverse_diagonal[j - 1])
                    .expect(precision.narrow(-1))
                    .named(format!("upper{j}"));
                before = lower[j - 1];
            }
            for i in j..SAMPLES {
                let terms = [columns[j][i], -(before[i] * upper[j])];
                lower[j][i] = graph
                    .sum_into(precision.narrow(0), terms)
                    .named(format!("lower{i}_{j}"));
            }
            let is_small = lower[j][j].floor(2).le(0);
            graph.flag(is_small.named(format!("small_diagonal{j}")));
            let fraction = precision.mantissa_fraction();
            let size = lower[j][j].wrap(Format::unsigned(fraction as u32 + 1, fraction + 1));
            let inverse = size.normalise_from(-2, fraction + 3).reciprocal(fraction);
            inverse_diagonal[j] =
                (inverse
                    .mantissa
                    .scale_fitting(inverse.exponent, 1, precision.narrow(2)))
                .named(format!("inverse_diagonal{j}"));
        }
        Self {
            graph,
            lower,
            inverse_diagonal,
            upper,
        }
    }

    /// The inverse times `vector`, with the rows before `first` left as 0.
    pub fn times(&self, vector: &Vector<'g>, first: usize, format: Format) -> Vector<'g> {
        let graph = self.graph;
        let mut forward = [graph.integer(0); SAMPLES];
        for i in 0..SAMPLES {
            let known = (0..i).map(|k| -(self.lower[k][i] * forward[k]));
            let rest = graph.sum_into(format, known.chain([vector[i]]));
            forward[i] = graph.sum_into(format, [rest * self.inverse_diagonal[i]]);
        }
        let mut result: Vector = from_fn(|i| {
            if i + 1 == SAMPLES {
                forward[i]
            } else {
                graph.integer(0)
            }
        });
        for i in (first..SAMPLES - 1).rev() {
            let later: Value = self.upper[i + 1] * result[i + 1];
            result[i] = graph.sum_into(format, [forward[i], -later]);
        }
        result
    }
}
