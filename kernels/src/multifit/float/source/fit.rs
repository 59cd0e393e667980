//! The fit in its dual form: one factorisation for each pass, as in the design.

use std::array::from_fn;

use super::digi::Digi;
use super::layout::{
    IMPRECISE, INVERSE_WORDS, SAMPLES, SIGNAL, SPREADS_QUAD, TRIANGLE, TRIANGLE_QUADS,
};
use crate::lanes::{F32, Mask, Sums, Target, U32, carried, gather, repeat};
use crate::solve::{Factors, dot};

type Column = crate::solve::Column<SAMPLES>;
type Triangle = [F32; TRIANGLE];

const CHI2_TOLERANCE: f32 = 0.001;
/// The last row of the dual form is no pulse.
const PULSES: u32 = (1 << (SAMPLES - 1)) - 1;
/// After this many rejected passes in a row only one pulse changes sides, and only for a clear reason.
const BLOCK_MOVES: u32 = 3;
/// Squares of what counts as a violation, in standard deviations: at first, and after those passes.
const VIOLATIONS: [f32; 2] = [1.0 / (1 << 28) as f32, 1.0 / (1 << 20) as f32];
/// A fit beyond any of these is too sensitive to rounding.
const MAX_PASSES: u32 = 40;
const MAX_ITERATIONS: u32 = 12;
const MAX_CHI2: f32 = 256.0;
const MAX_CANCELLATION: f32 = 16384.0;

carried! {
    /// The first five are of the last accepted pass.
    struct State {
        amplitudes: Column,
        chi2: F32,
        earlier_chi2: F32,
        iterations: U32,
        imprecise: U32,
        tail: F32,
        /// A bit for each row that is held at zero.
        held: U32,
        rejections: U32,
        passes: U32,
    }
}

struct Problem {
    unconstrained: Column,
    tail: Column,
    /// Pulse 0 cannot be larger.
    highest_tail: F32,
}

impl Problem {
    fn pass(&self, state: State, covariance: &Triangle) -> (State, Mask) {
        let covariance = |k: usize| from_fn(|i| covariance[i.max(k) * (i.max(k) + 1) / 2 + k]);
        let held = from_fn(|i| {
            if i + 1 < SAMPLES {
                state.held.has(1 << i)
            } else {
                true.into()
            }
        });
        let rest = from_fn(|i| self.unconstrained[i].less_product(state.tail, self.tail[i]));
        let (factors, [(rest, _), (slope, weighted)]) =
            Factors::with_whitened(covariance, held, [rest, self.tail]);
        let best = state.tail + dot(&weighted, &rest) / dot(&weighted, &slope);
        let tail = best.max(0.0).min(self.highest_tail);
        let rest: Column = from_fn(|i| rest[i].less_product(tail - state.tail, slope[i]));
        let chi2 = dot(&rest, &from_fn(|i| rest[i] * factors.inverse_pivots[i]));
        // The amplitude of a free pulse, and the gradient of a held one times its pivot.
        let values = factors.substitute(rest);

        let is_patient = state.rejections.below(BLOCK_MOVES);
        let least = is_patient.select(F32::from(VIOLATIONS[0]), VIOLATIONS[1].into());
        let losses: Column = from_fn(|i| factors.diagonal[i] * factors.inverse_pivots[i]);
        let violates = (0..SAMPLES).map(|i| {
            let pull = held[i].select(values[i] * losses[i], -values[i]);
            (pull * pull.abs()).above(least * factors.diagonal[i])
        });
        let violators = U32::from_masks(violates) & PULSES;
        let (accepted, lowest) = (violators.equals(0), violators & (U32::zero() - violators));

        // A negative pivot has the top bit, and so counts as the worst.
        let cancellation = losses
            .into_iter()
            .fold(U32::zero(), |worst, loss| loss.bits().max(worst));
        let iterations = state.iterations + 1;
        let updated = State {
            amplitudes: from_fn(|j| {
                if j == 0 {
                    tail
                } else {
                    values[j - 1].max(0.0).only(!held[j - 1])
                }
            }),
            chi2,
            earlier_chi2: state.chi2,
            iterations,
            imprecise: state.imprecise
                | cancellation
                    .at_least(MAX_CANCELLATION.to_bits())
                    .then(IMPRECISE),
            ..state
        };
        // CMSSW runs a cycle of two to its last iteration, which is an even one.
        let (change, return_gap) = ((chi2 - state.chi2).abs(), (chi2 - state.earlier_chi2).abs());
        let is_cycle = iterations.at_least(6)
            & !iterations.has(1)
            & return_gap.below((chi2 / 4096.0).max(CHI2_TOLERANCE))
            & return_gap.below(change / 8.0);
        let stops = accepted & (change.below(CHI2_TOLERANCE) | is_cycle);
        let mut next = State {
            tail,
            held: state.held ^ is_patient.select(violators, lowest),
            rejections: (state.rejections + 1).only(!accepted),
            passes: state.passes + 1,
            ..accepted.select(updated, state)
        };
        let is_capped = !stops & next.passes.at_least(MAX_PASSES);
        next.imprecise = next.imprecise | is_capped.then(IMPRECISE);
        (next, stops | is_capped)
    }
}

