//! The loop: block pivoting finds each non-negative solution, and CMSSW's rule says when to stop.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Iteration, Pass, Record, Value, record};

use super::covariance::covariance;
use super::setup::{COUNTS, Problem};
use super::step::{Start, Step, TAIL, step};
use super::tables::Tables;
use super::{Parameters, Vector};
use crate::multifit::{SAMPLES, SIGNAL};
use crate::solve::{BLOCK_MOVES, CHI2, Choice};

pub const AMPLITUDE: Format = Format::unsigned(26, 9);
const ITERATIONS: Format = Format::unsigned(6, 0);
const CHI2_TOLERANCE: f64 = 1e-3;
/// A fit beyond either is too sensitive to rounding.
const TRUSTED_CHI2: i64 = 256;
const TRUSTED_ITERATIONS: i64 = 12;
/// 2^this of a standard deviation is a violation: at first, and once pulses move one at a time.
const VIOLATIONS: [i32; 2] = [-13, -10];
/// The last row of the dual form is no pulse, and is always held.
const PULSES: usize = SAMPLES - 1;
/// Pulse 0 has little in later rows.
const TAIL_ROWS: usize = 3;

pub struct Fitted<'g> {
    pub amplitudes: Vector<'g>,
    pub chi2: Value<'g>,
    pub iterations: Value<'g>,
    pub passes: Value<'g>,
    pub capped: Value<'g>,
    pub imprecise: Value<'g>,
}

record! {
    /// What goes round the ring. The first five are from the last accepted pass.
    struct State {
        amplitude: [i64; SAMPLES] = AMPLITUDE,
        chi2: i64 = CHI2,
        chi2_before: i64 = CHI2,
        iterations: u8 = ITERATIONS,
        imprecise: bool,
        tail: i64 = TAIL,
        residual: [i64; SAMPLES] = COUNTS,
        is_held: [bool; PULSES],
        rejected: u8 = Format::unsigned(2, 0),
    }
}

/// Ends the set-up stage and starts the results stage.
pub fn fit<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    tables: &Tables,
    problem: &Problem<'g>,
    skip: Value<'g>,
) -> Fitted<'g> {
    let first = State {
        residual: problem.unconstrained,
        is_held: first_guess(graph, tables, problem),
        ..State::gather(&mut || graph.integer(0))
    };
    let iteration = Iteration {
        name: "pass",
        then: "results",
        interval: parameters.pass_interval,
        cap: parameters.pass_cap,
        slots: parameters.slots,
        state: State::fields().starting(first),
        skip,
    };
    let finished = graph.iterate(iteration, |state| {
        let last = State::collect(state.to_vec());
        pass(graph, parameters, tables, problem, last)
    });
    let last = State::collect(finished.state);
    graph.flag(finished.capped);
    graph.flag(last.chi2.ge(TRUSTED_CHI2).named("large_chi2"));
    let is_slow = last.iterations.gt(TRUSTED_ITERATIONS);
    graph.flag(is_slow.named("many_iterations"));
    // If no pass was accepted, the unconstrained amplitude stands in.
    let (mut amplitudes, is_unsettled) =
        (last.amplitude, finished.capped & last.iterations.equals(0));
    amplitudes[SIGNAL] = is_unsettled.select(
        last.residual[SIGNAL - 1].clip(AMPLITUDE),
        amplitudes[SIGNAL],
    );
    Fitted {
        amplitudes,
        chi2: last.chi2,
        iterations: last.iterations,
        passes: finished.passes,
        capped: finished.capped,
        imprecise: last.imprecise | graph.take_flags(),
    }
}

/// The pulses to hold at first: those that are not positive once pulse 0 has taken all of the first row.
/// Any guess leads to the same solution, and a good one saves passes.
fn first_guess<'g>(
    graph: &'g Builder,
    tables: &Tables,
    problem: &Problem<'g>,
) -> [Value<'g>; PULSES] {
    let shares = tables
        .tail
        .read(graph, problem.set)
        .tail
        .map(|share| share.floor(8));
    let coarse = problem.unconstrained.map(|amplitude| amplitude.floor(3));
    from_fn(|i| match i {
        0 => graph.integer(1),
        1..TAIL_ROWS => (coarse[i] * shares[0]).le(coarse[0].positive_part() * shares[i]),
        _ => !problem.unconstrained[i].gt(0),
    })
}

