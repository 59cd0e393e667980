//! CMS HCAL barrel and endcaps: from a digi's ADC codes to the energy of the Mahi fit.

mod conditions;
mod design;
mod detid;
mod float;
mod prepare;
mod qie;
mod reference;
mod settings;
mod shapes;
mod types;

pub use conditions::{Channel, Conditions, Pedestals, Saturation};
pub use design::{FixedPoint, Parameters};
pub use detid::{Cell, DetId, Subdetector};
pub use float::Float;
pub use prepare::{Prepared, prepare};
pub use qie::{QieBins, QieCoder};
pub use reference::Reference;
pub use settings::Settings;
pub use shapes::{PulseShape, SHAPE_BINS};
pub use types::{Digi, Fit, Hit, Sensor, Words};

/// Samples in the fit's window, and pulses fitted to them.
pub const SAMPLES: usize = 8;
/// The sample of interest's position in the window.
pub const SOI: usize = 3;
/// Capacitors that take turns in integrating a channel's charge.
pub const CAPACITORS: usize = 4;
