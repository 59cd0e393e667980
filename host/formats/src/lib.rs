//! Raw data, conditions and result files of CMS HCAL, CMS ECAL and the ALICE TPC.
//!
//! Each detector has its [`Files`], which open raw data and tables alike and pack raw bytes. Bad text is
//! refused with an [`Error`]; damaged raw data is stepped over and counted in a [`Log`].

pub mod ecal;
pub mod emp;

mod bits;
mod cell;
mod cms;
mod columnar;
mod conditions;
mod error;
mod events;
mod excerpts;
mod files;
mod handed;
mod hcal;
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
mod shuffle;
mod source;
mod spool;
mod table_writer;
mod text;
mod tpc;
mod truth;

pub use self::{
    cms::stated_event,
    conditions::{Calendar, Exceptions, Folder, Inventory, Set, Tables, is_table_name},
    error::{Error, Result, unknown_version},
    events::{Contents, EventReader},
    excerpts::{Cut, Excerpt, excerpts},
    files::{Files, InputOptions, Opener, Packer},
    handed::Handed,
    hcal::card,
    kind::holds_raw_data,
    limits::EVENT_BYTES,
    log::{Counts, Log},
    output::{Output, write_file},
    parts::{Part, Share, Survey},
    preloaded::Preloaded,
    recent::Recent,
    results::{ResultReader, ResultRow},
    seekable::Watcher,
    settings::{read_settings, read_settings_over, stated_text, write_settings},
    source::{InMemory, Source, UNUSABLE},
    spool::Spool,
    table_writer::{Field, Layout, Results, TableWriter, status_texts},
    text::{PipeMemory, TomlFile},
    truth::{TruthReader, TruthRow, TruthWriter},
};
