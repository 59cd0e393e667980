//! Non-negative least squares in scalar floats, operation for operation as CMSSW's. Its active set is
//! taken over from the last call, and the order of every sum is fixed.

use std::array::from_fn;

const MAX_PASSES: u32 = 500;

pub type Vector<const N: usize> = [f32; N];
pub type Matrix<const N: usize> = [Vector<N>; N];

/// Where CMSSW's two callers differ.
#[derive(Clone, Copy)]
pub struct Quirks {
    /// After so many passes the least gradient that counts grows by this factor.
    pub passes_to_loosen: u32,
    pub loosening: f64,
    /// If no step is a number, the first pulse is zeroed, and not the first free one.
    pub zeroes_pulse_0_when_lost: bool,
}

/// Fits the pulses under a covariance, of which only the lower triangle is read. Gives the chi-square.
#[inline]
pub fn whitened_fit<const N: usize>(
    state: &mut ActiveSet<N>,
    covariance: &Matrix<N>,
    pulses: &Matrix<N>,
    samples: &Vector<N>,
) -> f32 {
    let mut lower = [[0.0; N]; N];
    cholesky(&mut lower, 0..N, |row, column| covariance[row][column]);
    let whitened: Matrix<N> = from_fn(|j| whiten(&lower, &pulses[j]));
    let measured = whiten(&lower, samples);
    let gram = from_fn(|i| from_fn(|j| dot(&whitened[i], &whitened[j])));
    state.minimise(&gram, &from_fn(|j| dot(&whitened[j], &measured)));

    let mut residual = samples.map(|y| -y);
    for (amplitude, pulse) in state.amplitudes.iter().zip(pulses) {
        residual = from_fn(|s| residual[s] + amplitude * pulse[s]);
    }
    let residual = whiten(&lower, &residual);
    dot(&residual, &residual)
}

/// Ascending from 0.
pub fn sum(terms: impl IntoIterator<Item = f32>) -> f32 {
    terms.into_iter().fold(0.0, |total, term| total + term)
}

pub struct ActiveSet<const N: usize> {
    quirks: Quirks,
    pub amplitudes: Vector<N>,
    /// The pulses, with the `free` ones first.
    order: [usize; N],
    free: usize,
    /// The last call met normal equations that float32 cannot factor, so it may have stopped short.
    pub is_stuck: bool,
}

impl<const N: usize> ActiveSet<N> {
    pub fn new(quirks: Quirks) -> Self {
        Self {
            quirks,
            amplitudes: [0.0; N],
            order: std::array::from_fn(|j| j),
            free: 0,
            is_stuck: false,
        }
    }

    /// Minimises `x·gram·x / 2 - target·x` over `x ≥ 0`.
    fn minimise(&mut self, gram: &Matrix<N>, target: &Vector<N>) {
        self.is_stuck = false;
        let mut tolerance = 1e-11;
        let mut last_pick = (0, 0.0);
        let mut factor = Factor {
            lower: [[0.0; N]; N],
            rows: 0,
        };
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
            if (pass + 1) % self.quirks.passes_to_loosen == 0 {
                tolerance *= self.quirks.loosening;
            }
        }
    }

    /// The largest gradient among the pulses held at zero, and its position among them.
    fn steepest(&self, gram: &Matrix<N>, target: &Vector<N>) -> Option<(usize, f32)> {
        let held = self.order[self.free..].iter();
        let gradients = held
            .map(|&j| target[j] - dot(&gram[j], &self.amplitudes))
            .enumerate();
        gradients
            .filter(|(_, gradient)| !gradient.is_nan())
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    /// Moves toward the free pulses' unconstrained solution, dropping each that reaches zero.
    fn settle(&mut self, gram: &Matrix<N>, target: &Vector<N>, factor: &mut Factor<N>) {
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
            let is_lost = step == f32::MAX && self.quirks.zeroes_pulse_0_when_lost;
            self.amplitudes[if is_lost { 0 } else { free[blocking] }] = 0.0;
            self.free -= 1;
            self.order.swap(self.free, blocking);
            factor.rows = blocking;
        }
    }
}

/// The Cholesky factor of the free pulses' Gram matrix, whose first `rows` rows are up to date.
struct Factor<const N: usize> {
    lower: Matrix<N>,
    rows: usize,
}

impl<const N: usize> Factor<N> {
    fn solve(&mut self, free: &[usize], gram: &Matrix<N>, target: &Vector<N>) -> Vector<N> {
        let size = free.len();
        cholesky(&mut self.lower, self.rows..size, |i, j| {
            gram[free[i]][free[j]]
        });
        self.rows = size;
        let (lower, mut u) = (&self.lower, [0.0; N]);
        for i in 0..size {
            u[i] = (target[free[i]] - dot(&lower[i][..i], &u[..i])) / lower[i][i];
        }
        for i in (0..size).rev() {
            u[i] = (u[i] - sum((i + 1..size).map(|k| lower[k][i] * u[k]))) / lower[i][i];
        }
        u
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum(a.iter().zip(b).map(|(a, b)| a * b))
}

/// Fills `rows` of the lower Cholesky factor, with no pivoting and no guard. Earlier rows must be there.
#[inline]
fn cholesky<const N: usize>(
    lower: &mut Matrix<N>,
    rows: std::ops::Range<usize>,
    entry: impl Fn(usize, usize) -> f32,
) {
    for i in rows {
        for j in 0..i {
            lower[i][j] = (entry(i, j) - dot(&lower[i][..j], &lower[j][..j])) / lower[j][j];
        }
        lower[i][i] = (entry(i, i) - dot(&lower[i][..i], &lower[i][..i])).sqrt();
    }
}

/// Solves `lower · u = v`, subtracting one product at a time.
#[inline]
fn whiten<const N: usize>(lower: &Matrix<N>, v: &Vector<N>) -> Vector<N> {
    let mut u = *v;
    for (i, row) in lower.iter().enumerate() {
        u[i] = (0..i).fold(v[i], |rest, k| rest - u[k] * row[k]) / row[i];
    }
    u
}
