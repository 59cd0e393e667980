//! CMS ECAL's multifit: a digi as ten pulses, one for each bunch crossing, and its time by the ratio method.
//! It makes uncalibrated hits, which ECAL's energy stage takes.

mod checks;
mod design;
mod digi;
mod dual;
mod float;
mod hit;
mod kernel;
mod reference;
mod time;
mod timed;

pub use design::{FixedPoint, Parameters};
pub use float::Float;
pub use hit::{Fit, Hit};
pub use kernel::Multifit;
pub use reference::Reference;

use float::layout::{SATURATED_RUN, SATURATION_STARTS, SIGNAL};

/// Samples in a digi, and pulses in a fit. Pulse j peaks in sample j.
const SAMPLES: usize = crate::ecal::PHASE1_SAMPLES;
