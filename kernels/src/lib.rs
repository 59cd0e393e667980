//! CMS HCAL Mahi, CMS ECAL energy and the ALICE TPC peak finder, in float and in fixed point.
//!
//! Each kernel's module has its input and result types, its `Settings`, its `Conditions` and a float
//! `Reference`. Nothing here touches a file. `pulsegate-engine` runs the other backends.
//!
//! Items that this documentation does not show serve pulsegate's own crates, and may change in any release.

#[doc(hidden)]
pub mod design;
pub mod ecal;
pub mod hcal;
pub mod tpc;

mod batch;
mod chunks;
mod conditions;
mod float;
mod lanes;
mod mode;
mod real;
mod settings;
mod status;

pub use batch::{Batch, Event};
pub use conditions::ConditionsError;
pub use lanes::{Simd, SimdError};
pub use mode::Mode;
pub use real::Real;
pub use settings::{KernelSettings, SettingsError};
pub use status::Status;

#[doc(hidden)]
pub use {
    float::FloatKernel,
    settings::{find_name, name_hint},
};

use conditions::Slot;
