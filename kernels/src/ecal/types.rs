//! Digis, uncalibrated hits and results.

use super::{DetId, PHASE2_SAMPLES};
use crate::{Real, Status};

/// A digi's words: the ADC value in bits 11 to 0, and the gain id above it.
pub type Samples = smallvec::SmallVec<[u16; PHASE2_SAMPLES]>;

/// One crystal of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub detid: DetId,
    pub signal: Signal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// Goes through the weights method of its phase first.
    Digi(Samples),
    Hit(UncalibratedHit),
}

/// The energy stage's input.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UncalibratedHit {
    /// ADC counts.
    pub amplitude: f32,
    /// ADC counts.
    pub amplitude_error: f32,
    /// Sample periods.
    pub jitter: f32,
    pub chi2: f32,
    /// The low byte is the encoded time error.
    pub aux: u32,
    pub flags: u32,
}

impl UncalibratedHit {
    pub(crate) const POOR_RECO: u32 = 1;
    pub(crate) const SATURATED: u32 = 1 << 1;
    pub(crate) const OUT_OF_TIME: u32 = 1 << 2;
    pub(crate) const HAS_SWITCH_TO_GAIN6: u32 = 1 << 4;
    pub(crate) const HAS_SWITCH_TO_GAIN1: u32 = 1 << 5;
}

/// What a weights method made of a digi.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amplitude {
    pub amplitude: Real,
    pub pedestal: Real,
    pub jitter: Real,
    pub flags: u32,
}

/// One input's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// GeV; -1 if dropped.
    pub energy: Real,
    /// ns; `None` if dropped, or if the Phase 2 weights can measure none.
    pub time: Option<Real>,
    pub flag_bits: u32,
    /// Chi-square, energy error and time error, packed as in CMSSW.
    pub extra: u32,
    /// A dropped hit has one of `dropped`, `no_conditions` and `invalid`.
    pub status: Status,
    /// For every digi that is neither `invalid` nor without conditions.
    pub amplitude: Option<Amplitude>,
}

impl Hit {
    pub fn dropped(status: Status) -> Self {
        Self {
            energy: Real::single(-1.0),
            time: None,
            flag_bits: 0,
            extra: 0,
            status,
            amplitude: None,
        }
    }
}
