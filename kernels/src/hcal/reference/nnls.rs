//! Non-negative least squares by an active set, which each call takes over from the last.

use super::linalg::{cholesky, dot};
use super::{Matrix, Vector, sum};
use crate::hcal::SAMPLES;

const MAX_PASSES: u32 = 500;

pub struct ActiveSet {
    pub amplitudes: Vector,
    /// The pulses, with the `free` ones first.
    order: [usize; SAMPLES],
    free: usize,
    /// The last call met normal equations that float32 cannot factor, so it may have stopped short.
    pub is_stuck: bool,
}

impl ActiveSet {
    pub fn new() -> Self {
        Self {
            amplitudes: Vector::default(),
            order: std::array::from_fn(|j| j),
            free: 0,
            is_stuck: false,
        }
    }

    /// Minimises `x·gram·x / 2 - target·x` over `x ≥ 0`.
    pub fn minimise(&mut self, gram: &Matrix, target: &Vector) {
        self.is_stuck = false;
        let mut tolerance = 1e-11;
        let mut last_pick = (0, 0.0);
        let mut factor = Factor::default();
        for pass in 0.. {
            if pass > 0 || self.free == 0 {
                let Some(pick) = self.steepest(gram, target) else {
                    return;
                };
                if f64::from(pick.1) < tolerance || pick == last_pick || pass >= MAX_PASSES {
                    return;
                }
                last_pick = pick;
                self.order.swap(self.free, self.free + pick.0);
                self.free += 1;
            }
            self.settle(gram, target, &mut factor);
            if (pass + 1) % 10 == 0 {
                tolerance *= 10.0;
            }
        }
    }

    /// The largest gradient among the pulses held at zero, and its position among them.
    fn steepest(&self, gram: &Matrix, target: &Vector) -> Option<(usize, f32)> {
        let held = self.order[self.free..].iter();
        let gradients = held
            .map(|&j| target[j] - dot(&gram[j], &self.amplitudes))
            .enumerate();
        gradients
            .filter(|(_, gradient)| !gradient.is_nan())
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    /// Moves toward the free pulses' unconstrained solution, dropping each that reaches zero.
    fn settle(&mut self, gram: &Matrix, target: &Vector, factor: &mut Factor) {
        while self.free > 0 {
            let free = &self.order[..self.free];
            let solution = factor.solve(free, gram, target);
            let solution = &solution[..self.free];
            if solution.iter().any(|s| s.is_nan()) {
                self.is_stuck = true;
                return;
            }
            if solution.iter().all(|&s| s > 0.0) {
                free.iter()
                    .zip(solution)
                    .for_each(|(&j, &s)| self.amplitudes[j] = s);
                return;
            }
            let (mut step, mut blocking) = (f32::MAX, 0);
            for (position, (&j, &s)) in free.iter().zip(solution).enumerate() {
                let reach = self.amplitudes[j] / (self.amplitudes[j] - s);
                if s <= 0.0 && reach < step {
                    (step, blocking) = (reach, position);
                }
            }
            for (&j, &s) in free.iter().zip(solution) {
                self.amplitudes[j] += step * (s - self.amplitudes[j]);
            }
            self.amplitudes[free[blocking]] = 0.0;
            self.free -= 1;
            self.order.swap(self.free, blocking);
            factor.rows = blocking;
        }
    }
}

/// The Cholesky factor of the free pulses' Gram matrix, whose first `rows` rows are up to date.
#[derive(Default)]
struct Factor {
    lower: Matrix,
    rows: usize,
}

impl Factor {
    fn solve(&mut self, free: &[usize], gram: &Matrix, target: &Vector) -> Vector {
        let size = free.len();
        cholesky(&mut self.lower, self.rows..size, |i, j| {
            gram[free[i]][free[j]]
        });
        self.rows = size;
        let (lower, mut u) = (&self.lower, Vector::default());
        for i in 0..size {
            u[i] = (target[free[i]] - dot(&lower[i][..i], &u[..i])) / lower[i][i];
        }
        for i in (0..size).rev() {
            u[i] = (u[i] - sum((i + 1..size).map(|k| lower[k][i] * u[k]))) / lower[i][i];
        }
        u
    }
}
