//! One step of block pivoting: the best amplitudes with some held at zero, and which to hold next.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Pass, Value};

use super::{
    CHI2, Ldl, Matrix, NEGLIGIBLE, Precision, ScaledMatrix, ScaledVector, Vector, symmetric,
};

/// The amplitudes are summed with this many more bits, since any bias there is the energy's.
const FINER_BITS: i32 = 3;
/// After this many rejected steps in a row only one amplitude moves at a time, which ends cycles.
pub const BLOCK_MOVES: i64 = 3;

/// Each amplitude is over the power of two of its row of the covariance.
pub struct Nnls<'g, const N: usize> {
    /// Of those that are free.
    pub amplitudes: Vector<'g, N>,
    /// Of the constraints on the others. A positive one says that its amplitude should be free.
    pub multipliers: Vector<'g, N>,
    pub chi2: Value<'g>,
    /// As [`Ldl::doubts`].
    pub doubts: Vec<Value<'g>>,
    is_held: Vector<'g, N>,
}

/// What the next step holds at zero.
pub struct Choice<'g, const N: usize> {
    /// No constraint is violated, so this step's amplitudes are the solution.
    pub accepted: Value<'g>,
    pub is_held: Vector<'g, N>,
    /// The rejected steps in a row, if this is one. It takes 2 bits.
    pub rejected: Value<'g>,
}

impl<'g, const N: usize> Choice<'g, N> {
    /// `rejected` is the last step's.
    pub fn new(
        graph: &'g Builder,
        is_held: &Vector<'g, N>,
        violates: &Vector<'g, N>,
        rejected: Value<'g>,
    ) -> Self {
        let is_held = from_fn(|j| {
            let waits = rejected.ge(BLOCK_MOVES) & graph.any(violates[..j].iter().copied());
            is_held[j] ^ (violates[j] & !waits)
        });
        Self {
            accepted: (!graph.any(*violates)).named("accepted"),
            is_held,
            rejected: (rejected + 1).min(BLOCK_MOVES),
        }
    }

    /// Ends a pass with the state `updated` if it is accepted, and else with `kept`.
    pub fn end_pass(
        &self,
        updated: Vec<Value<'g>>,
        kept: Vec<Value<'g>>,
        stops: Value<'g>,
    ) -> Pass<'g> {
        let choose = |(updated, kept)| self.accepted.select(updated, kept);
        Pass {
            next: updated.into_iter().zip(kept).map(choose).collect(),
            done: self.accepted & stops,
        }
    }
}

/// The covariance of the held amplitudes. The free rows are those of a unit matrix.
pub fn held_block<'g, const N: usize>(
    graph: &'g Builder,
    covariance: &ScaledMatrix<'g, N>,
    is_held: &Vector<'g, N>,
) -> Matrix<'g, N> {
    symmetric(|i, k| {
        let otherwise = if i == k {
            graph.number(0.5, 1)
        } else {
            graph.integer(0)
        };
        (is_held[i] & is_held[k])
            .select(covariance.entries[i][k], otherwise)
            .named(format!("held{i}_{k}"))
    })
}

/// A free amplitude's row adds up to what the constraints take from it.
pub fn pulls<'g, const N: usize>(
    graph: &'g Builder,
    precision: &Precision,
    covariance: &ScaledMatrix<'g, N>,
    multipliers: &Vector<'g, N>,
    is_held: &Vector<'g, N>,
) -> Matrix<'g, N> {
    // A pair matters only if one is free and one held, so one product serves both.
    symmetric(|i, k| match i == k {
        true => graph.integer(0),
        false => {
            covariance.entries[i][k].expect(precision.narrow(0))
                * is_held[k].select(multipliers[k], multipliers[i])
        }
    })
}

impl<'g, const N: usize> Nnls<'g, N> {
    /// The covariance has its diagonal in [1/8, 1).
    pub fn step(
        graph: &'g Builder,
        precision: &Precision,
        covariance: &ScaledMatrix<'g, N>,
        unconstrained: &ScaledVector<'g, N>,
        is_held: &Vector<'g, N>,
    ) -> Self {
        let unconstrained = from_fn(|i| {
            let exponent = unconstrained.exponent - covariance.exponents[i];
            unconstrained.entries[i]
                .scale(exponent, precision.amplitude())
                .named(format!("scaled{i}"))
        });
        let held = held_block(graph, covariance, is_held);
        let ldl = graph.block("ldl", "Factors the held pulses' covariance", || {
            Ldl::new(graph, precision, &held)
        });
        let [whitened, divided] = graph.block("whiten", "Substitutes forwards", || {
            ldl.whiten(&from_fn(|j| is_held[j].select(unconstrained[j], 0)))
        });
        let multipliers = graph.block("multipliers", "Substitutes backwards", || {
            ldl.substitute(&divided)
        });
        let amplitudes = graph.block(
            "amplitudes",
            "What the constraints leave of the free amplitudes",
            || {
                let pulls = pulls(graph, precision, covariance, &multipliers, is_held);
                constrain(graph, precision, &pulls, &unconstrained, is_held)
            },
        );
        let squares = (0..N).map(|i| (whitened[i] * divided[i]).floor(CHI2.fraction + 2));
        let chi2 = graph.sum(squares).saturate(CHI2).named("chi2");
        Self {
            amplitudes,
            multipliers,
            chi2,
            doubts: ldl.doubts,
            is_held: *is_held,
        }
    }

    /// An amplitude that is not live stays held. `rejected` is the last step's.
    pub fn choose(
        &self,
        graph: &'g Builder,
        is_live: &Vector<'g, N>,
        rejected: Value<'g>,
    ) -> Choice<'g, N> {
        let negligible = graph.integer(1).times_power_of_two(NEGLIGIBLE);
        let violates: Vector<N> = from_fn(|j| {
            let wants_freedom = is_live[j] & self.multipliers[j].gt(negligible);
            self.is_held[j].select(wants_freedom, self.amplitudes[j].lt(-negligible))
        });
        Choice::new(graph, &self.is_held, &violates, rejected)
    }

    /// The amplitudes, with 0 for those that are held or negative.
    pub fn feasible(&self) -> Vector<'g, N> {
        from_fn(|j| self.is_held[j].select(0, self.amplitudes[j].positive_part()))
    }
}

fn constrain<'g, const N: usize>(
    graph: &'g Builder,
    precision: &Precision,
    pulls: &Matrix<'g, N>,
    unconstrained: &Vector<'g, N>,
    is_held: &Vector<'g, N>,
) -> Vector<'g, N> {
    let amplitude = precision.amplitude();
    from_fn(|i| {
        let pushes = pulls[i].map(|pull| -pull);
        let terms = pushes.into_iter().chain([unconstrained[i]]);
        let solved = graph
            .sum_to(amplitude.fraction + FINER_BITS, terms)
            .round(amplitude.fraction);
        graph
            .flag((solved.overflows(amplitude) & !is_held[i]).named(format!("large_amplitude{i}")));
        solved.wrap(amplitude).named(format!("solved{i}"))
    })
}
