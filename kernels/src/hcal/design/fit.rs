//! The loop: block pivoting finds each non-negative solution, and CMSSW's rule says when to stop.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Iteration, Pass, Scaled, Value};

use super::setup::Problem;
use super::solve::{AMPLITUDE_RANGE, Covariance};
use super::{CHI2, Parameters, Vector};
use crate::hcal::{SAMPLES, SOI};

const EXPONENT: Format = Format::signed(7, 0);
const ITERATIONS: Format = Format::unsigned(6, 0);
/// CMSSW's limits.
const MAX_ITERATIONS: i64 = 49;
const CHI2_TOLERANCE: f64 = 1e-3;
/// A fit that is worse is too sensitive to rounding.
const TRUSTED_CHI2: i64 = 256;
/// After this many rejected passes in a row only one pulse moves at a time, which ends cycles.
const BLOCK_MOVES: i64 = 3;
/// 2^this of a standard deviation counts as nothing.
const NEGLIGIBLE: i32 = -10;
/// Rounding may decide the stopping rule while the chi-square changes by less than 2^this.
const NEARLY_CONVERGED: i32 = -8;
/// An amplitude that changes by 2^this of its standard deviation has not settled.
const UNSETTLED: i32 = -5;
/// Below this no much better fit can lie ahead.
const POOR_CHI2: i64 = 4;

pub(super) struct Fitted<'g> {
    pub amplitudes: [Scaled<'g>; SAMPLES],
    pub chi2: Value<'g>,
    pub iterations: Value<'g>,
    pub passes: Value<'g>,
    pub capped: Value<'g>,
    pub imprecise: Value<'g>,
    /// The amplitudes mean nothing: a value overflowed, or no pass was accepted.
    pub has_failed: Value<'g>,
    /// The stopping rule held, or nearly, while the in-time amplitude was still on its way.
    pub may_stop_short: Value<'g>,
}

/// What goes round the ring. All but `is_held` and `rejected` are from the last accepted pass.
#[derive(Clone, Copy)]
struct State<T> {
    mantissas: [T; SAMPLES],
    exponents: [T; SAMPLES],
    is_held: [T; SAMPLES],
    chi2: T,
    chi2_before: T,
    iterations: T,
    rejected: T,
    imprecise: T,
    has_overflowed: T,
    may_stop_short: T,
}

impl<T: Copy> State<T> {
    fn to_vec(self) -> Vec<T> {
        let scalars = [
            self.chi2,
            self.chi2_before,
            self.iterations,
            self.rejected,
            self.imprecise,
            self.has_overflowed,
            self.may_stop_short,
        ];
        [
            &self.mantissas[..],
            &self.exponents,
            &self.is_held,
            &scalars,
        ]
        .concat()
    }

    fn from_slice(values: &[T]) -> Self {
        let [mantissas, exponents, is_held] =
            from_fn(|group| from_fn(|j| values[group * SAMPLES + j]));
        let [
            chi2,
            chi2_before,
            iterations,
            rejected,
            imprecise,
            has_overflowed,
            may_stop_short,
        ] = from_fn(|n| values[3 * SAMPLES + n]);
        Self {
            mantissas,
            exponents,
            is_held,
            chi2,
            chi2_before,
            iterations,
            rejected,
            imprecise,
            has_overflowed,
            may_stop_short,
        }
    }
}

impl<'g> State<Value<'g>> {
    fn amplitudes(&self) -> [Scaled<'g>; SAMPLES] {
        from_fn(|j| Scaled {
            mantissa: self.mantissas[j],
            exponent: self.exponents[j],
        })
    }
}

