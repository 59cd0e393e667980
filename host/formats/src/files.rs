//! What the detectors' files have in common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pulsegate_kernels::{Detector, Event};

use crate::{
    Calendar, Contents, Cut, EventReader, Field, Folder, InMemory, Layout, Result, Source,
    TableWriter, Tables,
};

/// Opens an input of any kind, which it tells from the content.
pub type Opener<T> = Box<dyn Fn(Source) -> Result<Box<dyn EventReader<T>>> + Send + Sync>;

/// How inputs are read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InputOptions {
    /// HCAL raw data: also keep the channels that Mahi does not fit.
    pub all_channels: bool,
    /// ECAL: a table of `event,time`, for raw data and for tables without a time.
    pub event_times: Option<PathBuf>,
    /// CMS: which collection of fragments to read, where an EDM or streamer file has several.
    pub collection: Option<String>,
    /// What is read in place of the inputs, event times or results files of these names.
    pub in_memory: BTreeMap<PathBuf, InMemory>,
}

impl InputOptions {
    /// What stands in for this file, if anything does.
    pub fn stand_in(&self, path: &Path) -> Option<Result<Source>> {
        let input = self.in_memory.get(path)?;
        Some(Source::in_memory(path.display().to_string(), input))
    }
}

/// How a detector's data and conditions are read and written.
pub trait Files: Detector {
    const TABLES: &Tables;

    /// Electronics maps are read from `folder` when raw data first needs them.
    fn opener(
        folder: &Folder,
        settings: &Self::Settings,
        options: &InputOptions,
    ) -> Result<Opener<Self::Item>>;

    /// The conditions for inputs with these contents.
    fn calendar(
        folder: &Folder,
        settings: &Self::Settings,
        contents: Contents,
    ) -> Result<Calendar<Self::Conditions>>;

    fn item_columns(layout: Layout) -> Vec<Field>;

    fn write_item(table: &mut TableWriter, event: &Event, item: &Self::Item) -> Result<()>;

    /// Where a file of bare raw data can be cut.
    fn cut(_settings: &Self::Settings) -> Cut {
        Cut::Event
    }

    /// Writes tables into an existing folder.
    fn write_conditions(conditions: &Self::Conditions, folder: &Path) -> Result<()>;

    /// A packer for the channels of `conditions`.
    fn packer(
        settings: &Self::Settings,
        conditions: &Self::Conditions,
    ) -> Result<Box<dyn Packer<Self::Item>>>;
}

/// Turns events into raw bytes, through an electronics map of its own invention.
pub trait Packer<T> {
    /// Writes that map into a conditions folder.
    fn write_map(&self, folder: &Path) -> Result<()>;

    /// Appends an event, and leaves its items as unpacking will give them back.
    fn pack(&mut self, event: &Event, items: &mut [T], bytes: &mut Vec<u8>) -> Result<()>;
}
