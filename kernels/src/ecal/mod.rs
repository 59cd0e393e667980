//! CMS ECAL: from a digi or an uncalibrated hit to energy, time and flags.

mod checks;
mod codes;
mod conditions;
mod constants;
mod design;
mod detid;
mod float;
mod kernel;
mod lifetime;
mod picture;
mod prepare;
mod readout;
mod reference;
mod settings;
mod synthetic;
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
pub use readout::Readout;
pub use reference::Reference;
pub use settings::Settings;
pub use synthetic::synthetic;
pub use types::{Amplitude, Hit, Input, Samples, Signal, UncalibratedHit};

use codes::STATUS_CODES;
use detid::CRYSTALS;
use prepare::prepare;
use settings::StatusRule;

/// Samples in a Phase 1 digi.
pub const PHASE1_SAMPLES: usize = 10;
/// Samples in a Phase 2 digi.
pub const PHASE2_SAMPLES: usize = 16;
