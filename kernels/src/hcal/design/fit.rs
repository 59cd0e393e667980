//! The loop: block pivoting finds each non-negative solution, and CMSSW's rule says when to stop.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Iteration, Pass, Record, Scaled, Value, record};

use super::covariance::covariance;
use super::output::Unfitted;
use super::setup::Problem;
use super::{Parameters, Vector};
use crate::hcal::{SAMPLES, SOI};
use crate::solve::{CHI2, NEGLIGIBLE, Nnls};

const EXPONENT: Format = Format::signed(7, 0);
const ITERATIONS: Format = Format::unsigned(6, 0);
/// CMSSW's limits.
const MAX_ITERATIONS: i64 = 49;
const CHI2_TOLERANCE: f64 = 1e-3;
/// A fit that is worse is too sensitive to rounding.
const TRUSTED_CHI2: i64 = 256;
/// Rounding may decide the stopping rule while the chi-square changes by less than 2^this.
const NEARLY_CONVERGED: i32 = -8;
/// An amplitude that changes by 2^this of its standard deviation has not settled.
const UNSETTLED: i32 = -5;
/// Below this no much better fit can lie ahead.
const POOR_CHI2: i64 = 4;
/// A fit that is worse takes no short cut, since its path decides where it ends.
const PLAIN_CHI2: i64 = 64;
/// A fit may stop early once its energy moves by less than 2^this GeV or 2^this of itself, and its
/// chi-square by less than 2^this or 2^this of itself. Late pulses creep, so the share is small.
const SETTLED_GEV: i64 = -11;
const SETTLED_SHARE: i32 = -15;
const STEADY_CHI2: i32 = -6;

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

record! {
    /// What goes round the ring. All but `is_held` and `rejected` are from the last accepted pass.
    struct State(amplitude: Format) {
        mantissa: [i64; SAMPLES] = Format::unsigned(amplitude.width.bits - 1, amplitude.fraction),
        exponent: [i8; SAMPLES] = EXPONENT,
        is_held: [bool; SAMPLES],
        chi2: i64 = CHI2,
        chi2_before: i64 = CHI2,
        iterations: u8 = ITERATIONS,
        rejected: u8 = Format::unsigned(2, 0),
        imprecise: bool,
        has_overflowed: bool,
        may_stop_short: bool,
    }
}

impl<'g> State<Graph<'g>> {
    fn amplitudes(&self) -> [Scaled<'g>; SAMPLES] {
        from_fn(|j| Scaled {
            mantissa: self.mantissa[j],
            exponent: self.exponent[j],
        })
    }
}

/// Ends the set-up stage and starts the results stage.
pub(super) fn fit<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    problem: &Problem<'g>,
    unfitted: &Unfitted<'g>,
) -> Fitted<'g> {
    let (precision, setup_has_overflowed) = (parameters.precision(), graph.take_flags());
    let first = State {
        is_held: from_fn(|j| !(problem.is_live[j] & problem.unconstrained.entries[j].gt(0))),
        ..State::gather(&mut || graph.integer(0))
    };
    let iteration = Iteration {
        name: "pass",
        then: "results",
        interval: parameters.pass_interval,
        cap: parameters.pass_cap,
        slots: parameters.slots,
        state: State::fields(precision.amplitude()).starting(first),
        skip: unfitted.skips,
    };
    let finished = graph.iterate(iteration, |state| {
        let last = State::collect(state.to_vec());
        pass(graph, parameters, problem, unfitted.gain.exponent, last)
    });
    let last = State::collect(finished.state);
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
    gain_exponent: Value<'g>,
    last: State<Graph<'g>>,
) -> Pass<'g> {
    let precision = &parameters.precision();
    let (covariance, is_coarse) = graph.block(
        "covariance",
        "The covariance at the last amplitudes",
        || covariance(graph, precision, problem, &last.amplitudes()),
    );
    let solution = graph.block("solve", "The best amplitudes, with some held at 0", || {
        let unconstrained = &problem.unconstrained;
        Nnls::step(graph, precision, &covariance, unconstrained, &last.is_held)
    });
    let exponent = covariance
        .exponents
        .map(|exponent| exponent.expect(EXPONENT));
    let has_overflowed = graph.take_flags();
    graph.flag(is_coarse);
    solution.doubts.iter().for_each(|&doubt| graph.flag(doubt));
    let choice = solution.choose(graph, &problem.is_live, last.rejected);

    let mut updated = State {
        mantissa: solution.feasible(),
        exponent,
        is_held: choice.is_held,
        chi2: solution.chi2,
        chi2_before: last.chi2,
        iterations: (last.iterations + 1).clip(ITERATIONS),
        rejected: graph.integer(0),
        has_overflowed,
        ..last
    };
    let early = parameters.stop_early.then_some(gain_exponent);
    let [stops, may_stop_short] = graph.block("stop", "Applies the stopping rule", || {
        stop(graph, &last, &updated, early)
    });
    updated.may_stop_short = last.may_stop_short | may_stop_short;
    updated.imprecise = last.imprecise | has_overflowed | graph.take_flags();
    // A rejected pass only chooses the next set to hold, so its flags do not count.
    let mut kept = State {
        is_held: choice.is_held,
        rejected: choice.rejected,
        ..last
    };
    if parameters.update_on_rejection {
        let is_plain = !has_overflowed & solution.chi2.floor(0).lt(PLAIN_CHI2);
        kept.mantissa = from_fn(|j| is_plain.select(updated.mantissa[j], last.mantissa[j]));
        kept.exponent = from_fn(|j| is_plain.select(updated.exponent[j], last.exponent[j]));
    }
    choice.end_pass(State::to_vec(updated), State::to_vec(kept), stops)
}

