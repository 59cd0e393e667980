//! Runs and judges pulsegate designs: CPU model, cycle simulation, comparison and synthetic events.

pub mod compare;
pub mod synth;
pub mod synthetic;

mod model;
mod rtl;
mod tool;

pub use model::Model;
pub use rtl::{Bench, Cycles, RtlError, Simulator, Vectors};
