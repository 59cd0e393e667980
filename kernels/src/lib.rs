//! CMS HCAL Mahi, CMS ECAL energy and the ALICE TPC peak finder, in float and in fixed point.
//!
//! Each kernel's module has its input and result types, its `Settings`, its `Conditions` and a float
//! `Reference`. Nothing here touches a file.

pub mod design;
pub mod ecal;
pub mod hcal;
pub mod tpc;

mod batch;
mod conditions;
mod float;
mod lanes;
mod real;
mod settings;
mod status;

pub use batch::{Batch, Event};
pub use conditions::{ConditionsError, Slot};
pub use float::FloatKernel;
pub use lanes::{Simd, SimdError};
pub use real::Real;
pub use settings::{KernelSettings, SettingsError, find_name, name_hint};
pub use status::Status;
