//! The tables of the fit's dual form, which `float` and the design share.
//!
//! The matrix of the ten pulses is nearly singular, since pulse 0 is only a tail. So another, Q, is inverted:
//! its column i is pulse i + 1, and its last is a spike in the last sample, whose amplitude is always held at zero.
//! Pulse 0 is solved for apart.

use std::array::from_fn;

use super::SAMPLES;
use crate::Mode;
use crate::ecal::{Conditions, GAINS, PulseSet};

pub const TRIANGLE: usize = SAMPLES * (SAMPLES + 1) / 2;
/// About a pulse's first sample, which keeps Q well conditioned.
const SPIKE: f64 = 0.75;

type Matrix = [[f64; SAMPLES]; SAMPLES];
/// At and below the diagonal of a symmetric matrix, by rows.
pub type Triangle = [f64; TRIANGLE];

/// All is in terms of the amplitudes Q⁻¹ y.
pub struct Dual {
    /// Q⁻¹, by rows. Not finite if the pulses cannot be told apart.
    pub inverse: Matrix,
    /// Pulse 0.
    pub tail: [f64; SAMPLES],
    /// The noise's correlations, by gain.
    pub noise: [Triangle; GAINS],
    /// Each pulse's uncertainty of shape, for an amplitude of 1.
    pub spreads: [Triangle; SAMPLES],
}

impl Dual {
    pub fn new(set: &PulseSet, conditions: &Conditions, mode: Mode) -> Self {
        const LAST: usize = SAMPLES - 1;
        let inverse = inverted(from_fn(|sample| {
            from_fn(|column| match column {
                LAST => SPIKE * f64::from(sample == LAST),
                _ => set.share(column + 1, sample).into(),
            })
        }));
        let sum = |term: &dyn Fn(usize) -> f64| (0..SAMPLES).map(term).sum::<f64>();
        let transformed = |entry: &dyn Fn(usize, usize) -> f64| -> Triangle {
            let matrix: Matrix = from_fn(|a| from_fn(|b| entry(a, b)));
            let left: Matrix = from_fn(|i| from_fn(|b| sum(&|a| inverse[i][a] * matrix[a][b])));
            let mut places = (0..SAMPLES).flat_map(|i| (0..=i).map(move |k| (i, k)));
            from_fn(|_| {
                places
                    .next()
                    .map_or(0.0, |(i, k)| sum(&|b| left[i][b] * inverse[k][b]))
            })
        };
        Self {
            tail: from_fn(|i| sum(&|sample| inverse[i][sample] * f64::from(set.share(0, sample)))),
            noise: from_fn(|gain| {
                transformed(&|a, b| conditions.correlations(set.part, gain, mode)[a.abs_diff(b)])
            }),
            spreads: from_fn(|pulse| transformed(&|a, b| set.spread(pulse, a, b).into())),
            inverse,
        }
    }
}

/// By Gauss and Jordan, with the largest pivot of each column.
fn inverted(mut matrix: Matrix) -> Matrix {
    let mut inverse: Matrix = from_fn(|i| from_fn(|k| f64::from(i == k)));
    for column in 0..SAMPLES {
        let size = |&row: &usize| matrix[row][column].abs();
        let best = (column..SAMPLES)
            .max_by(|a, b| size(a).total_cmp(&size(b)))
            .unwrap_or(column);
        let factors = matrix.map(|row| row[column]);
        for rows in [&mut matrix, &mut inverse] {
            let pivot_row = rows[best].map(|entry| entry / factors[best]);
            *rows = from_fn(|row| from_fn(|k| rows[row][k] - factors[row] * pivot_row[k]));
            (rows[best], rows[column]) = (rows[column], pivot_row);
        }
    }
    inverse
}
