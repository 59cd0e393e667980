//! Raw data, conditions and result files of CMS HCAL, CMS ECAL and the ALICE TPC.
//!
//! Each detector's module has a `Detector`, which opens raw files and tables alike, packs raw bytes and
//! writes rows. Bad text is refused with an [`Error`]; damaged raw data is stepped over and counted in a
//! [`Log`].
//!
//! Only what `pulsegate-engine` shows of this crate is stable; the rest is for pulsegate's own crates.

pub mod ecal;
pub mod hcal;
pub mod tpc;

mod arrays;
mod bits;
mod cms;
mod columnar;
mod conditions;
mod detector;
mod error;
mod events;
mod excerpts;
mod kind;
mod limits;
mod log;
mod output;
mod parts;
mod preloaded;
mod recent;
mod results;
mod root;
mod seekable;
mod settings;
mod source;
mod spool;
mod table_writer;
mod text;

pub use detector::InputOptions;
pub use error::{Error, Result};
pub use log::Log;

#[doc(hidden)]
pub use self::{
    arrays::{Array, Arrays, InMemory},
    conditions::{Calendar, Exceptions, Folder, Inventory, Set, Tables, is_table_name},
    detector::{Detector, Opener, Packer},
    error::unknown_version,
    events::{Contents, EventReader},
    excerpts::excerpts,
    kind::holds_raw_data,
    limits::EVENT_BYTES,
    log::Counts,
    output::{Output, write_file},
    parts::{Part, Share, Survey},
    preloaded::Preloaded,
    recent::Recent,
    results::{ResultReader, ResultRow},
    seekable::Watcher,
    settings::{read_settings, write_settings},
    source::Source,
    spool::Spool,
    table_writer::{Column, Field, Layout, TableWriter, Values},
    text::TomlFile,
};
