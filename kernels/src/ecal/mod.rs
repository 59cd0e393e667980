//! CMS ECAL: from a digi or an uncalibrated hit to energy, time and flags.

mod checks;
mod codes;
mod conditions;
mod constants;
pub(crate) mod design;
mod detid;
pub(crate) mod float;
mod kernel;
mod lifetime;
mod picture;
mod prepare;
mod pulses;
mod readout;
mod reference;
pub(crate) mod sample;
mod settings;
mod stock;
mod synthetic;
mod timing;
mod types;

pub use crate::Mode;
pub use codes::{RecoFlag, StatusCode};
pub use conditions::{
    Conditions, Crystal, FrontEnd, PartConstants, RegionTimes, WeightGroup, Weights,
};
pub use design::{FixedPoint, Parameters};
pub use detid::{DetId, LASER_REGIONS, Part, Position};
pub use float::Float;
pub use kernel::Ecal;
pub use pulses::{
    COVARIANCE_ENTRIES, Correlations, CrystalPulse, GAINS, Noise, PEAK, PulseSet, PulseTables,
    SHAPE_SAMPLES,
};
pub use readout::Readout;
pub use reference::Reference;
pub use settings::{AmplitudeMethod, Settings};
pub use synthetic::synthetic;
pub use timing::Timing;
pub use types::{Amplitude, Hit, Input, Samples, Signal, UncalibratedHit};

pub(crate) use checks::chi2_agrees;
use codes::STATUS_CODES;
use detid::CRYSTALS;
pub(crate) use prepare::prepare;
use settings::StatusRule;
pub(crate) use timing::PartTiming;

/// Samples in a Phase 1 digi.
pub const PHASE1_SAMPLES: usize = 10;
/// Samples in a Phase 2 digi.
pub const PHASE2_SAMPLES: usize = 16;
