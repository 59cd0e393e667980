//! One step of the fit: the covariance at given amplitudes, and the best amplitudes with a given
//! set of them held at zero.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Scaled, Value};

use super::setup::{Problem, half_up};
use super::{CHI2, Matrix, Parameters, Vector, symmetric};
use crate::hcal::SAMPLES;

/// Amplitudes are within 2^this standard deviations, and the constraints' multipliers within 8 times that.
pub(super) const AMPLITUDE_RANGE: i32 = 9;
/// Amplitudes this many powers of two above what the set-up expected leave the small ones too few bits.
const MAX_EXCESS: i64 = 3;
/// A pivot needs this many bits above the last of a wide number, or else of a narrow one.
const PIVOT_BITS: i32 = 10;
const NARROW_PIVOT_BITS: i32 = 7;

/// The covariance of the unconstrained amplitudes. Row and column i are over 2^`exponents[i]`,
/// which brings the diagonal into [1/8, 1).
pub(super) struct Covariance<'g> {
    matrix: Matrix<'g>,
    pub exponents: Vector<'g>,
}

/// In the units of a [`Covariance`].
pub(super) struct Solution<'g> {
    /// Of the pulses that are free.
    pub amplitudes: Vector<'g>,
    /// Of the constraints on the others. A positive one says that its pulse should be free.
    pub multipliers: Vector<'g>,
    pub chi2: Value<'g>,
}

