//! A digi's result.

use super::SAMPLES;
use crate::{Real, Status, ecal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub calibrated: ecal::Hit,
    /// For every digi that is neither `invalid` nor without conditions.
    pub fit: Option<Fit>,
}

/// A digi that was not fitted has zeros, apart from its time.
#[derive(Clone, Copy, Debug, PartialEq)]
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

impl Hit {
    pub fn dropped(status: Status) -> Self {
        Self {
            calibrated: ecal::Hit::dropped(status),
            fit: None,
        }
    }
}
