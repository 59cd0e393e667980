//! What the fixed-point designs have in common. A design turns conditions into table contents and
//! input into streams of raw integers; whatever executes those knows no physics.

mod loader;
mod ports;
mod scaled;
mod slots;
mod trace;

use std::sync::Arc;

pub(crate) use loader::Loader;
pub(crate) use ports::{Identity, Outputs, item_stream, output_status, status_bit};
use pulsegate_hdl::{Columns, Contents, Design, Format, Stream, Width};
pub(crate) use scaled::{SHARED_EXPONENT, shared_exponent};
pub(crate) use slots::Placement;
pub use slots::SlotMap;

pub(crate) use trace::Margin;
pub use trace::{Reading, Step, Subject, Traced, Twin};

use crate::settings::require;
use crate::{Batch, KernelSettings, SettingsError};

/// The version of the design files that this release writes.
pub(crate) const DESIGN_FILE_VERSION: u32 = 2;

/// A kernel's fixed-point design, and the host's side of its ports.
pub trait FixedPointKernel: Sized + Send + Sync + 'static {
    /// What a design file holds.
    type Parameters: DesignParameters;
    type Settings;
    type Conditions;
    /// Settings and conditions as table contents.
    type Loaded: Send + Sync;
    /// A digi, a hit or a time frame, and what it becomes.
    type Item;
    type Outcome;

    fn new(parameters: &Self::Parameters) -> Result<Self, DesignError>;

    fn design(&self) -> &Arc<Design>;

    /// The capacity that these conditions need.
    fn channels(conditions: &Self::Conditions) -> usize;

    /// Also names each channel that has a value beyond the design's range. Its hits are `imprecise`.
    fn load(
        &self,
        settings: &Self::Settings,
        conditions: Arc<Self::Conditions>,
    ) -> Result<(Self::Loaded, Vec<String>), DesignError>;

    /// The channels of these conditions, for a design with a `slot` port.
    fn detids(_conditions: &Self::Conditions) -> Vec<u32> {
        Vec::new()
    }

    /// As [`Self::load`], but the channels of `pinned` keep their slots.
    fn load_pinned(
        &self,
        settings: &Self::Settings,
        conditions: Arc<Self::Conditions>,
        _pinned: &SlotMap,
    ) -> Result<(Self::Loaded, Vec<String>), DesignError> {
        self.load(settings, conditions)
    }

    /// `execute` runs the jobs, and gives the output columns of each.
    fn reconstruct<E>(
        &self,
        loaded: &Self::Loaded,
        batch: &Batch<Self::Item>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Self::Outcome>, E>;

    /// Each set of table contents that a board may need, by name.
    fn tables(&self, loaded: &Self::Loaded) -> Vec<(String, Arc<Contents>)>;

    /// Where each channel sits in the tables or in a beat.
    fn channel_map(&self, loaded: &Self::Loaded) -> ChannelMap;
}

/// The keys of a design file. They are fixed when the hardware is generated.
pub trait DesignParameters: KernelSettings {
    /// The capacity of a design that names none.
    const DEFAULT_CAPACITY: usize;
    /// All but `version`.
    const KEYS: &[Key];

    /// How many channels the tables hold. Without one, a backend sizes them to the conditions.
    fn capacity(&self) -> Option<usize>;

    fn set_capacity(&mut self, channels: usize) -> Result<(), SettingsError>;

    /// Whether a [`SlotMap`] of this design may hold this id.
    fn is_channel(_detid: u32) -> bool {
        false
    }
}

/// A key of a design file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Key {
    pub name: &'static str,
    pub meaning: &'static str,
    /// For a key that trades accuracy for cost: its lowest and highest value, with 0 for `false`.
    pub tuned: Option<[u32; 2]>,
}

impl Key {
    pub(crate) const fn fixed(name: &'static str, meaning: &'static str) -> Self {
        Self {
            name,
            meaning,
            tuned: None,
        }
    }

    pub(crate) const fn tuned(name: &'static str, limits: [u32; 2], meaning: &'static str) -> Self {
        Self {
            name,
            meaning,
            tuned: Some(limits),
        }
    }
}

/// A stream, with the table contents that it runs under.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// Jobs that share their contents share this pointer, so that it need be loaded only once.
    pub contents: Arc<Contents>,
    pub stream: Stream,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChannelMap {
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DesignError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error("these parameters give no design: {0}")]
    Graph(#[from] pulsegate_hdl::Error),
    /// Settings or conditions that the design cannot hold.
    #[error("the fixed-point design cannot hold {0}")]
    Refused(String),
}

pub(crate) fn index_format(rows: usize) -> Format {
    Format {
        width: Width::to_index(rows),
        fraction: 0,
    }
}

pub(crate) fn require_version(version: u32) -> Result<(), SettingsError> {
    require(
        (1..=DESIGN_FILE_VERSION).contains(&version),
        "version",
        format!("is {version}, and this release reads up to version {DESIGN_FILE_VERSION}"),
    )
}

pub(crate) fn require_within<T: PartialOrd + std::fmt::Display>(
    key: &'static str,
    value: T,
    low: T,
    high: T,
) -> Result<(), SettingsError> {
    let problem = format!("must be from {low} to {high}, not {value}");
    require(low <= value && value <= high, key, problem)
}

fn require_capacity(channels: usize, capacity: usize) -> Result<(), DesignError> {
    if channels <= capacity {
        return Ok(());
    }
    Err(DesignError::Refused(format!(
        "the {channels} channels of these conditions: its capacity is {capacity}"
    )))
}

/// The distinct ones among `indices`, in order, if the design file's `key` leaves room for them.
pub(crate) fn in_use(
    indices: impl Iterator<Item = usize>,
    what: &str,
    key: &str,
    room: usize,
) -> Result<Vec<usize>, DesignError> {
    let used = std::collections::BTreeSet::from_iter(indices);
    if used.len() <= room {
        return Ok(used.into_iter().collect());
    }
    Err(DesignError::Refused(format!(
        "the {} {what} in use: `{key}` is {room} in its design file",
        used.len()
    )))
}
