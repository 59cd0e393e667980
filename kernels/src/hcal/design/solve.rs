//! One step of the fit: the covariance at given amplitudes, and the best amplitudes with a given
//! set of them held at zero.

use std::array::from_fn;
use std::ops::RangeInclusive;

use pulsegate_hdl::{Builder, Format, Scaled, Value};

use super::setup::{Problem, half_up};
use super::{CHI2, Matrix, Parameters, Vector, symmetric};
use crate::hcal::{SAMPLES, SOI};

/// Amplitudes are within 2^this standard deviations, and the constraints' multipliers within 8 times that.
pub(super) const AMPLITUDE_RANGE: i32 = 9;
/// Amplitudes this many powers of two above what the set-up expected leave the small ones too few bits.
const MAX_EXCESS: i64 = 3;
/// A TeV pulse that is off its time may at first be fitted as its neighbour. Its own amplitude then
/// grows from a thousandth of its sample, and only by its time uncertainty, so its square must not
/// round to 0. Below 2^-`FAINT_BITS` these pulses' amplitudes are raised by that much.
const MAY_BE_FAINT: RangeInclusive<usize> = SOI - 1..=SOI;
const FAINT_BITS: i32 = 4;
/// A pivot needs this many bits above the last of a wide number, or else of a narrow one.
const PIVOT_BITS: i32 = 10;
const NARROW_PIVOT_BITS: i32 = 7;
/// The columns whose remainders are carried: the first that an in-time pulse fills.
const CARRIED: RangeInclusive<usize> = SOI - 2..=SOI;
/// The amplitudes are summed with this many more bits, since any bias there is the energy's.
const FINER_BITS: i32 = 3;
/// The set-up leaves a row's noise above 2^-this.
const NOISE_FRACTION: i32 = 7;
/// More would need a shifter beyond 64 bits.
const MAX_TIMING_FRACTION: i32 = 31;

/// The covariance of the unconstrained amplitudes. Row and column i are over 2^`exponents[i]`,
/// which brings the diagonal into [1/8, 1).
pub(super) struct Covariance<'g> {
    matrix: Matrix<'g>,
    pub exponents: Vector<'g>,
    /// The small amplitudes have too few bits.
    is_coarse: Value<'g>,
}