fn pass<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    tables: &Tables,
    problem: &Problem<'g>,
    last: State<Graph<'g>>,
) -> Pass<'g> {
    let covariance = graph.block(
        "covariance",
        "The covariance at the last amplitudes",
        || covariance(graph, parameters, tables, problem, &last.amplitude),
    );
    let is_held = from_fn(|i| last.is_held.get(i).copied().unwrap_or(graph.integer(1)));
    let solution = graph.block("solve", "The best amplitudes, with some held at 0", || {
        let start = Start {
            tail: last.tail,
            residuals: last.residual,
            is_held,
        };
        let (precision, shares) = (parameters.precision(), tables.tail.read(graph, problem.set));
        step(graph, &precision, (problem, &shares), &covariance, start)
    });
    solution.doubts.iter().for_each(|&doubt| graph.flag(doubt));
    let choice = graph.block("choose", "Finds the pulses that must change sides", || {
        let violates = violations(graph, &solution, &last);
        Choice::new(graph, &last.is_held, &violates, last.rejected)
    });
    let kept = State {
        tail: solution.tail,
        residual: solution.residuals,
        is_held: choice.is_held,
        rejected: choice.rejected,
        ..last
    };
    let found = |j: usize| {
        if j == 0 {
            solution.tail
        } else {
            is_held[j - 1].select(0, solution.amplitudes[j - 1])
        }
    };
    // A rejected pass only chooses the next set to hold, so its flags do not count.
    let updated = State {
        amplitude: from_fn(|j| found(j).clip(AMPLITUDE)),
        chi2: solution.chi2,
        chi2_before: last.chi2,
        iterations: (last.iterations + 1).clip(ITERATIONS),
        imprecise: last.imprecise | graph.take_flags(),
        rejected: graph.integer(0),
        ..kept
    };
    let stops = graph.block("stop", "Applies the stopping rule", || {
        stop(graph, &last, &updated)
    });
    choice.end_pass(State::to_vec(updated), State::to_vec(kept), stops)
}

fn violations<'g>(
    graph: &'g Builder,
    solution: &Step<'g>,
    last: &State<Graph<'g>>,
) -> [Value<'g>; PULSES] {
    let is_stubborn = last.rejected.ge(BLOCK_MOVES);
    let [small, large] = VIOLATIONS.map(|power| graph.integer(1).times_power_of_two(power));
    // Pulse 0 can stand in for the next, so rounding alone would free and hold that one for ever.
    let least_multiplier = is_stubborn.select(large, small).max(solution.blur);
    let least_power = is_stubborn.select(i64::from(VIOLATIONS[1]), i64::from(VIOLATIONS[0]));
    from_fn(|i| {
        let amplitude = solution.amplitudes[i];
        let is_negative =
            amplitude.is_negative() & amplitude.exponent().gt(solution.units[i] + least_power);
        last.is_held[i].select(solution.multipliers[i].gt(least_multiplier), is_negative)
    })
}

fn stop<'g>(graph: &'g Builder, last: &State<Graph<'g>>, next: &State<Graph<'g>>) -> Value<'g> {
    let tolerance = graph.number(CHI2_TOLERANCE, CHI2.fraction);
    let change = (next.chi2 - last.chi2).abs();
    let return_gap = (next.chi2 - last.chi2_before).abs();
    // CMSSW runs a cycle of two to its last iteration, which is an even one.
    let is_cycle = graph.all([
        next.iterations.ge(6),
        !next.iterations.bits(0, 1),
        return_gap.lt(tolerance) | return_gap.lt(next.chi2.times_power_of_two(-12)),
        return_gap.lt(change.times_power_of_two(-3)),
    ]);
    // A large pulse's chi-square jitters with the rounding of its covariance.
    let only_jitters = next.iterations.ge(4) & change.lt(next.chi2.times_power_of_two(-11));
    graph.any([change.lt(tolerance), is_cycle, only_jitters])
}