pub struct Fit {
    pub amplitudes: Column,
    pub chi2: F32,
    /// With [`IMPRECISE`].
    pub iterations: U32,
}

pub fn fit(digi: &Digi, target: Target) -> Fit {
    let &Digi {
        samples,
        variance,
        set,
        noise,
        ..
    } = digi;
    let rows = gather::<INVERSE_WORDS>(set).map(U32::float);
    let rows: &[Column] = rows.as_chunks().0;
    let problem = Problem {
        unconstrained: from_fn(|i| dot(&rows[i], &samples)),
        tail: rows[SAMPLES],
        highest_tail: variance.sqrt().mul_add(4.0, samples[0].max(0.0)) * 4.0,
    };
    let zero = F32::zero();
    // Any first guess leads to the same solution. It saves passes to let pulse 0 take all of the first row.
    let tail = (problem.unconstrained[0] / problem.tail[0])
        .max(0.0)
        .min(problem.highest_tail);
    let is_held = |i: usize| {
        !problem.unconstrained[i]
            .less_product(tail, problem.tail[i])
            .above(0.0)
    };
    let start = State {
        amplitudes: [zero; SAMPLES],
        chi2: zero,
        earlier_chi2: zero,
        iterations: U32::zero(),
        imprecise: U32::zero(),
        tail: zero,
        held: U32::from_masks((0..SAMPLES).map(is_held)) | 1,
        rejections: U32::zero(),
        passes: U32::zero(),
    };
    // The covariance is a weighted sum of the noise and of each pulse's spread.
    let spreads = (0..SAMPLES as u32).map(|pulse| set + (SPREADS_QUAD + pulse * TRIANGLE_QUADS));
    let rows = Vec::from_iter([noise].into_iter().chain(spreads));
    let sums = Sums::of_rows(&rows);
    let end = repeat(variance.above(0.0), start, |state, is_active| {
        let weights = Vec::from_iter(
            [variance]
                .into_iter()
                .chain(state.amplitudes.map(|x| x * x)),
        );
        let covariance = match target {
            // Only an accepted pass changes the amplitudes.
            Target::Cpu => sums.update(is_active & state.rejections.equals(0), &weights),
            // No compiler sees that this is 0, so none moves the reads out of the loop.
            Target::Device => {
                let hidden = state.passes & (set >> 31);
                let rows =
                    Vec::from_iter(rows.iter().map(|&quad| gather::<TRIANGLE>(quad + hidden)));
                let add = |entry: usize| {
                    (rows.iter().zip(&weights)).fold(zero, |sum, (row, weight)| {
                        weight.mul_add(row[entry].float(), sum)
                    })
                };
                from_fn(add)
            }
        };
        problem.pass(state, &covariance)
    });
    // What stands in if no pass was accepted.
    let unsettled = problem.unconstrained[SIGNAL - 1]
        .less_product(end.tail, problem.tail[SIGNAL - 1])
        .only(variance.above(0.0));
    let is_doubtful = !end.chi2.below(MAX_CHI2) | end.iterations.above(MAX_ITERATIONS);
    let mut amplitudes = end.amplitudes;
    amplitudes[SIGNAL] = end
        .iterations
        .equals(0)
        .select(unsettled.max(0.0), amplitudes[SIGNAL]);
    Fit {
        amplitudes,
        chi2: end.chi2,
        iterations: end.iterations | end.imprecise | is_doubtful.then(IMPRECISE),
    }
}