impl<'g> Covariance<'g> {
    pub fn new(
        graph: &'g Builder,
        parameters: &Parameters,
        problem: &Problem<'g>,
        amplitudes: &[Scaled<'g>; SAMPLES],
    ) -> Self {
        let relative: Vector = from_fn(|j| amplitudes[j].exponent - problem.pulse_exponents[j]);
        let excess = graph
            .maximum((0..SAMPLES).map(|j| amplitudes[j].mantissa.exponent() + relative[j]))
            .clip(Format::signed(5, 0))
            .named("excess");
        graph.flag(excess.gt(MAX_EXCESS).named("large_excess"));
        let fraction = parameters.narrow(0).fraction;
        let below_one = Format::unsigned(fraction as u32, fraction);
        let squares: Vector = from_fn(|j| {
            let amplitude = amplitudes[j]
                .mantissa
                .scale_clipping(relative[j] - excess, below_one);
            (amplitude * amplitude)
                .round(fraction)
                .clip(below_one)
                .named(format!("square{j}"))
        });
        let format = parameters.wide(0);
        let timing = symmetric(|i, k| {
            graph
                .sum((0..SAMPLES).map(|j| problem.timing[j][i][k] * squares[j]))
                .floor(format.fraction + 6)
        });

        let parts = [
            (problem.noise, problem.noise_exponents),
            (
                timing,
                problem.timing_exponents.map(|exponent| exponent + excess),
            ),
        ];
        let exponents: Vector = from_fn(|i| {
            let largest =
                graph.maximum(parts.map(|(matrix, rows)| matrix[i][i].exponent() + rows[i] * 2));
            half_up(largest + 1).named(format!("row_exponent{i}"))
        });
        let matrix = symmetric(|i, k| {
            let terms = parts.map(|(matrix, rows)| {
                matrix[i][k]
                    .scale_down_to((rows[i] - exponents[i]) + (rows[k] - exponents[k]), format)
            });
            graph
                .sum_into(format, terms)
                .named(format!("covariance{i}_{k}"))
        });
        Self { matrix, exponents }
    }

    /// Factors the block of the held pulses as L D Lᵀ. The other rows are those of a unit matrix,
    /// so nothing is permuted.
    pub fn solve(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        problem: &Problem<'g>,
        is_held: &Vector<'g>,
    ) -> Solution<'g> {
        let zero = graph.integer(0);
        let (amplitude, multiplier) = (
            parameters.wide(AMPLITUDE_RANGE),
            parameters.wide(AMPLITUDE_RANGE + 3),
        );
        let unconstrained: Vector = from_fn(|i| {
            problem.unconstrained[i].scale(problem.exponent - self.exponents[i], amplitude)
        });
        let held = symmetric(|i, k| {
            let otherwise = if i == k { graph.number(0.5, 1) } else { zero };
            (is_held[i] & is_held[k]).select(self.matrix[i][k], otherwise)
        });

        // `scaled` is L D, and `forward` is L⁻¹ a. L is narrow, so each elimination leaves a
        // `remainder`. Carrying that along keeps the small pivots that follow a TeV pulse.
        let [mut lower, mut scaled, mut remainder] = [[[zero; SAMPLES]; SAMPLES]; 3];
        let entry = parameters.wide(0);
        let small = Format::signed(
            parameters.wide_bits - parameters.narrow_bits + 5,
            entry.fraction,
        );
        let smallest_pivot = match parameters.carry_remainders {
            true => PIVOT_BITS - entry.fraction,
            false => NARROW_PIVOT_BITS - parameters.narrow(0).fraction,
        };
        let (mut forward, mut divided) = ([zero; SAMPLES], [zero; SAMPLES]);
        for j in 0..SAMPLES {
            for i in j..SAMPLES {
                let known = (0..j).flat_map(|k| match i == j {
                    true => [
                        (scaled[i][k] + remainder[i][k]).clip(entry) * lower[j][k],
                        zero,
                    ],
                    false => [scaled[i][k] * lower[j][k], remainder[j][k] * lower[i][k]],
                });
                scaled[i][j] = graph.sum_into(entry, known.map(|term| -term).chain([held[i][j]]));
            }
            let pivot = scaled[j][j].named(format!("pivot{j}"));
            let is_small = pivot.lt(graph.integer(1).times_power_of_two(smallest_pivot));
            graph.flag(is_small.named(format!("small_pivot{j}")));
            let inverse = pivot.reciprocal(parameters.mantissa_fraction());
            let places = inverse.exponent.clip(Format::unsigned(5, 0));
            // The shift runs beside the reciprocal's table, so it adds no delay.
            let over_pivot = |value: Value<'g>, wide: Format, format: Format| {
                graph.sum_into(
                    format,
                    [value.scale_down_to(places, wide) * inverse.mantissa],
                )
            };
            for i in j + 1..SAMPLES {
                lower[i][j] = over_pivot(scaled[i][j], parameters.wide(3), parameters.narrow(3))
                    .named(format!("factor{i}_{j}"));
                if parameters.carry_remainders {
                    remainder[i][j] = (scaled[i][j] - (pivot * lower[i][j]).floor(entry.fraction))
                        .saturate(small);
                }
            }
            let known = (0..j).map(|k| -(forward[k] * lower[j][k]));
            forward[j] = graph.sum_into(
                amplitude,
                known.chain([is_held[j].select(unconstrained[j], 0)]),
            );
            divided[j] = over_pivot(forward[j], multiplier, multiplier);
        }
        let mut multipliers = [zero; SAMPLES];
        for i in (0..SAMPLES).rev() {
            let known = (i + 1..SAMPLES).map(|k| -(multipliers[k] * lower[k][i]));
            multipliers[i] = graph
                .sum_into(multiplier, known.chain([divided[i]]))
                .named(format!("multiplier{i}"));
        }

        // A pair of pulses matters only if one is free and one held, so one product serves both.
        let pulls = symmetric(|i, k| {
            let narrow = parameters.narrow(0);
            let entry = self.matrix[i][k].round(narrow.fraction).clip(narrow);
            if i == k {
                zero
            } else {
                entry * is_held[k].select(multipliers[k], multipliers[i])
            }
        });
        let amplitudes = from_fn(|i| {
            let terms = pulls[i].map(|pull| -is_held[i].select(0, pull));
            graph
                .sum_into(amplitude, terms.into_iter().chain([unconstrained[i]]))
                .named(format!("solved{i}"))
        });
        let squares = (0..SAMPLES).map(|i| (forward[i] * divided[i]).floor(CHI2.fraction + 2));
        Solution {
            amplitudes,
            multipliers,
            chi2: graph.sum_into(CHI2, squares).named("chi2"),
        }
    }
}
