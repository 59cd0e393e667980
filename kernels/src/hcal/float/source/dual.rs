//! The fit in its dual form. The template matrix `P` is inverted once, and each pass then takes one
//! factorisation: of the covariance `Σ` of the unconstrained amplitudes `a = P⁻¹ y`, over the pulses
//! held at zero. It follows CMSSW's sequence of iterates, and says where rounding may have led it off.

use std::array::from_fn;

use super::layout::SAMPLES;
use super::progress::Progress;
use super::pulses::{Pulse, reach};
use super::samples::Window;
use super::tables::Shared;
use super::{Column, Matrix};
use crate::lanes::{F32, Mask, Target, U32, carried, phase, repeat};
use crate::solve::{Factors, dot};

/// In this form a pulse reaches only one sample before its own.
const LEAD: usize = 1;
/// A pulse's time uncertainty is followed this many amplitudes back, where it fades geometrically.
const REACH: usize = 2;

/// The dual form is trusted only within these limits.
const MAX_PASSES: u32 = 24;
const MAX_CHI2: f32 = 256.0;
const MIN_TEMPLATE_PIVOT: f32 = 0.25;
const MIN_RELATIVE_PIVOT: f32 = 1.0 / 256.0;
/// Of the variance that `REACH` leaves out, relative to the noise.
const MAX_NEGLECTED: f32 = 1e-5;

/// After this many rejected passes in a row only one pulse changes sides, which ends cycles.
const MAX_BLOCK_MOVES: u32 = 3;

/// `P = L R D`: `L` is unit lower, `R` unit upper bidiagonal and `D` diagonal. The fit works on
/// `D x`, so that solving needs no scaling.
struct Templates {
    /// The row operations that apply `(L R)⁻¹`: from a row, subtract a factor times another.
    steps: Vec<(usize, F32, usize)>,
    /// `R`'s superdiagonal, by column.
    upper: Column,
    pivots: Column,
}

impl Templates {
    fn new(mut columns: Matrix) -> Self {
        let mut steps = Vec::new();
        for j in 0..SAMPLES {
            for row in j + 1..reach(j, LEAD).end {
                let factor = columns[j][row] * columns[j][j].recip();
                columns[j + 1][row] = columns[j + 1][row].less_product(factor, columns[j + 1][j]);
                steps.push((row, factor, j));
            }
        }
        let upper: Column = from_fn(|j| columns[j][j.saturating_sub(1)] * columns[j][j].recip());
        steps.extend((1..SAMPLES).rev().map(|j| (j - 1, upper[j], j)));
        Self {
            steps,
            upper,
            pivots: from_fn(|j| columns[j][j]),
        }
    }

    /// `(L R)⁻¹ v`, where `v` is zero above the row `first`.
    fn solve(&self, mut v: Column, first: usize) -> Column {
        for &(row, factor, from) in &self.steps {
            if from >= first || from > row {
                v[row] = v[row].less_product(factor, v[from]);
            }
        }
        v
    }

    /// `(L R)⁻¹ M (L R)⁻ᵀ`.
    fn transform(&self, mut m: Matrix) -> Matrix {
        for &(row, factor, from) in &self.steps {
            m[row][row] = m[row][row].less_product(factor, m[row][from]);
            for k in (0..SAMPLES).filter(|&k| k != row) {
                m[row][k] = m[row][k].less_product(factor, m[from][k]);
                m[k][row] = m[row][k];
            }
            m[row][row] = m[row][row].less_product(factor, m[row][from]);
        }
        m
    }
}

/// A bit for each pulse that the first iteration will probably leave free, from a Gauss-Seidel sweep each way
/// over the gradients. That takes a fifth of a pass's work, and a wrong guess only costs more passes.
fn likely_free(noise: &Matrix, unconstrained: Column, is_live: [Mask; SAMPLES]) -> U32 {
    let (mut amplitudes, mut gradients) = (unconstrained, [F32::zero(); SAMPLES]);
    let mut update = |j: usize, others: &mut dyn Iterator<Item = usize>| {
        let less = |rest: F32, k: usize| rest.less_product(noise[j][k], gradients[k]);
        amplitudes[j] = others.fold(amplitudes[j], less);
        let ceiling = F32::from(f32::MAX).only(!is_live[j]);
        gradients[j] = (amplitudes[j] * noise[j][j].recip()).min(ceiling);
    };
    (0..SAMPLES).for_each(|j| update(j, &mut (0..j)));
    ((0..SAMPLES).rev()).for_each(|j| update(j, &mut (j + 1..SAMPLES).rev()));
    U32::from_masks(amplitudes.map(|amplitude| amplitude.above(0.0)))
}

/// What no pass changes.
struct Problem {
    unconstrained: Column,
    /// `D⁻¹`.
    scales: Column,
    noise: Matrix,
    /// With their changes in the amplitudes' terms.
    pulses: [Pulse; SAMPLES],
    /// What each one's time uncertainty adds to `Σ`, for an amplitude of 1.
    spreads: [Matrix; SAMPLES],
    /// A bit for each pulse that may be fitted.
    live: U32,
    likely_free: U32,
    trusted: Mask,
    zero: U32,
}

