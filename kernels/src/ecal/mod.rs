//! CMS ECAL: from a digi or an uncalibrated hit to energy, time and flags.

mod codes;
mod conditions;
mod design;
mod detid;
mod float;
mod lifetime;
mod prepare;
mod reference;
mod settings;
mod types;

pub use crate::Mode;
pub use codes::{RecoFlag, StatusCode};
pub use conditions::{
    Conditions, Crystal, FrontEnd, PartConstants, RegionTimes, WeightGroup, Weights,
};
pub use detid::{DetId, LASER_REGIONS, Part, Position};
pub use reference::Reference;
pub use settings::Settings;
pub use types::{Amplitude, Hit, Input, Samples, Signal, UncalibratedHit};

#[doc(hidden)]
pub use {
    design::{FixedPoint, Parameters},
    float::Float,
};

use codes::STATUS_CODES;
use detid::CRYSTALS;
use prepare::prepare;
use settings::StatusRule;

/// Samples in a Phase 1 digi.
pub const PHASE1_SAMPLES: usize = 10;
/// Samples in a Phase 2 digi.
pub const PHASE2_SAMPLES: usize = 16;
