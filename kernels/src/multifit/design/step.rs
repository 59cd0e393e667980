//! One step: the best amplitudes with some held at zero. Pulse 0 is found by a line search between the substitutions.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Value};

use super::Vector;
use super::covariance::NOISE_FRACTION;
use super::setup::{COUNTS, Problem};
use super::tables::{FINEST_NOISE, Tail};
use crate::multifit::SAMPLES;
use crate::solve::{CHI2, Ldl, Precision, ScaledMatrix, held_block, pulls};

pub const TAIL: Format = Format::unsigned(26, 10);
/// Held rows are scaled down to within 2^this standard deviations.
const LARGEST_RESIDUAL: i64 = 6;
/// No row's power of two is lower.
const LOWEST_ROW: i32 = (1 - NOISE_FRACTION) / 2;
/// The line search is good to this many bits.
const BLUR_BITS: i32 = 13;
const EXPONENT: Format = Format::signed(7, 0);

pub struct Step<'g> {
    /// The amplitude of pulse 0, and the unconstrained amplitudes less its share.
    pub tail: Value<'g>,
    pub residuals: Vector<'g>,
    /// Of the rows that are free.
    pub amplitudes: Vector<'g>,
    /// Of the constraints on the others, in standard deviations. A positive one says that its amplitude should be free.
    pub multipliers: Vector<'g>,
    /// Each row's standard deviation is about 2^this counts.
    pub units: Vector<'g>,
    /// How far rounding may have moved the multipliers, by the step of pulse 0.
    pub blur: Value<'g>,
    pub chi2: Value<'g>,
    pub doubts: Vec<Value<'g>>,
}

/// Where the last step has left the fit.
pub struct Start<'g> {
    pub tail: Value<'g>,
    pub residuals: Vector<'g>,
    pub is_held: Vector<'g>,
}

pub fn step<'g>(
    graph: &'g Builder,
    precision: &Precision,
    (problem, shares): (&Problem<'g>, &Tail<Graph<'g>>),
    covariance: &ScaledMatrix<'g, SAMPLES>,
    start: Start<'g>,
) -> Step<'g> {
    let (tail, residuals, is_held) = (start.tail, start.residuals, start.is_held);
    let rows = covariance.exponents.map(|row| row.expect(EXPONENT));
    let amplitude = precision.amplitude();
    let (residuals_held, slopes, [excess, unit, slope_exponent]) =
        graph.block("scale", "Scales the held rows", || {
            let largest = |sizes: Vector<'g>| {
                graph.maximum((0..SAMPLES).map(|i| {
                    is_held[i].select((sizes[i] - rows[i]).clip(EXPONENT), EXPONENT.width.min())
                }))
            };
            let held: Vector = from_fn(|i| is_held[i].select(residuals[i], 0));
            let size = largest(held.map(|residual| residual.floor(0).exponent()));
            let excess =
                (size - problem.noise_exponent - LARGEST_RESIDUAL).clip(Format::unsigned(5, 0));
            let unit = problem.noise_exponent + excess;
            let slope_exponent = largest(shares.tail_exponent);
            let scaled = from_fn(|i| {
                held[i].scale_fitting(-(rows[i] + unit), FINEST_NOISE - LOWEST_ROW, amplitude)
            });
            let slopes = from_fn(|i| {
                let share = is_held[i].select(shares.tail[i], 0);
                let below_one = Format::signed(amplitude.fraction as u32 + 1, amplitude.fraction);
                share.scale_fitting(
                    -(rows[i] + slope_exponent),
                    share.format().fraction,
                    below_one,
                )
            });
            (scaled, slopes, [excess, unit, slope_exponent])
        });
    let block = held_block(graph, covariance, &is_held);
    let ldl = graph.block("ldl", "Factors the held pulses' covariance", || {
        Ldl::new(graph, precision, &block)
    });
    let [whitened, divided] = graph.block("whiten", "Substitutes forwards", || {
        ldl.whiten(&residuals_held)
    });
    let [slopes, divided_slopes] =
        graph.block("whiten_tail", "The same for the earliest pulse", || {
            ldl.whiten(&slopes)
        });

    let (tail, whitened, blur) = graph.block(
        "tail",
        "Moves the earliest pulse to its best amplitude",
        || {
            let slopes = slopes.map(|slope| slope.expect(precision.narrow(2)));
            let dot = |other: &Vector<'g>| {
                graph.sum_to(
                    amplitude.fraction - 1,
                    (0..SAMPLES).map(|i| slopes[i] * other[i]),
                )
            };
            let inverse = dot(&divided_slopes)
                .positive_part()
                .reciprocal(precision.mantissa_fraction());
            let pull = dot(&divided).expect(Format::signed(
                precision.wide_bits + 2,
                amplitude.fraction - 1,
            ));
            let shift = (pull * inverse.mantissa)
                .floor(amplitude.fraction + 2)
                .scale_clipping(inverse.exponent, amplitude);
            let to_counts = unit - slope_exponent;
            let best = tail
                + shift.scale_clipping(
                    to_counts,
                    Format::signed(TAIL.width.bits + 2, TAIL.fraction),
                );
            let (is_low, is_high) = (best.is_negative(), best.floor(0).ge(problem.highest_tail));
            let limit = is_low.select(0, problem.highest_tail);
            let shift = (is_low | is_high)
                .select((limit - tail).scale_clipping(-to_counts, amplitude), shift);
            let moved: Vector =
                from_fn(|i| graph.sum_into(amplitude, [whitened[i], -(shift * slopes[i])]));
            (
                (is_low | is_high)
                    .select(limit, best.wrap(TAIL))
                    .named("tail"),
                moved,
                shift
                    .abs()
                    .times_power_of_two(-BLUR_BITS)
                    .floor(amplitude.fraction),
            )
        },
    );
    let divided = graph.block("divide", "Divides by the pivots", || ldl.divide(&whitened));
    let multipliers = graph.block("multipliers", "Substitutes backwards", || {
        ldl.substitute(&divided)
    });

    let units = rows.map(|row| row + unit);
    let (residuals, amplitudes) = graph.block(
        "amplitudes",
        "What the constraints leave of the free amplitudes",
        || {
            let residuals: Vector = from_fn(|i| {
                graph.sum_into(COUNTS, [problem.unconstrained[i], -(tail * shares.tail[i])])
            });
            let pulls = pulls(graph, precision, covariance, &multipliers, &is_held);
            let amplitudes = from_fn(|i| {
                let pull = is_held[i]
                    .select(0, graph.sum_to(amplitude.fraction, pulls[i]))
                    .expect(amplitude);
                (residuals[i] - pull.scale_down_to(units[i], COUNTS))
                    .expect(COUNTS)
                    .named(format!("solved{i}"))
            });
            (residuals, amplitudes)
        },
    );
    let chi2 = graph.block("chi2", "Sums the squares of the residuals", || {
        let squares = (0..SAMPLES).map(|i| (whitened[i] * divided[i]).floor(CHI2.fraction));
        let scale = (problem.inverse_noise * problem.inverse_noise)
            .round(17)
            .clip(Format::unsigned(17, 17));
        let sum = graph.sum(squares).clip(Format::unsigned(40, CHI2.fraction));
        (sum * scale)
            .floor(CHI2.fraction)
            .scale_clipping(excess * 2, CHI2)
            .named("chi2")
    });
    Step {
        tail,
        residuals,
        amplitudes,
        multipliers,
        units,
        blur,
        chi2,
        doubts: ldl.doubts,
    }
}
