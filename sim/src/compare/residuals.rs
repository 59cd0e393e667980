//! How far apart the energies are, and where.

use std::collections::BTreeMap;

use derive_more::AddAssign;
use serde::{Deserialize, Serialize};

/// Sums are of whole multiples of this, so that their order does not matter.
const QUANTUM: f64 = 1e-12;

/// NaN counts as the largest value.
pub(super) fn quanta(value: f64, largest: f64) -> i128 {
    (value.min(largest).max(-largest) / QUANTUM).round() as i128
}

pub(super) fn add_counts<K: Ord + Copy>(counts: &mut BTreeMap<K, u64>, more: &BTreeMap<K, u64>) {
    for (&key, count) in more {
        *counts.entry(key).or_default() += count;
    }
}

/// Counts of signed values in half decades of size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Histogram(BTreeMap<i8, u64>);

impl Histogram {
    /// Bins run from minus this to this. Bin 0 holds what is smaller than any other.
    pub const LAST_BIN: i8 = 24;

    /// The smallest size in a bin of either sign: 1e-9 in the first.
    pub fn lower_edge(bin: i8) -> f64 {
        10_f64.powf(f64::from(bin.abs() - 19) / 2.0)
    }

    pub fn bins(&self) -> impl Iterator<Item = (i8, u64)> {
        self.0.iter().map(|(&bin, &count)| (bin, count))
    }

    fn add(&mut self, value: f64) {
        let bin = (2.0 * value.abs().log10() + 19.0)
            .min(Self::LAST_BIN.into())
            .max(0.0) as i8;
        *self
            .0
            .entry(if value < 0.0 { -bin } else { bin })
            .or_default() += 1;
    }
}

/// The mean and the width of residuals, each held within a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moments {
    count: u64,
    sum: i128,
    sum_of_squares: i128,
}

impl Moments {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> f64 {
        self.sum as f64 * QUANTUM / self.count.max(1) as f64
    }

    /// The standard deviation.
    pub fn width(&self) -> f64 {
        let mean_square = self.sum_of_squares as f64 * QUANTUM * QUANTUM / self.count.max(1) as f64;
        (mean_square - self.mean().powi(2)).max(0.0).sqrt()
    }

    pub(super) fn add(&mut self, residual: f64) {
        self.add_within(residual, 1.0);
    }

    pub(super) fn add_within(&mut self, residual: f64, largest: f64) {
        let sum = quanta(residual, largest);
        self.merge(&Self {
            count: 1,
            sum,
            sum_of_squares: sum * sum,
        });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.sum_of_squares = self.sum_of_squares.saturating_add(other.sum_of_squares);
    }
}

/// Rows on different sides of a threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, AddAssign)]
pub struct Crossings {
    /// Rows that the other side has above it.
    pub above: u64,
    /// Only the backend has them above it.
    pub gained: u64,
    pub lost: u64,
}

/// A residual is the backend's energy less the other side's, over `max(|E|, 1)`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Residuals {
    pub histogram: Histogram,
    /// By half decade of energy: bin `n` starts at `10^(n/2)`.
    pub by_energy: BTreeMap<i8, Moments>,
    /// For each of the tolerance's thresholds.
    pub crossings: Vec<Crossings>,
    /// The change in each event's energy sum.
    pub event_sums: Histogram,
    /// The backend's fits, by their number of iterations.
    pub iterations: BTreeMap<u32, u64>,
}

impl Residuals {
    pub(super) fn add(&mut self, residual: f64, found: f64, expected: f64, thresholds: &[f64]) {
        self.histogram.add(residual);
        let bin = (2.0 * expected.abs().log10()).floor().clamp(-6.0, 8.0) as i8;
        self.by_energy.entry(bin).or_default().add(residual);
        for (crossings, &threshold) in self.crossings.iter_mut().zip(thresholds) {
            let (ours, theirs) = (found > threshold, expected > threshold);
            crossings.above += u64::from(theirs);
            crossings.gained += u64::from(ours && !theirs);
            crossings.lost += u64::from(theirs && !ours);
        }
    }

    pub(super) fn add_event(&mut self, change_in_quanta: i128) {
        self.event_sums.add(change_in_quanta as f64 * QUANTUM);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        add_counts(&mut self.histogram.0, &other.histogram.0);
        add_counts(&mut self.event_sums.0, &other.event_sums.0);
        add_counts(&mut self.iterations, &other.iterations);
        for (&bin, moments) in &other.by_energy {
            self.by_energy.entry(bin).or_default().merge(moments);
        }
        for (crossings, more) in self.crossings.iter_mut().zip(&other.crossings) {
            *crossings += *more;
        }
    }
}