/// Whether the fit stops at `next`, and whether it may stop short. For stopping early, `early` is the gain's power of two.
fn stop<'g>(
    graph: &'g Builder,
    last: &State<Graph<'g>>,
    next: &State<Graph<'g>>,
    early: Option<Value<'g>>,
) -> [Value<'g>; 2] {
    let (chi2, iterations) = (next.chi2, next.iterations);
    // An amplitude's change, to this many fraction bits, unless it is far.
    let movement = |j: usize, fraction: i32| {
        let steps = last.exponent[j] - next.exponent[j];
        let by_steps = |n: i32| last.mantissa[j].times_power_of_two(n).floor(fraction);
        let moved = steps.is_negative().select(by_steps(-1), by_steps(1));
        let change = next.mantissa[j].floor(fraction) - steps.bits(0, 1).select(moved, by_steps(0));
        (change, (steps + 1).bits(0, 8).gt(2))
    };
    let moves_by = |j: usize, bits: u32| {
        let (change, is_far) = movement(j, 2 - NEGLIGIBLE);
        is_far | change.overflows(Format::signed(bits + 3, 2 - NEGLIGIBLE))
    };
    let moves: Vector = from_fn(|j| moves_by(j, 0));
    let change = (chi2 - last.chi2).abs();
    let is_cycle = chi2.equals(last.chi2_before) & chi2.lt(last.chi2);
    // Rounding makes chi2 jitter, and a fit that does nothing else has converged. One that creeps has not.
    let earlier = last.chi2 - last.chi2_before;
    let turns = (chi2 - last.chi2).is_negative() ^ earlier.is_negative();
    let only_jitters = graph.all([
        iterations.ge(3),
        turns,
        change.ge(earlier.abs()),
        !graph.any(moves),
    ]);
    let may_stop_short = graph.all([
        iterations.ge(2),
        chi2.floor(0).ge(POOR_CHI2),
        change.floor(-NEARLY_CONVERGED).equals(0),
        moves_by(SOI, (UNSETTLED - NEGLIGIBLE) as u32),
    ]);
    let has_converged = change.lt(graph.number(CHI2_TOLERANCE, CHI2.fraction));
    let is_wide =
        change.gt(graph.number(0.01, CHI2.fraction)) & change.gt(chi2.times_power_of_two(-8));
    graph.flag((is_cycle & is_wide).named("wide_cycle"));
    let has_settled = early.map_or(graph.integer(0), |gain_exponent| {
        let (moved, is_far) = movement(SOI, next.mantissa[SOI].format().fraction);
        let is_small = (moved.exponent() + next.exponent[SOI] + gain_exponent).le(SETTLED_GEV)
            | moved
                .abs()
                .lt(next.mantissa[SOI].times_power_of_two(SETTLED_SHARE));
        let is_steady =
            change.floor(-STEADY_CHI2).equals(0) | change.lt(chi2.times_power_of_two(STEADY_CHI2));
        graph.all([
            iterations.ge(2),
            !is_far,
            is_small,
            is_steady,
            chi2.floor(0).lt(PLAIN_CHI2),
        ])
    });
    let is_last = iterations.ge(MAX_ITERATIONS);
    [
        graph.any([is_cycle, only_jitters, has_converged, has_settled, is_last]),
        may_stop_short,
    ]
}
