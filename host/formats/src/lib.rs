//! Raw data, conditions and result files of CMS HCAL, CMS ECAL and the ALICE TPC.
//!
//! Each detector's module has `read_conditions`, `Inputs` to open raw files and tables alike, a `Packer`
//! for raw bytes, and the rows of its CSV files. Bad text is refused with an [`Error`]; damaged raw data
//! is stepped over and counted in a [`Log`].

#![allow(dead_code, unused_imports)]

pub mod ecal;
pub mod hcal;
pub mod limits;
pub mod tpc;

mod case;
mod error;
mod events;
mod folder;
mod intervals;
mod log;
mod settings;
mod source;
mod spool;
mod text;

pub use case::{Case, read_column};
pub use error::{Error, Result};
pub use events::{Contents, EventReader};
pub use folder::Folder;
pub use intervals::{Catalogue, Set};
pub use log::{Counts, Log};
pub use settings::read_settings;
pub use source::Source;
pub use spool::Spool;
pub use text::read_toml;
