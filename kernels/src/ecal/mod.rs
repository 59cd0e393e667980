//! CMS ECAL: from a digi or an uncalibrated hit to energy, time and flags.

mod codes;
mod conditions;
mod design;
mod detid;
mod float;
mod prepare;
mod reference;
mod settings;
mod types;

pub use codes::{RecoFlag, STATUS_CODES, StatusCode};
pub use conditions::{
    Conditions, Crystal, FrontEnd, PartConstants, RegionTimes, WeightGroup, Weights,
};
pub use design::{FixedPoint, Parameters};
pub use detid::{CRYSTALS, DetId, LASER_REGIONS, Part, Position};
pub use float::Float;
pub use prepare::{Prepared, prepare};
pub use reference::Reference;
pub use settings::{Mode, Settings, StatusRule};
pub use types::{Amplitude, Hit, Input, Samples, Signal, UncalibratedHit};

/// Samples in a Phase 1 digi.
pub const PHASE1_SAMPLES: usize = 10;
/// Samples in a Phase 2 digi.
pub const PHASE2_SAMPLES: usize = 16;
