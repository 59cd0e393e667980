//! The dual problem: the unconstrained amplitudes a = P⁻¹ y, and the parts of their covariance.
//!
//! That covariance is `noise + Σ x_j² timing_j` for fitted amplitudes x. Every part is kept over
//! powers of two of its own rows, since a row may be a million times its neighbour.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Value};

use super::inverse::Inverse;
use super::samples::Samples;
use super::templates::Templates;
use super::{Matrix, Parameters, Vector};
use crate::hcal::SAMPLES;
use crate::solve::{Precision, ScaledMatrix, ScaledVector, half_up, symmetric};

/// Bits between the largest sample and the largest amplitude.
const HEADROOM: i32 = 3;
/// The whole bits of P⁻¹, and of the amplitudes' change when a pulse moves.
const INVERSE_BITS: i32 = 4;
const CHANGE_BITS: i32 = 1;
/// Bits that refinement adds to the amplitudes. They are never multiplied again.
const REFINED_BITS: u32 = 5;
/// The superdiagonals of P⁻¹ that are kept.
const INVERSE_BAND: usize = 2;
/// fC. The fraction bits of the noise that all samples share, after P⁻¹.
const COMMON_FRACTION: i32 = 20;
/// A row's noise is above 2^-this fC, since every sample has that of its quantisation.
const MAX_NOISE_GAIN: i32 = 8;

pub(super) struct Problem<'g> {
    pub is_live: Vector<'g>,
    pub unconstrained: ScaledVector<'g, SAMPLES>,
    pub noise: ScaledMatrix<'g, SAMPLES>,
    /// For an amplitude of 2^`pulse_exponents[j]`. Row and column i are over 2^`timing_exponents[i]`.
    pub timing: [Matrix<'g>; SAMPLES],
    pub timing_exponents: Vector<'g>,
    pub pulse_exponents: Vector<'g>,
}

impl<'g> Problem<'g> {
    pub fn new(
        graph: &'g Builder,
        parameters: &Parameters,
        samples: &Samples<'g>,
        templates: &Templates<'g>,
    ) -> Self {
        let (precision, spare) = (&parameters.precision(), parameters.spare_bits());
        let sentence = "Factors and inverts the template matrix";
        let (inverse, inverse_columns) = graph.block("inverse", sentence, || {
            let inverse = Inverse::new(graph, precision, &templates.shares);
            let format = precision.wide(INVERSE_BITS + spare);
            let inverse_columns: Matrix = from_fn(|k| {
                let unit = from_fn(|s| graph.integer((s == k).into()));
                let column = inverse.times(&unit, k.saturating_sub(INVERSE_BAND), format);
                from_fn(|i| column[i].named(format!("inverse{i}_{k}")))
            });
            (inverse, inverse_columns)
        });

        let unconstrained = graph.block(
            "unconstrained",
            "The amplitudes that explain the samples exactly",
            || {
                let exponent = (graph.common_exponent(samples.amplitudes.map(|y| y.floor(0)))
                    + i64::from(HEADROOM + spare))
                .named("amplitude_exponent");
                let refined = Format::spanning(precision.wide_bits + REFINED_BITS, 0);
                let measured = samples
                    .amplitudes
                    .map(|y| y.scale_fitting(-exponent, -HEADROOM - spare, refined));
                let rough = inverse.times(&measured, 0, precision.wide(0));
                // The factors have narrow bits, so the residual is that much smaller than the amplitudes.
                let residual_format = precision.narrow(4 - precision.narrow_bits as i32);
                let residual: Vector = from_fn(|s| {
                    let explained = (0..SAMPLES).map(|j| -(templates.shares[j][s] * rough[j]));
                    graph.sum_into(residual_format, explained.chain([measured[s]]))
                });
                let entries = from_fn(|i| {
                    let corrections = (0..SAMPLES)
                        .filter(|_| parameters.refine)
                        .map(|k| inverse_columns[k][i] * residual[k]);
                    graph
                        .sum_into(refined, corrections.chain([rough[i]]))
                        .named(format!("unconstrained{i}"))
                });
                ScaledVector { entries, exponent }
            },
        );

        let common_variance = (samples.common_noise * samples.common_noise).floor(16);
        let deviations: Vector = samples
            .variances
            .map(|variance| half_up((variance + common_variance).exponent()));
        let noise = graph.block(
            "noise",
            "What the samples' noise adds to the covariance",
            || noise(graph, parameters, samples, &inverse_columns, &deviations),
        );

        let pulse_exponents =
            graph.block("pulse_sizes", "A bound on each pulse's amplitude", || {
                from_fn(|j| pulse_exponent(graph, &samples.amplitudes, j, deviations[j]))
            });
        let sentence = "What each pulse's time uncertainty adds to the covariance";
        let (timing, timing_exponents) = graph.block("timing", sentence, || {
            timing(graph, parameters, &inverse, templates, &pulse_exponents)
        });
        Self {
            is_live: templates.is_live,
            unconstrained,
            noise,
            timing,
            timing_exponents,
            pulse_exponents,
        }
    }
}

