//! Runs and judges pulsegate designs: CPU model, cycle simulation, synthesis and comparison.
//!
//! Items that this documentation does not show serve pulsegate's own crates, and may change in any release.

pub mod compare;
#[doc(hidden)]
pub mod search;
pub mod synth;

mod model;
mod probe;
mod profile;
mod rtl;
mod tool;

pub use model::Model;
pub use rtl::{Bench, Cycles, RtlError, Simulator};

#[doc(hidden)]
pub use {
    probe::{Moment, Probe},
    profile::{Profile, SignalRange},
    rtl::{Vectors, stop_simulations_on, waveform},
};
