//! One stage as a pipeline: its work is listed, placed in clock cycles, and built as a netlist.

mod build;
mod cell;
mod flow;
mod gangs;
mod listing;
mod phases;
mod schedule;
mod split;
mod timing;

pub(crate) use build::{Pipeline, Rhythm};
pub(crate) use cell::{CellId, UnitId};
pub(crate) use flow::Flow;
pub(crate) use listing::Listing;
pub(crate) use phases::Phases;
pub(crate) use timing::{CYCLE, NARROW_BITS, cycle_at};
