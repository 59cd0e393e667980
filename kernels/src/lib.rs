//! CMS HCAL Mahi, CMS ECAL energy and the ALICE TPC peak finder, in float and in fixed point.
//!
//! Each kernel's module declares a [`Kernel`] and its [`Detector`]. Nothing here touches a file.
//! `pulsegate-engine` runs them on every backend.

pub mod design;
pub mod ecal;
#[cfg(feature = "example")]
pub mod example;
pub mod hcal;
pub mod multifit;
pub mod solve;
pub mod synthetic;
pub mod tpc;

mod batch;
mod checks;
mod chunks;
mod columns;
mod conditions;
mod constants;
mod coordinates;
mod detector;
mod float;
mod kernel;
mod lanes;
mod mode;
mod outline;
mod picture;
mod real;
mod settings;
mod status;

pub use batch::{Batch, Event};
pub use checks::{Check, Discards, Limit, Preset, Rows, Rule};
pub use columns::{Column, ColumnValue, Extras};
pub use conditions::ConditionsError;
pub use constants::{ConstantChanges, ConstantColumn};
pub use coordinates::{Coordinates, Location};
pub use detector::{Detector, MapPoint, Place, Properties, Pulse};
pub use float::FloatKernel;
pub use kernel::{Algorithm, ClusterFinder, Kernel, SimpleMethod};
pub use lanes::{Simd, SimdError};
pub use mode::Mode;
pub use outline::{ComparedValue, Outline, Variant};
pub use picture::{Cells, FittedPulse, Picture, Pulses, ShownDigit};
pub use real::Real;
pub use settings::{KernelSettings, SettingsError};
pub use settings::{find_name, name_hint};
pub use status::Status;

use conditions::Slot;
