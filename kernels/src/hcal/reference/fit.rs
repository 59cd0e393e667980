//! The outer iteration: the covariance depends on the amplitudes, and the amplitudes on it.

use super::{Matrix, Samples, Templates, Vector};
use crate::hcal::SAMPLES;
use crate::solve::plain::{ActiveSet, Quirks, whitened_fit};

const MAX_ITERATIONS: u32 = 49;
const CHI2_TOLERANCE: f32 = 0.001;
const QUIRKS: Quirks = Quirks {
    passes_to_loosen: 10,
    loosening: 10.0,
    zeroes_pulse_0_when_lost: false,
};

pub struct Solution {
    pub amplitudes: Vector,
    pub chi2: f32,
    pub iterations: u32,
    pub is_stuck: bool,
}

/// `witness` sees the amplitudes and the chi-square of each iteration.
pub fn fit(
    samples: &Samples,
    templates: &Templates,
    mut witness: impl FnMut(&Vector, f32),
) -> Solution {
    let noise = noise_covariance(samples);
    let mut state = ActiveSet::new(QUIRKS);
    let (mut last, mut before_last) = (0.0, 0.0);
    let mut iterations = 0;
    loop {
        iterations += 1;
        let covariance = with_time_uncertainty(noise, templates, &state.amplitudes);
        let chi2 = whitened_fit(
            &mut state,
            &covariance,
            &templates.nominal,
            &samples.amplitudes,
        );
        witness(&state.amplitudes, chi2);

        let cycling = chi2 == before_last && chi2 < last;
        if cycling || (chi2 - last).abs() < CHI2_TOLERANCE || iterations == MAX_ITERATIONS {
            return Solution {
                amplitudes: state.amplitudes,
                chi2,
                iterations,
                is_stuck: state.is_stuck,
            };
        }
        (before_last, last) = (last, chi2);
    }
}

/// Only the lower triangle is meaningful, here and below.
fn noise_covariance(samples: &Samples) -> Matrix {
    let (rho, widths) = (samples.noise_correlation, samples.pedestal_widths);
    // A correlation of exactly 0 stands for a fully correlated pedestal.
    let common = if rho == 0.0 {
        samples.pedestal_variance
    } else {
        0.0
    };
    let mut covariance = [[common; SAMPLES]; SAMPLES];
    for (s, row) in covariance.iter_mut().enumerate() {
        row[s] += samples.variances[s];
        if s > 0 {
            row[s - 1] += rho * widths[s - 1] * widths[s];
        }
    }
    covariance
}

fn with_time_uncertainty(
    mut covariance: Matrix,
    templates: &Templates,
    amplitudes: &Vector,
) -> Matrix {
    for (pulse, &amplitude) in amplitudes.iter().enumerate().filter(|&(_, &x)| x != 0.0) {
        let (late, early) = (&templates.late[pulse], &templates.early[pulse]);
        let square = f64::from(amplitude * amplitude);
        for (r, row) in covariance.iter_mut().enumerate() {
            for (c, entry) in row[..=r].iter_mut().enumerate() {
                let spread = 0.5 * f64::from(late[c] * late[r] + early[c] * early[r]);
                *entry = (f64::from(*entry) + square * spread) as f32;
            }
        }
    }
    covariance
}
