//! The fit in CMSSW's form: whiten the templates, then solve the normal equations by an active set.
//! It never inverts the templates, so it serves where the dual form cannot be trusted.

use std::array::from_fn;

use super::layout::{SAMPLES, SOI};
use super::progress::Progress;
use super::pulses::{Pulse, reach};
use super::samples::Window;
use super::{Column, Matrix};
use crate::lanes::{F32, Mask, Target, U32, carried, repeat};
use crate::solve::{Factors, dot};

const MAX_PICKS: u32 = 500;
const GRADIENT_TOLERANCE: f32 = 1e-11;
/// The tolerance grows tenfold after this many passes.
const PASSES_PER_DECADE: u32 = 10;

carried! {
    struct Outer {
        progress: Progress,
        /// A bit for each pulse that is not held at zero.
        free: U32,
    }
}

carried! {
    struct ActiveSet {
        amplitudes: Column,
        free: U32,
        /// 1 if the next step starts by freeing a pulse.
        picks: U32,
        last_pick: U32,
        last_gradient: F32,
        passes: U32,
        next_decade: U32,
        tolerance: F32,
    }
}

/// The gradient of a template of zeros is 0, so it is never picked.
fn template(window: &Window, pulse: usize) -> Column {
    Pulse::new(window, pulse, SOI)
        .template
        .map(|share| share.only(window.amplitudes[pulse].above(0.0)))
}

pub fn fit(window: &Window, target: Target) -> Progress {
    let y = window.amplitudes;
    // A device reads the pulses again for each use, from an address that no compiler can see to be the same.
    let tied = |free: U32, occasion: u32| match target {
        Target::Cpu => *window,
        Target::Device => {
            let zero = free & window.hidden_zero(occasion);
            Window {
                amplitudes: y.map(|y| (y.bits() | zero).float()),
                ..*window
            }
        }
    };
    // On the CPU they are so made once, before the loop.
    for pulse in 0..SAMPLES {
        _ = (
            template(window, pulse),
            Pulse::new(window, pulse, SOI).spreads(),
        );
    }
    let start = Outer {
        progress: Progress::start(),
        free: U32::zero(),
    };
    let end = repeat(true.into(), start, |outer, active| {
        let (x, mut covariance) = (outer.progress.amplitudes, window.noise());
        for j in 0..SAMPLES {
            let pulse = Pulse::new(&tied(outer.free, 0), j, SOI);
            for row in reach(j, SOI) {
                for k in reach(j, SOI).start..=row {
                    covariance[row][k] =
                        (x[j] * x[j]).mul_add(pulse.spread(row, k), covariance[row][k]);
                }
            }
        }
        let factors = Factors::new(&covariance, [true.into(); SAMPLES]);
        let (measured, _) = factors.whiten(y);
        let (mut whitened, mut gram, mut goal) = ([y; SAMPLES], [y; SAMPLES], y);
        for j in 0..SAMPLES {
            let weighted;
            (whitened[j], weighted) = factors.whiten(template(&tied(outer.free, 1), j));
            goal[j] = dot(&weighted, &measured);
            for k in 0..=j {
                gram[j][k] = dot(&weighted, &whitened[k]);
                gram[k][j] = gram[j][k];
            }
        }
        let ActiveSet {
            amplitudes, free, ..
        } = minimise(&gram, &goal, x, outer.free, active);

        let mut residual = y;
        for j in 0..SAMPLES {
            let template = template(&tied(free, 2), j);
            for s in reach(j, SOI) {
                residual[s] = residual[s].less_product(amplitudes[j], template[s]);
            }
        }
        let (whitened, weighted) = factors.whiten(residual);
        let pivots = (0..SAMPLES).map(|s| factors.lower[s][s].above(0.0));
        let is_covariance = pivots.fold(Mask::from(true), |all, is_positive| all & is_positive);
        let chi2 = is_covariance.select(dot(&whitened, &weighted), f32::NAN.into());
        let (progress, last) = outer.progress.advance(amplitudes, chi2);
        (Outer { progress, free }, last | !is_covariance)
    });
    end.progress
}

