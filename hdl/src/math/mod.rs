//! Library functions, built from the graph's operations so that no backend can get them wrong alone.

mod elementary;
mod reduce;
mod rounding;
mod scaled;

pub(crate) use reduce::ACCUMULATOR_BITS;
pub use scaled::Scaled;
