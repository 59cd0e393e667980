//! What the three detectors' files have in common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pulsegate_kernels::{Event, KernelSettings};

use crate::{
    Calendar, Contents, EventReader, Field, Folder, InMemory, Layout, Result, Source, TableWriter,
    Tables,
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
    #[doc(hidden)]
    pub in_memory: BTreeMap<PathBuf, InMemory>,
}

impl InputOptions {
    /// What stands in for this file, if anything does.
    #[doc(hidden)]
    pub fn stand_in(&self, path: &Path) -> Option<Result<Source>> {
        let input = self.in_memory.get(path)?;
        Some(Source::in_memory(path.display().to_string(), input))
    }
}

/// A detector's types, and how they are read and written.
pub trait Detector: Sized + Send + Sync + 'static {
    const NAME: &str;
    /// The columns of a results file that name a row's event, and its place in that event.
    const RESULT_KEY: (&str, &[&str]);

    const TABLES: &Tables;

    type Settings: KernelSettings;
    type Conditions: Send + Sync + 'static;
    /// What is reconstructed on its own: a digi, an uncalibrated hit or a whole time frame.
    type Item: Clone + Send + Sync + 'static;
    /// What one item becomes: a hit, or a time frame's peaks.
    type Outcome: Clone + Send + Sync + 'static;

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

    fn outcome_columns(layout: Layout) -> Vec<Field>;

    fn write_outcome(
        table: &mut TableWriter,
        event: &Event,
        item: &Self::Item,
        outcome: &Self::Outcome,
    ) -> Result<()>;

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
