//! The multifit in scalar floats, with CMSSW's operations in CMSSW's order, so that the fit gives the same bits.

use std::array::from_fn;
use std::sync::Arc;

use super::digi::Digi;
use super::time::{Arithmetic, times};
use super::{Fit, Hit, SAMPLES, SIGNAL};
use crate::ecal::{self, Amplitude, Conditions, Input, Settings, Signal, UncalibratedHit};
use crate::solve::plain::{ActiveSet, Matrix, Quirks, Vector, whitened_fit};
use crate::{KernelSettings, Real, SettingsError, Status};

const MAX_ITERATIONS: u32 = 50;
const CHI2_TOLERANCE: f32 = 0.001;
const QUIRKS: Quirks = Quirks {
    passes_to_loosen: 16,
    loosening: 2.0,
    zeroes_pulse_0_when_lost: true,
};

/// The float algorithm that judges every other backend.
#[derive(Clone, Debug)]
pub struct Reference {
    settings: Settings,
    conditions: Arc<Conditions>,
    energy: ecal::Reference,
}

impl Reference {
    pub fn new(settings: &Settings, conditions: Arc<Conditions>) -> Result<Self, SettingsError> {
        settings.for_multifit().validate()?;
        let energy = ecal::Reference::new(&settings.for_weights(), conditions.clone())?;
        Ok(Self {
            settings: settings.clone(),
            conditions,
            energy,
        })
    }

    pub fn reconstruct(&self, input: &Input, event_time: Option<u64>) -> Hit {
        self.witnessed(input, event_time, |_, _| {})
    }

    /// `witness` sees the amplitudes and the chi-square of each iteration.
    pub(super) fn witnessed(
        &self,
        input: &Input,
        event_time: Option<u64>,
        witness: impl FnMut(&Vector<SAMPLES>, f32),
    ) -> Hit {
        let digi = match Digi::new(input, event_time, &self.conditions, &self.settings) {
            Ok(digi) => digi,
            Err(status) => return Hit::dropped(status),
        };
        let solution = match digi.unfitted_amplitude() {
            Some(_) => Solution::default(),
            None => fit(&digi, &self.settings, witness),
        };
        let amplitude = digi
            .unfitted_amplitude()
            .unwrap_or(solution.amplitudes[SIGNAL]);
        let (flags, pedestal) = (digi.flags, digi.pedestal());
        let time = times(&[(digi, amplitude)], &self.settings, Arithmetic::Double)[0];
        let hit = UncalibratedHit {
            amplitude,
            jitter: time.jitter,
            chi2: solution.chi2,
            flags: flags | time.flags,
            ..Default::default()
        };
        let input = Input {
            detid: input.detid,
            signal: Signal::Hit(hit),
        };
        let mut calibrated = self.energy.reconstruct(&input, event_time);
        let is_usable = !calibrated
            .status
            .intersects(Status::INVALID | Status::NO_CONDITIONS);
        calibrated.amplitude = is_usable.then(|| Amplitude {
            amplitude: amplitude.into(),
            pedestal: pedestal.into(),
            jitter: hit.jitter.into(),
            flags: hit.flags,
        });
        let fit = is_usable.then(|| Fit {
            amplitudes: solution.amplitudes.map(Real::from),
            chi2: solution.chi2.into(),
            iterations: solution.iterations,
            jitter_error: time.error.into(),
            is_well_timed: time.is_well_timed,
        });
        Hit { calibrated, fit }
    }
}

#[derive(Default)]
struct Solution {
    amplitudes: Vector<SAMPLES>,
    chi2: f32,
    iterations: u32,
}

fn fit(
    digi: &Digi,
    settings: &Settings,
    mut witness: impl FnMut(&Vector<SAMPLES>, f32),
) -> Solution {
    let (set, variance) = (digi.set(), f64::from(digi.variance()));
    let correlations = digi
        .conditions
        .correlations(set.part, digi.noise_gain(), settings.mode);
    let noise: Matrix<SAMPLES> =
        from_fn(|a| from_fn(|b| (variance * correlations[a.abs_diff(b)]) as f32));
    let pulses: Matrix<SAMPLES> = from_fn(|pulse| from_fn(|sample| set.share(pulse, sample)));
    let (mut state, mut last, mut iterations) = (ActiveSet::new(QUIRKS), 0.0, 0);
    loop {
        iterations += 1;
        let mut covariance = noise;
        for (pulse, &amplitude) in state
            .amplitudes
            .iter()
            .enumerate()
            .filter(|&(_, &x)| x != 0.0)
        {
            let first = pulse.saturating_sub(ecal::PEAK);
            for (a, row) in covariance.iter_mut().enumerate().skip(first) {
                for (b, entry) in row[..=a].iter_mut().enumerate().skip(first) {
                    *entry += amplitude * amplitude * set.spread(pulse, a, b);
                }
            }
        }
        let chi2 = whitened_fit(&mut state, &covariance, &pulses, &digi.samples);
        witness(&state.amplitudes, chi2);
        if (chi2 - last).abs() < CHI2_TOLERANCE || iterations == MAX_ITERATIONS {
            return Solution {
                amplitudes: state.amplitudes,
                chi2,
                iterations,
            };
        }
        last = chi2;
    }
}
