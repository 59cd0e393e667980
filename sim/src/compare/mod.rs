//! Compares two backends' results, event by event.
//!
//! A [`Comparison`] holds only counts, integer sums and the extremes of a total order. So its memory does
//! not grow with the input, and parts merge into exactly the result of one pass over all of them.

mod comparison;
mod residuals;
mod row;
mod rules;
mod statistics;
mod tolerance;
mod tolerance_file;
mod truth;

pub use comparison::{Comparison, Finding};
pub use residuals::{Crossings, Histogram, Moments, Residuals};
pub use row::{Row, VALUES};
pub use statistics::{Offender, Panel, Statistics};
pub use tolerance::Tolerance;
pub use tolerance_file::ToleranceFile;
pub use truth::{ChargeBin, EmptyChannels, EnergyBin, TruthSums};

#[cfg(test)]
mod tests;
