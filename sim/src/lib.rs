//! Runs and judges pulsegate designs: CPU model, cycle simulation, synthesis and comparison.

pub mod compare;
pub mod search;
pub mod synth;

mod model;
mod probe;
mod profile;
mod rtl;
mod tool;

pub use model::Model;
pub use probe::{Moment, Probe};
pub use profile::{Profile, SignalRange};
pub use rtl::{
    Beat, Bench, CardBench, Collector, Cycles, RtlError, Simulator, Vectors, stop_simulations_on,
    waveform,
};
