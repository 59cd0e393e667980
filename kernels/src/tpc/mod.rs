//! ALICE TPC: from digits to peaks, and which of them survive noise suppression.

mod bin;
mod cluster;
mod conditions;
mod constants;
mod design;
mod float;
mod geometry;
mod kernel;
mod noisy;
mod picture;
mod pieces;
mod readout;
mod reference;
mod reference_clusters;
mod settings;
mod synthetic;
mod types;

pub use crate::lanes::set_bit_bytes;
pub use bin::{BinSorter, Sample};
pub use cluster::{Cluster, ClusterFlags};
pub use conditions::{Conditions, GainCode, Link, PadMask};
pub use design::{FixedPoint, NoisyPads, Parameters};
pub use float::Float;
pub use geometry::{
    MAX_PADS_IN_ROW, PADS_PER_SECTOR, Pad, REGIONS, ROWS, SECTORS, pads_in_row, region_of_row,
    rows_of_region,
};
pub use kernel::Tpc;
pub use noisy::noisy_pads;
pub use pieces::Cutter;
pub use readout::Readout;
pub use reference::Reference;
pub use settings::{CutoffRule, Settings};
pub use synthetic::synthetic;
pub use types::{Cell, Digit, Found, FrameError, MAX_ADC, MAX_TIME_BIN, Peak, TimeFrame};