/// Minimises `x·gram·x / 2 - target·x` over `x ≥ 0`, starting from the last iteration's solution.
fn minimise(
    gram: &Matrix,
    target: &Column,
    amplitudes: Column,
    free: U32,
    active: Mask,
) -> ActiveSet {
    let start = ActiveSet {
        amplitudes,
        free,
        picks: free.equals(0).then(1),
        last_pick: U32::zero(),
        last_gradient: F32::zero(),
        passes: U32::zero(),
        next_decade: U32::from(PASSES_PER_DECADE),
        tolerance: F32::from(GRADIENT_TOLERANCE),
    };
    repeat(active, start, |set, _| {
        let (picked, done) = set.pick(gram, target);
        (done.select(set, picked.solve(gram, target)), done)
    })
}

impl ActiveSet {
    /// Frees the held pulse of the largest gradient, if it is time to. Also says if none is left.
    fn pick(self, gram: &Matrix, target: &Column) -> (Self, Mask) {
        let (mut pick, mut steepest) = (U32::zero(), F32::zero());
        for j in 0..SAMPLES {
            let gradient = target[j] - dot(&gram[j], &self.amplitudes);
            let better = gradient.above(steepest) & !self.free.has(1 << j);
            pick = better.select(U32::from(1 << j), pick);
            steepest = better.select(gradient, steepest);
        }
        let repeated = pick.equals(self.last_pick) & steepest.equals(self.last_gradient);
        let exhausted = steepest.below(self.tolerance) | repeated | !self.passes.below(MAX_PICKS);
        let picked = Self {
            free: self.free | pick,
            last_pick: pick,
            last_gradient: steepest,
            ..self
        };
        let picks = self.picks.has(1);
        (picks.select(picked, self), picks & exhausted)
    }

    /// Moves toward the free pulses' unconstrained solution, until the first of them reaches zero.
    fn solve(self, gram: &Matrix, target: &Column) -> Self {
        let x = self.amplitudes;
        let free = from_fn(|j| self.free.has(1 << j));
        // Late templates are nearly dependent: a pulse looks like the tail of the one before.
        let factors = Factors::of_semidefinite(gram, free);
        let scaled = factors.substitute(factors.whiten(*target).0);
        let solution: Column = from_fn(|j| (scaled[j] * factors.inverse_pivots[j]).only(free[j]));

        let (mut blocking, mut step) = (U32::zero(), F32::from(f32::MAX));
        let mut solved = Mask::from(true);
        for j in 0..SAMPLES {
            let is_number = factors.lower[j][j].above(0.0) & solution[j].equals(solution[j]);
            solved = solved & (is_number | !free[j]);
            let reach = (x[j] / (x[j] - solution[j])).only(x[j].above(0.0));
            let nearer = free[j] & !solution[j].above(0.0) & reach.below(step);
            blocking = nearer.select(U32::from(1 << j), blocking);
            step = nearer.select(reach, step);
        }
        let blocked = solved & !blocking.equals(0);
        let partway = from_fn(|j| {
            step.mul_add(solution[j] - x[j], x[j])
                .only(!blocking.has(1 << j))
        });
        let free = self.free ^ blocking.only(blocked);
        let ends_pass = !blocked | free.equals(0);
        let passes = self.passes + ends_pass.then(1);
        let new_decade = passes.equals(self.next_decade);
        Self {
            amplitudes: blocked.select(partway, solved.select(solution, x)),
            free,
            picks: ends_pass.then(1),
            passes,
            next_decade: self.next_decade + new_decade.then(PASSES_PER_DECADE),
            tolerance: new_decade.select(self.tolerance * 10.0, self.tolerance),
            ..self
        }
    }
}
