//! A digi's result.

use super::digi::Digi;
use super::time::Time;
use super::{SAMPLES, SIGNAL};
use crate::ecal::{self, Amplitude, UncalibratedHit};
use crate::{Real, Status};

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    pub calibrated: ecal::Hit,
    /// For every digi that is neither `invalid` nor without conditions.
    pub fit: Option<Fit>,
}

/// A digi that was not fitted has zeros, apart from its time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// ADC counts, for the crossings -5 to +4.
    pub amplitudes: [Real; SAMPLES],
    pub chi2: Real,
    pub iterations: u32,
    /// Sample periods. 999 says that no time was found.
    pub jitter_error: Real,
    /// The amplitude is more than ten times the noise.
    pub(super) is_well_timed: bool,
}

/// What a fit in floats found.
#[derive(Clone, Copy, Default)]
pub(super) struct Solution {
    pub amplitudes: [f32; SAMPLES],
    pub chi2: f32,
    pub iterations: u32,
    pub is_imprecise: bool,
}

impl Solution {
    pub fn amplitude(&self, digi: &Digi) -> f32 {
        digi.unfitted_amplitude().unwrap_or(self.amplitudes[SIGNAL])
    }

    pub fn uncalibrated(&self, digi: &Digi, time: Time) -> UncalibratedHit {
        let flags = digi.flags | time.flags;
        UncalibratedHit {
            amplitude: self.amplitude(digi),
            jitter: time.jitter,
            chi2: self.chi2,
            flags,
            ..Default::default()
        }
    }
}

impl Hit {
    pub fn dropped(status: Status) -> Self {
        Self {
            calibrated: ecal::Hit::dropped(status),
            fit: None,
        }
    }

    /// Joins a fit with what the energy stage made of it.
    #[inline]
    pub(super) fn new(
        mut calibrated: ecal::Hit,
        hit: &UncalibratedHit,
        pedestal: f32,
        solution: &Solution,
        time: Time,
    ) -> Self {
        if calibrated
            .status
            .intersects(Status::INVALID | Status::NO_CONDITIONS)
        {
            return Self {
                calibrated,
                fit: None,
            };
        }
        calibrated.status |= if solution.is_imprecise {
            Status::IMPRECISE
        } else {
            Status::OK
        };
        calibrated.amplitude = Some(Amplitude {
            amplitude: hit.amplitude.into(),
            pedestal: pedestal.into(),
            jitter: hit.jitter.into(),
            flags: hit.flags,
        });
        let fit = Fit {
            amplitudes: solution.amplitudes.map(Real::from),
            chi2: solution.chi2.into(),
            iterations: solution.iterations,
            jitter_error: time.error.into(),
            is_well_timed: time.is_well_timed,
        };
        Self {
            calibrated,
            fit: Some(fit),
        }
    }
}