impl Problem {
    fn new(window: &Window) -> Self {
        let y = window.amplitudes;
        let pulses = Pulse::all(window, LEAD);
        let templates = Templates::new(from_fn(|j| pulses[j].template));
        let scales = templates.pivots.map(F32::recip);
        let noise = templates.transform(window.noise());
        let (unconstrained, is_live) = (templates.solve(y, 0), y.map(|y| y.above(0.0)));
        // Before the pulses, whose work fills its waits.
        let likely_free = likely_free(&noise, unconstrained, is_live);
        let mut trusted = Shared::read().is_banded;
        // This form never factors the noise, so it would not notice one that is not positive.
        for s in 1..SAMPLES {
            let limit = window.variances[s] * window.variances[s - 1] * 0.25;
            trusted = trusted & (window.couplings[s] * window.couplings[s]).below(limit);
        }
        let pulses: [_; SAMPLES] = from_fn(|j| {
            let solve = |change| templates.solve(change, reach(j, LEAD).start);
            let solved = Pulse {
                odd: solve(pulses[j].odd),
                even: solve(pulses[j].even),
                ..pulses[j]
            };
            // Made now, while their factors are in registers.
            _ = solved.spreads();
            trusted = trusted & templates.pivots[j].above(MIN_TEMPLATE_PIVOT);
            if j > REACH {
                let top = j - REACH;
                let neglected = solved.odd[top] * templates.upper[top] * y[j] * scales[j];
                trusted = trusted
                    & (neglected * neglected).below(noise[top - 1][top - 1] * MAX_NEGLECTED);
            }
            solved
        });
        let spreads = pulses.map(|pulse| pulse.spreads());
        phase(spreads);
        phase((likely_free, trusted));
        Self {
            unconstrained,
            scales,
            noise,
            pulses,
            spreads,
            live: U32::from_masks(is_live),
            likely_free,
            trusted,
            zero: window.hidden_zero(0),
        }
    }

    fn pass(&self, state: State, target: Target) -> (State, Mask) {
        let squares = state.progress.amplitudes.map(|x| x * x);
        let add = |matrix: &mut Matrix, j: usize, k: usize| {
            let pulse = self.pulses[j].tied_to(state.held & self.zero);
            for row in k..SAMPLES {
                let spread = match target {
                    Target::Cpu => self.spreads[j][row][k],
                    Target::Device => pulse.spread(row, k),
                };
                matrix[row][k] = squares[j].mul_add(spread, matrix[row][k]);
            }
        };
        let (mut matrix, held) = (self.noise, from_fn(|j| state.held.has(1 << j)));
        let (factors, [(whitened, weighted)]) = match target {
            Target::Cpu => {
                let column = |k: usize| {
                    (0..SAMPLES.min(k + REACH + 1)).for_each(|j| add(&mut matrix, j, k));
                    matrix.map(|row| row[k])
                };
                Factors::with_whitened(column, held, [self.unconstrained])
            }
            // The same sums, in an order that takes fewer registers.
            Target::Device => {
                for j in 0..SAMPLES {
                    (j.saturating_sub(REACH)..SAMPLES).for_each(|k| add(&mut matrix, j, k));
                }
                let factors = Factors::new(&matrix, held);
                let sides = [factors.whiten(self.unconstrained)];
                (factors, sides)
            }
        };
        let chi2 = dot(&whitened, &weighted);
        // The amplitude of a free pulse, and the gradient of a held one.
        let values = factors.substitute(whitened);

        let positive = U32::from_masks(values.map(|value| value.above(0.0)));
        let losses = (1..SAMPLES).map(|j| factors.diagonal[j] * factors.inverse_pivots[j].abs());
        let cancellation = losses.fold(F32::zero(), |worst, loss| loss.max(worst));
        let violators = (positive ^ state.held ^ u32::MAX) & self.live;
        let accepted = violators.equals(0);
        let lowest = violators & (U32::zero() - violators);
        let moved = state
            .rejections
            .below(MAX_BLOCK_MOVES)
            .select(violators, lowest);

        let amplitudes = from_fn(|j| (values[j] * self.scales[j]).only(!held[j]));
        let (progress, last) = state.progress.advance(amplitudes, chi2);
        let sound = cancellation.below(1.0 / MIN_RELATIVE_PIVOT)
            & (chi2.below(MAX_CHI2) | !accepted | !last)
            & state.passes.below(MAX_PASSES - 1);
        let mut next = State {
            progress: accepted.select(progress, state.progress),
            held: state.held ^ moved,
            rejections: (state.rejections + 1).only(!accepted),
            passes: state.passes + 1,
        };
        next.progress.iterations = next.progress.iterations.only(sound);
        (next, (accepted & last) | !sound)
    }
}

carried! {
    struct State {
        progress: Progress,
        /// A bit for each pulse that is held at zero.
        held: U32,
        rejections: U32,
        passes: U32,
    }
}

/// A fit that cannot be trusted has 0 iterations.
pub fn fit(window: &Window, target: Target) -> Progress {
    let problem = Problem::new(window);
    let free = problem.likely_free & problem.live;
    let start = State {
        progress: Progress::start(),
        held: free ^ ((1 << SAMPLES) - 1),
        rejections: U32::zero(),
        passes: U32::zero(),
    };
    repeat(problem.trusted, start, |state, _| {
        problem.pass(state, target)
    })
    .progress
}
