//! CMS HCAL barrel and endcaps: from a digi's ADC codes to the energy of the Mahi fit.

pub mod card;
mod checks;
mod conditions;
mod constants;
mod design;
mod detid;
mod failure;
mod float;
mod kernel;
mod picture;
mod prepare;
mod qie;
mod readout;
mod reference;
mod settings;
mod shapes;
mod synthetic;
mod types;

pub use crate::Mode;
pub use conditions::{Channel, Conditions, Pedestals, Saturation};
pub use design::{FixedPoint, Parameters};
pub use detid::{Cell, DetId, Subdetector};
pub use float::Float;
pub use kernel::Hcal;
pub use qie::{QieBins, QieCoder};
pub use readout::Readout;
pub use reference::Reference;
pub use settings::Settings;
pub use shapes::{PulseShape, SHAPE_BINS};
pub use synthetic::synthetic;
pub use types::{Digi, Fit, Hit, Words};

use prepare::{Prepared, prepare};
use types::Sensor;

/// Samples in the fit's window, and pulses fitted to them.
pub const SAMPLES: usize = 8;
/// The sample of interest's position in the window.
pub const SOI: usize = 3;
/// Capacitors that take turns in integrating a channel's charge.
pub const CAPACITORS: usize = 4;