/// Each pulse's part of the covariance, and the rows' exponents.
fn timing<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    inverse: &Inverse<'g>,
    templates: &Templates<'g>,
    pulse_exponents: &Vector<'g>,
) -> ([Matrix<'g>; SAMPLES], Vector<'g>) {
    let (band, precision) = (parameters.timing_band, &parameters.precision());
    let changes = [0, 1].map(|part| {
        let columns = &templates.differences[part];
        let format = precision.wide(CHANGE_BITS + parameters.spare_bits());
        let solve = |j: usize| inverse.times(&columns[j], j.saturating_sub(band), format);
        let sentence = "This part of the amplitudes' change when a pulse moves";
        graph.block(["odd", "even"][part], sentence, || from_fn(solve))
    });
    let (factors, exponents) = graph.block("rows", "Scales the changes row by row", || {
        by_row(graph, precision, changes, pulse_exponents, band)
    });
    let product = |j: usize, i: usize, k: usize| {
        let terms = factors.map(|factor| factor[j][i] * factor[j][k]);
        (graph.sum_into(precision.wide(1), terms)).named(format!("timing{j}_{i}_{k}"))
    };
    let of_pulse = |j: usize| {
        let sentence = "These pulses' changes, each times its transpose";
        let half = if j < SAMPLES / 2 { "early" } else { "late" };
        graph.block(half, sentence, || symmetric(|i, k| product(j, i, k)))
    };
    (from_fn(of_pulse), exponents)
}

/// A power of two that the fitted amplitude of pulse `j` rarely exceeds.
fn pulse_exponent<'g>(
    graph: &'g Builder,
    amplitudes: &Vector<'g>,
    j: usize,
    deviation: Value<'g>,
) -> Value<'g> {
    let positive = |s: usize| amplitudes[s].floor(2).positive_part();
    // A large pulse's time uncertainty may be fitted as a small pulse beside it.
    let neighbours = (0..SAMPLES)
        .filter(|s| s.abs_diff(j) == 1)
        .map(|s| positive(s).times_power_of_two(-4).floor(2));
    let noise = graph
        .integer(2)
        .scale_clipping(deviation, Format::unsigned(24, 2));
    (graph.sum(neighbours.chain([positive(j), noise])).exponent() + 2)
        .named(format!("pulse_exponent{j}"))
}

/// Multiplies column j of each matrix by 2^`columns[j]`, and brings each row's largest entry just
/// below 1. Gives narrow factors and the rows' exponents. Column j starts `band` rows before row j.
fn by_row<'g, const N: usize>(
    graph: &'g Builder,
    precision: &Precision,
    matrices: [Matrix<'g>; N],
    columns: &Vector<'g>,
    band: usize,
) -> ([Matrix<'g>; N], Vector<'g>) {
    let rows: Vector = from_fn(|i| {
        let within_band = 0..SAMPLES.min(i + band + 1);
        graph.maximum(
            within_band
                .map(|j| graph.common_exponent(matrices.map(|matrix| matrix[j][i])) + columns[j]),
        )
    });
    let factors = matrices.map(|matrix| {
        from_fn(|j| {
            from_fn(|i| {
                let (entry, format) = (matrix[j][i], precision.narrow(0));
                let finer = Format::spanning(precision.narrow_bits + 1, 0);
                let scaled =
                    entry.scale_fitting(columns[j] - rows[i], entry.format().fraction, finer);
                scaled.round(format.fraction).clip(format)
            })
        })
    });
    (factors, rows)
}

/// P⁻¹ N P⁻ᵀ and its rows' exponents. N is tridiagonal, plus one value in every entry.
fn noise<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    samples: &Samples<'g>,
    inverse_columns: &Matrix<'g>,
    deviations: &Vector<'g>,
) -> ScaledMatrix<'g, SAMPLES> {
    let precision = &parameters.precision();
    let ([factors], exponents) = graph.block("rows", "Scales the inverse row by row", || {
        let matrices = [*inverse_columns];
        by_row(graph, precision, matrices, deviations, INVERSE_BAND)
    });
    let scaled =
        |value: Value<'g>, exponent: Value<'g>| value.scale_down_to(-exponent, precision.wide(0));
    let tridiagonal: Matrix = graph.block("scaled", "The samples' own covariance, scaled", || {
        symmetric(|s, k| match s - k {
            0 => scaled(samples.variances[s], deviations[s] * 2),
            1 => scaled(samples.covariances[s], deviations[s] + deviations[k]),
            _ => graph.integer(0),
        })
    });
    let transformed = |vector: &Vector<'g>, i: usize, format| {
        graph.sum_into(format, (0..SAMPLES).map(|s| factors[s][i] * vector[s]))
    };
    let common: Vector = graph.block("common", "The noise that all samples share", || {
        from_fn(|i| {
            let row = graph.sum_into(
                precision.wide(INVERSE_BITS + parameters.spare_bits() + 1),
                inverse_columns.map(|column| column[i]),
            );
            let (exact, format) = (row * samples.common_noise, precision.narrow(1));
            let finer = Format::spanning(precision.narrow_bits + 3, 3);
            (exact
                .floor(COMMON_FRACTION)
                .scale_fitting(-exponents[i], MAX_NOISE_GAIN, finer))
            .expect(format)
        })
    });
    let half_done: Matrix = graph.block("left", "The inverse times that covariance", || {
        from_fn(|i| {
            from_fn(|s| match s <= i + INVERSE_BAND {
                true => transformed(&tridiagonal[s], i, precision.wide(1)),
                false => graph.integer(0),
            })
        })
    });
    let entries = symmetric(|i, k| {
        let terms = (0..SAMPLES).map(|s| half_done[i][s] * factors[s][k]);
        graph
            .sum_into(precision.wide(3), terms.chain([common[i] * common[k]]))
            .named(format!("noise{i}_{k}"))
    });
    ScaledMatrix { entries, exponents }
}
