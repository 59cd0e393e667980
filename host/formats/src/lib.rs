//! Raw data, conditions and result files of CMS HCAL, CMS ECAL and the ALICE TPC.
//!
//! Each detector's module has a [`Detector`], which opens raw files and tables alike, packs raw bytes and
//! writes rows. Bad text is refused with an [`Error`]; damaged raw data is stepped over and counted in a
//! [`Log`].

pub mod ecal;
pub mod hcal;
pub mod limits;
pub mod tpc;

mod arrays;
mod bits;
mod case;
mod cms;
mod detector;
mod error;
mod events;
mod folder;
mod intervals;
mod log;
mod output;
mod parts;
mod preloaded;
mod results;
mod settings;
mod source;
mod spool;
mod table_writer;
mod text;

pub use arrays::{Array, Arrays, InMemory};
pub use case::{Case, read_column};
pub use detector::{Detector, InputOptions, Opener, Packer};
pub use error::{Error, Result, unknown_version};
pub use events::{Contents, EventReader};
pub use folder::Folder;
pub use intervals::{Calendar, Set};
pub use log::{Counts, Log};
pub use output::{Output, write_file};
pub use parts::{Part, Share, Survey};
pub use preloaded::Preloaded;
pub use results::{ResultReader, ResultRow};
pub use settings::{read_settings, write_settings};
pub use source::Source;
pub use spool::Spool;
pub use table_writer::{Column, Field, Layout, TableWriter, Values};
pub use text::TomlFile;
