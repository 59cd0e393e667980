//! Runs and judges pulsegate designs: CPU model, cycle simulation, comparison and synthetic events.

pub mod compare;
pub mod search;
pub mod synth;
pub mod synthetic;

mod model;
mod probe;
mod profile;
mod rtl;
mod tool;

pub use model::Model;
pub use probe::{Moment, Probe};
pub use profile::{Profile, SignalRange};
pub use rtl::{Bench, Cycles, RtlError, Simulator, Vectors, stop_simulations_on, waveform};
