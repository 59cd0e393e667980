//! Runs and judges pulsegate designs: CPU model, cycle simulation, comparison and synthetic events.

pub mod compare;
pub mod synth;
pub mod synthetic;

mod model;
mod probe;
mod rtl;
mod tool;

pub use model::Model;
pub use probe::{Moment, Probe};
pub use rtl::{Bench, Cycles, RtlError, Simulator, Vectors, waveform};