/// Ends the set-up stage and starts the results stage.
pub(super) fn fit<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    problem: &Problem<'g>,
    skip: Value<'g>,
) -> Fitted<'g> {
    let (zero, setup_has_overflowed) = (graph.integer(0), graph.take_flags());
    let mantissa = Format::unsigned(
        parameters.wide_bits - 1,
        parameters.wide(AMPLITUDE_RANGE).fraction,
    );
    let first = State {
        mantissas: [("mantissa", mantissa, zero); SAMPLES],
        exponents: [("exponent", EXPONENT, zero); SAMPLES],
        is_held: from_fn(|j| {
            (
                "is_held",
                Format::BIT,
                !(problem.is_live[j] & problem.unconstrained[j].gt(0)),
            )
        }),
        chi2: ("chi2", CHI2, zero),
        chi2_before: ("chi2_before", CHI2, zero),
        iterations: ("iterations", ITERATIONS, zero),
        rejected: ("rejected", Format::unsigned(2, 0), zero),
        imprecise: ("imprecise", Format::BIT, zero),
        has_overflowed: ("has_overflowed", Format::BIT, zero),
        may_stop_short: ("may_stop_short", Format::BIT, zero),
    };
    let variable = |(index, (name, format, value)): (usize, (&str, Format, Value<'g>))| match index
        < 3 * SAMPLES
    {
        true => (format!("{name}{}", index % SAMPLES), format, value),
        false => (name.into(), format, value),
    };
    let iteration = Iteration {
        name: "pass",
        then: "results",
        interval: parameters.pass_interval,
        cap: parameters.pass_cap,
        slots: parameters.slots,
        state: first
            .to_vec()
            .into_iter()
            .enumerate()
            .map(variable)
            .collect(),
        skip,
    };
    let finished = graph.iterate(iteration, |state| {
        pass(graph, parameters, problem, State::from_slice(state))
    });
    let last = State::from_slice(&finished.state);
    graph.flag(finished.capped);
    graph.flag(last.chi2.ge(TRUSTED_CHI2).named("large_chi2"));
    Fitted {
        amplitudes: last.amplitudes(),
        chi2: last.chi2,
        iterations: last.iterations,
        passes: finished.passes,
        capped: finished.capped,
        imprecise: last.imprecise | setup_has_overflowed,
        has_failed: graph.any([
            setup_has_overflowed,
            last.has_overflowed,
            last.iterations.equals(0),
        ]),
        may_stop_short: last.may_stop_short,
    }
}

fn pass<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    problem: &Problem<'g>,
    last: State<Value<'g>>,
) -> Pass<'g> {
    let negligible = graph.integer(1).times_power_of_two(NEGLIGIBLE);
    let covariance = graph.block(
        "covariance",
        "The covariance at the last accepted amplitudes",
        || Covariance::new(graph, parameters, problem, &last.amplitudes()),
    );
    let solution = graph.block(
        "solve",
        "The best amplitudes with some of them held at zero",
        || covariance.solve(graph, parameters, problem, &last.is_held),
    );
    let exponents = covariance
        .exponents
        .map(|exponent| exponent.expect(EXPONENT));
    let has_overflowed = graph.take_flags();
    solution.doubts.iter().for_each(|&doubt| graph.flag(doubt));

    let violates: Vector = from_fn(|j| {
        let wants_freedom = problem.is_live[j] & solution.multipliers[j].gt(negligible);
        last.is_held[j].select(wants_freedom, solution.amplitudes[j].lt(-negligible))
    });
    let accepted = (!graph.any(violates)).named("accepted");
    let one_at_a_time = last.rejected.ge(BLOCK_MOVES);
    let is_held = from_fn(|j| {
        let waits = one_at_a_time & graph.any(violates[..j].iter().copied());
        last.is_held[j] ^ (violates[j] & !waits)
    });

    let (mantissas, chi2, iterations, may_stop_short, stops) =
        graph.block("stop", "Applies the stopping rule", || {
            let mantissas: Vector =
                from_fn(|j| last.is_held[j].select(0, solution.amplitudes[j].positive_part()));
            let moves_by = |j: usize, bits: u32| {
                let steps = last.exponents[j] - exponents[j];
                let coarse = |mantissa: Value<'g>| mantissa.floor(2 - NEGLIGIBLE);
                let by_steps = |n: i32| coarse(last.mantissas[j].times_power_of_two(n));
                let before = steps.bits(0, 1).select(
                    steps.is_negative().select(by_steps(-1), by_steps(1)),
                    by_steps(0),
                );
                let is_far = (steps + 1).bits(0, 8).gt(2);
                is_far
                    | (coarse(mantissas[j]) - before)
                        .overflows(Format::signed(bits + 3, 2 - NEGLIGIBLE))
            };
            let has_moved = graph.any((0..SAMPLES).map(|j| moves_by(j, 0)));
            let chi2 = solution.chi2;
            let change = (chi2 - last.chi2).abs();
            let iterations = (last.iterations + 1).clip(ITERATIONS);
            let is_cycle = chi2.equals(last.chi2_before) & chi2.lt(last.chi2);
            // Rounding makes chi2 jitter, and a fit that does nothing else has converged. One that creeps has not.
            let earlier = last.chi2 - last.chi2_before;
            let turns = (chi2 - last.chi2).is_negative() ^ earlier.is_negative();
            let only_jitters = graph.all([
                iterations.ge(3),
                turns,
                change.ge(earlier.abs()),
                !has_moved,
            ]);
            let may_stop_short = graph.all([
                iterations.ge(2),
                chi2.floor(0).ge(POOR_CHI2),
                change.floor(-NEARLY_CONVERGED).equals(0),
                moves_by(SOI, (UNSETTLED - NEGLIGIBLE) as u32),
            ]);
            let has_converged = change.lt(graph.number(CHI2_TOLERANCE, CHI2.fraction));
            let stops = graph.any([
                is_cycle,
                only_jitters,
                has_converged,
                iterations.ge(MAX_ITERATIONS),
            ]);
            let is_wide = change.gt(graph.number(0.01, CHI2.fraction))
                & change.gt(chi2.times_power_of_two(-8));
            graph.flag((is_cycle & is_wide).named("wide_cycle"));
            (mantissas, chi2, iterations, may_stop_short, stops)
        });

    // A rejected pass only chooses the next set to hold, so its flags do not count.
    let updated = State {
        mantissas,
        exponents,
        is_held,
        chi2,
        chi2_before: last.chi2,
        iterations,
        rejected: graph.integer(0),
        imprecise: last.imprecise | has_overflowed | graph.take_flags(),
        has_overflowed,
        may_stop_short: last.may_stop_short | may_stop_short,
    };
    let kept = State {
        is_held,
        rejected: (last.rejected + 1).min(BLOCK_MOVES),
        ..last
    };
    let choices = updated.to_vec().into_iter().zip(kept.to_vec());
    Pass {
        next: choices
            .map(|(updated, kept)| accepted.select(updated, kept))
            .collect(),
        done: accepted & stops,
    }
}