/// In the units of a [`Covariance`].
pub(super) struct Solution<'g> {
    /// Of the pulses that are free.
    pub amplitudes: Vector<'g>,
    /// Of the constraints on the others. A positive one says that its pulse should be free.
    pub multipliers: Vector<'g>,
    pub chi2: Value<'g>,
    /// Conditions under which it has too few bits. An overflow raises the graph's flag.
    pub doubts: Vec<Value<'g>>,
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
        let fraction = parameters.narrow(0).fraction;
        let below_one = Format::unsigned(fraction as u32, fraction);
        let finer = Format::unsigned(fraction as u32 + 1, fraction + 1);
        let squares: [_; SAMPLES] = graph.block(
            "squares",
            "The amplitudes squared, over one power of two",
            || {
                from_fn(|j| {
                    let mantissa = amplitudes[j].mantissa;
                    let amplitude = mantissa.scale_fitting(
                        relative[j] - excess,
                        mantissa.format().fraction,
                        finer,
                    );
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
        let format = parameters.wide(0);
        let timing_fraction = (format.fraction + 5).min(MAX_TIMING_FRACTION);
        let timing = graph.block("timing", "Sums the pulses' time uncertainties", || {
            symmetric(|i, k| {
                let terms =
                    squares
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

        // A diagonal entry's exponent is no lower than its last bit, which bounds each shift.
        let timing_rows = problem.timing_exponents.map(|exponent| exponent + excess);
        let parts = [
            (problem.noise, problem.noise_exponents, NOISE_FRACTION),
            (timing, timing_rows, timing_fraction),
        ];
        let exponents: Vector = graph.block("rows", "Each row's power of two", || {
            from_fn(|i| {
                let sizes = parts
                    .map(|(matrix, rows, last)| matrix[i][i].floor(last).exponent() + rows[i] * 2);
                half_up(graph.maximum(sizes) + 1).named(format!("row_exponent{i}"))
            })
        });
        // Only noise correlations that no covariance can have need the room, and the sum flags them.
        let roomy = Format::spanning(parameters.wide_bits + 2, 2);
        let matrix = graph.block("sum", "Adds the noise, and scales each row", || {
            symmetric(|i, k| {
                let terms = parts.map(|(matrix, rows, last)| {
                    let exponent = (rows[i] - exponents[i]) + (rows[k] - exponents[k]);
                    matrix[i][k].scale_fitting(exponent, last - 1, roomy)
                });
                graph
                    .sum_into(format, terms)
                    .named(format!("covariance{i}_{k}"))
            })
        });
        Self {
            matrix,
            exponents,
            is_coarse: excess.gt(MAX_EXCESS).named("large_excess"),
        }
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
        let narrow_pivot = NARROW_PIVOT_BITS - parameters.narrow(0).fraction;
        let smallest_pivot = match parameters.carry_remainders {
            true => narrow_pivot.min(PIVOT_BITS - entry.fraction),
            false => narrow_pivot,
        };
        let is_carried = |column: usize| parameters.carry_remainders && CARRIED.contains(&column);
        let mut doubts = vec![self.is_coarse];
        let (mut forward, mut divided) = ([zero; SAMPLES], [zero; SAMPLES]);
        let mut column = |j: usize| {
            for i in j..SAMPLES {
                let known = (0..j).flat_map(|k| match i == j {
                    true => [
                        (scaled[i][k] + remainder[i][k]).expect(entry) * lower[j][k],
                        zero,
                    ],
                    false => [scaled[i][k] * lower[j][k], remainder[j][k] * lower[i][k]],
                });
                scaled[i][j] = graph.sum_into(entry, known.map(|term| -term).chain([held[i][j]]));
            }
            let pivot = scaled[j][j].named(format!("pivot{j}"));
            let is_small = pivot.lt(graph.integer(1).times_power_of_two(smallest_pivot));
            doubts.push(is_small.named(format!("small_pivot{j}")));
            // A pivot that is negative, or needs a longer shift, has been flagged.
            let size = pivot.wrap(Format::unsigned(entry.fraction as u32, entry.fraction));
            let inverse = size.normalise_from(smallest_pivot, parameters.mantissa_fraction() + 3);
            if parameters.carry_remainders && j > 0 {
                // A column without remainders leaves an error in proportion to its entry.
                let coarse = narrow_pivot - smallest_pivot;
                let plain = (0..j)
                    .filter(|&k| !is_carried(k))
                    .map(|k| scaled[j][k].floor(coarse));
                let needed = graph.common_exponent(plain) + i64::from(narrow_pivot);
                doubts.push(
                    inverse
                        .exponent
                        .le(needed)
                        .named(format!("coarse_pivot{j}")),
                );
            }
            let inverse = inverse.reciprocal(parameters.mantissa_fraction());
            // The shift runs beside the reciprocal's table, so it adds no delay.
            let over_pivot = |value: Value<'g>, operand: Format, format: Format| {
                // An operand no finer than its result is rounded, or its bias would be the energy's.
                let guard = u32::from(operand.fraction <= format.fraction);
                let spare = -smallest_pivot as u32 + 3;
                let exact = Format::signed(
                    operand.width.bits + spare + guard,
                    operand.fraction + guard as i32,
                );
                let raised = value.scale_fitting(inverse.exponent, -smallest_pivot - 1, exact);
                graph
                    .sum_to(
                        format.fraction,
                        [raised.saturate(operand) * inverse.mantissa],
                    )
                    .saturate(format)
            };
            for i in j + 1..SAMPLES {
                let operand =
                    Format::spanning(parameters.wide_bits.min(parameters.narrow_bits + 3), 3);
                lower[i][j] = over_pivot(scaled[i][j], operand, parameters.narrow(3))
                    .named(format!("factor{i}_{j}"));
                if is_carried(j) {
                    // It fits unless the factor did not.
                    let explained = (pivot * lower[i][j]).floor(entry.fraction);
                    remainder[i][j] = (scaled[i][j] - explained).wrap(small);
                }
            }
            let known = (0..j).map(|k| -(forward[k] * lower[j][k]));
            forward[j] = graph.sum_into(
                amplitude,
                known.chain([is_held[j].select(unconstrained[j], 0)]),
            );
            divided[j] = over_pivot(forward[j], multiplier, multiplier);
        };
        graph.block("ldl", "Factors the held pulses' covariance", || {
            for j in 0..SAMPLES {
                graph.block(
                    &format!("column{j}"),
                    "A pivot, and the factors below it",
                    || column(j),
                );
            }
        });
        let mut multipliers = [zero; SAMPLES];
        graph.block(
            "multipliers",
            "Substitutes backwards for the constraints' multipliers",
            || {
                for i in (0..SAMPLES).rev() {
                    let known = (i + 1..SAMPLES).map(|k| -(multipliers[k] * lower[k][i]));
                    multipliers[i] = graph
                        .sum_into(multiplier, known.chain([divided[i]]))
                        .named(format!("multiplier{i}"));
                }
            },
        );

        // A pair of pulses matters only if one is free and one held, so one product serves both.
        let amplitudes = graph.block(
            "amplitudes",
            "What the constraints leave of the free amplitudes",
            || {
                let pulls = symmetric(|i, k| {
                    let narrow = parameters.narrow(0);
                    let entry = self.matrix[i][k].round(narrow.fraction);
                    if i == k {
                        zero
                    } else {
                        entry.expect(narrow) * is_held[k].select(multipliers[k], multipliers[i])
                    }
                });
                from_fn(|i| {
                    let terms = pulls[i]
                        .map(|pull| -pull)
                        .into_iter()
                        .chain([unconstrained[i]]);
                    let solved = graph
                        .sum_to(amplitude.fraction + FINER_BITS, terms)
                        .round(amplitude.fraction);
                    graph.flag(
                        (solved.overflows(amplitude) & !is_held[i])
                            .named(format!("large_amplitude{i}")),
                    );
                    solved.wrap(amplitude).named(format!("solved{i}"))
                })
            },
        );
        let squares = (0..SAMPLES).map(|i| (forward[i] * divided[i]).floor(CHI2.fraction + 2));
        Solution {
            amplitudes,
            multipliers,
            chi2: graph.sum(squares).saturate(CHI2).named("chi2"),
            doubts,
        }
    }
}
