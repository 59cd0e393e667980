//! The covariance of the unconstrained amplitudes, at the amplitudes of the last pass.

use std::array::from_fn;
use std::ops::RangeInclusive;

use pulsegate_hdl::{Builder, Format, Scaled, Value};

use super::setup::Problem;
use super::{Matrix, Vector};
use crate::hcal::{SAMPLES, SOI};
use crate::solve::{Precision, ScaledMatrix, symmetric};

/// Amplitudes this many powers of two above what the set-up expected leave the small ones too few bits.
const MAX_EXCESS: i64 = 3;
/// A TeV pulse that is off its time may at first be fitted as its neighbour. Its own amplitude then
/// grows from a thousandth of its sample, and only by its time uncertainty, so its square must not
/// round to 0. Below 2^-`FAINT_BITS` these pulses' amplitudes are raised by that much.
const MAY_BE_FAINT: RangeInclusive<usize> = SOI - 1..=SOI;
const FAINT_BITS: i32 = 4;
/// The set-up leaves a row's noise above 2^-this.
const NOISE_FRACTION: i32 = 7;
/// More would need a shifter beyond 64 bits.
const MAX_TIMING_FRACTION: i32 = 31;

/// Its exponents bring the diagonal into [1/8, 1). The condition says that the small amplitudes have
/// too few bits.
pub(super) fn covariance<'g>(
    graph: &'g Builder,
    precision: &Precision,
    problem: &Problem<'g>,
    amplitudes: &[Scaled<'g>; SAMPLES],
) -> (ScaledMatrix<'g, SAMPLES>, Value<'g>) {
    let relative: Vector = from_fn(|j| amplitudes[j].exponent - problem.pulse_exponents[j]);
    let excess = graph
        .maximum((0..SAMPLES).map(|j| amplitudes[j].mantissa.exponent() + relative[j]))
        .clip(Format::signed(5, 0))
        .named("excess");
    let fraction = precision.narrow(0).fraction;
    let below_one = Format::unsigned(fraction as u32, fraction);
    let finer = Format::unsigned(fraction as u32 + 1, fraction + 1);
    let squares: [_; SAMPLES] = graph.block(
        "squares",
        "The amplitudes squared, over one power of two",
        || {
            from_fn(|j| {
                let mantissa = amplitudes[j].mantissa;
                let amplitude =
                    mantissa.scale_fitting(relative[j] - excess, mantissa.format().fraction, finer);
                let is_faint = MAY_BE_FAINT
                    .contains(&j)
                    .then(|| amplitude.floor(FAINT_BITS).equals(0));
                let raised = is_faint.map_or(amplitude, |is_faint| {
                    is_faint.select(
                        amplitude.times_power_of_two(FAINT_BITS).wrap(finer),
                        amplitude,
                    )
                });
                let rounded = raised.round(fraction).clip(below_one);
                let square = (rounded * rounded).round(fraction).fit(below_one);
                (square.named(format!("square{j}")), is_faint)
            })
        },
    );
    let format = precision.wide(0);
    let timing_fraction = (format.fraction + 5).min(MAX_TIMING_FRACTION);
    let timing: Matrix = graph.block("timing", "Sums the pulses' time uncertainties", || {
        symmetric(|i, k| {
            let terms = squares
                .iter()
                .zip(&problem.timing)
                .map(|(&(square, is_faint), timing)| {
                    let term = timing[i][k] * square;
                    let kept = term.format().fraction.min(timing_fraction + 1);
                    is_faint.map_or(term, |is_faint| {
                        let lowered = term.times_power_of_two(-2 * FAINT_BITS);
                        is_faint.select(lowered.floor(kept), term.floor(kept))
                    })
                });
            graph.block(&format!("row{i}"), "One row of that sum", || {
                graph
                    .sum_to(timing_fraction, terms)
                    .named(format!("timing{i}_{k}"))
            })
        })
    });

    let timing_rows = problem.timing_exponents.map(|exponent| exponent + excess);
    let noise = problem.noise;
    let parts = [
        (noise.entries, noise.exponents, NOISE_FRACTION),
        (timing, timing_rows, timing_fraction),
    ];
    (
        ScaledMatrix::sum(graph, precision, parts),
        excess.gt(MAX_EXCESS).named("large_excess"),
    )
}
