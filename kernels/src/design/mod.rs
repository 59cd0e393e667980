//! What the fixed-point designs have in common. A design turns conditions into table contents and
//! input into streams of raw integers; whatever executes those knows no physics.

mod channels;
mod keys;
mod loader;
mod ports;
mod scaled;
mod slots;
mod trace;

use std::ops::Range;
use std::sync::Arc;

pub use channels::{ChannelDesign, PerChannel, Setting};
pub(crate) use keys::{
    DESIGN_FILE_VERSION, design_keys, require_slots, require_version, require_within,
};
pub use keys::{DesignParameters, Key};
pub use loader::Loader;
pub(crate) use ports::{Identity, count_imprecise, status_bit};
use pulsegate_hdl::{Columns, Contents, Design, Stream};
pub(crate) use scaled::{SHARED_EXPONENT, shared_exponent};
pub use slots::{Placement, SlotMap};
pub(crate) use trace::{Margin, pair_iterations};
pub use trace::{Reading, Step, Subject, Twin};

use crate::{Batch, SettingsError};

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

    /// Sizes what a design file leaves open to these settings.
    fn suit(_parameters: &mut Self::Parameters, _settings: &Self::Settings) {}

    fn new(parameters: &Self::Parameters) -> Result<Self, DesignError>;

    fn design(&self) -> &Arc<Design>;

    /// What whoever generates this design should know of its cost.
    fn advice(&self) -> Option<String> {
        None
    }

    /// The channels of these conditions, for a design with a `slot` port.
    fn detids(_conditions: &Self::Conditions) -> Vec<u32> {
        Vec::new()
    }

    /// These parameters, with room for what the conditions have besides their channels.
    fn sized_for(
        parameters: &Self::Parameters,
        _conditions: &[&Self::Conditions],
    ) -> Self::Parameters {
        parameters.clone()
    }

    /// Whether a design has all the room that [`Self::sized_for`] gave another.
    fn holds(_built: &Self::Parameters, _needed: &Self::Parameters) -> bool {
        true
    }

    /// The channels of `pinned` keep their slots. It also names each channel that has a value beyond
    /// the design's range, whose hits are `imprecise`.
    fn load(
        &self,
        settings: &Self::Settings,
        conditions: Arc<Self::Conditions>,
        pinned: &SlotMap,
    ) -> Result<(Self::Loaded, Vec<String>), DesignError>;

    /// `execute` runs the jobs, and gives the output columns of each.
    fn reconstruct<E>(
        &self,
        loaded: &Self::Loaded,
        batch: &Batch<Self::Item>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Self::Outcome>, E>;

    /// The steps of [`Self::reconstruct`], if each item is one row that depends on no other.
    fn row_wise(&self) -> Option<&dyn RowWise<Self>> {
        None
    }

    /// The jobs that [`Self::reconstruct`] would have run.
    fn jobs(&self, loaded: &Self::Loaded, batch: &Batch<Self::Item>) -> Vec<Job> {
        let handed_back = self.reconstruct(loaded, batch, |jobs| Err(jobs.to_vec()));
        handed_back.err().unwrap_or_default()
    }

    /// Each set of table contents that a board may need, by name.
    fn tables(&self, loaded: &Self::Loaded) -> Vec<(String, Arc<Contents>)>;

    /// Where each channel sits in the tables or in a beat.
    fn channel_map(&self, loaded: &Self::Loaded) -> ChannelMap;

    /// The least that gives the subject its result, and its row in that job. `None` if the item
    /// has nothing at that place.
    fn isolate(&self, loaded: &Self::Loaded, subject: &Subject<Self::Item>)
    -> Option<(Job, usize)>;

    /// Gives a trace's readings the reference's values, and adds those that follow from others.
    fn annotate(loaded: &Self::Loaded, subject: &Subject<Self::Item>, steps: &mut Vec<Step>);
}

/// Lets a caller take a batch through a design a few rows at a time.
pub trait RowWise<K: FixedPointKernel>: Sync {
    fn job(&self, loaded: &K::Loaded, batch: &Batch<K::Item>, rows: Range<usize>) -> Job;

    /// Replaces the outcomes of some items, from their output columns.
    fn decode(&self, outputs: &Columns, items: &[K::Item], outcomes: &mut [K::Outcome]);

    /// Adds what the host works out after the design, to a whole batch.
    fn complete(&self, loaded: &K::Loaded, batch: &Batch<K::Item>, outcomes: &mut [K::Outcome]);
}

/// A stream, with the table contents that it runs under.
#[derive(Clone, Debug)]
pub struct Job {
    /// Jobs that share their contents share this pointer, so that it need be loaded only once.
    pub contents: Arc<Contents>,
    pub stream: Stream,
}

#[derive(Clone, Debug)]
pub struct ChannelMap {
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DesignError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error("these parameters give no design: {0}")]
    Graph(#[from] pulsegate_hdl::Error),
    /// Settings or conditions that the design cannot hold.
    #[error("the fixed-point design cannot hold {0}")]
    Refused(String),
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
