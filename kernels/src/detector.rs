//! What a detector gives its kernels: items at places, under conditions.

use std::ops::Range;

use crate::synthetic::Recipe;
use crate::{ConstantChanges, ConstantColumn, Coordinates, KernelSettings};

/// A channel's id, or a cell's coordinates; then zeros.
pub type Place = [u32; 4];

/// The ADC codes that a report draws of one item.
pub type Pulse = [Option<u16>; 16];

/// A detector's readout. `pulsegate-formats` reads its files.
pub trait Detector: Send + Sync + 'static {
    const PROPERTIES: Properties;

    /// What reading its files and inventing its events take.
    type Settings: KernelSettings;
    type Conditions: Send + Sync + 'static;
    /// What is reconstructed on its own: a digi, an uncalibrated hit or a piece of a time frame.
    type Item: Clone + Send + Sync + 'static;

    /// The digis, hits or digits in an item.
    fn size(_item: &Self::Item) -> usize {
        1
    }

    /// False if these items are a piece of an event, and others follow.
    fn ends_event(_items: &[Self::Item]) -> bool {
        true
    }

    /// The place of a digi or hit, or of a frame's highest digit.
    fn place(item: &Self::Item) -> Option<Place>;

    /// Whether results at this place are the item's.
    fn covers(item: &Self::Item, place: Place) -> bool {
        Self::place(item) == Some(place)
    }

    fn pulse(_item: &Self::Item) -> Pulse {
        Pulse::default()
    }

    /// An item for each id, with its `words`, if it takes digis. Only some flavours need `presamples`.
    /// Each is filled in its place, since moving one whose words were just copied stalls the processor.
    fn digis<'a>(
        _detids: &[u32],
        _words: impl Iterator<Item = &'a [u16]>,
        _presamples: Option<u8>,
    ) -> Option<Vec<Self::Item>> {
        None
    }

    /// If it [takes hits](Properties::takes_hits).
    fn hit(_detid: u32, _hit: crate::ecal::UncalibratedHit) -> Option<Self::Item> {
        None
    }

    /// Each channel's constants, as far as a study may change them.
    fn constants(_conditions: &Self::Conditions) -> Vec<ConstantColumn> {
        Vec::new()
    }

    /// The same conditions with other values in some of those, or why they cannot be.
    fn with_constants(
        _conditions: &Self::Conditions,
        _changes: &ConstantChanges,
    ) -> Result<Self::Conditions, String> {
        Err("this detector's constants cannot be changed".into())
    }

    /// Says why such events could not be made.
    fn check_recipe(_settings: &Self::Settings, _recipe: &Recipe) -> Result<(), String> {
        Ok(())
    }
}

/// What shared code may ask of a detector.
#[derive(Clone, Copy, Debug)]
pub struct Properties {
    /// The columns of a [`Place`].
    pub place_columns: &'static [&'static str],
    /// An event is a time frame of many digits. It has no run of its own, and may come in pieces.
    pub is_framed: bool,
    /// The conditions depend on an event's time.
    pub needs_time: bool,
    /// An input may hold uncalibrated hits in place of digis.
    pub takes_hits: bool,
    /// Its raw data also has channels that no kernel takes.
    pub has_other_channels: bool,
    /// The channel of a place, under which a cross-check counts its misses.
    pub channel: fn(Place) -> u32,
    pub locate: fn(u32) -> Option<MapPoint>,
    /// For a detector whose places are ids.
    pub coordinates: Option<&'static Coordinates>,
}

/// Where a channel lies on one of its detector's maps.
#[derive(Clone, Debug)]
pub struct MapPoint {
    pub map: String,
    /// Each with its name.
    pub axes: [(&'static str, Range<i32>); 2],
    pub point: (i32, i32),
}

impl Properties {
    /// Of a detector whose items are single channels with an id.
    pub const fn of_channels(locate: fn(u32) -> Option<MapPoint>) -> Self {
        Self {
            place_columns: &["detid"],
            is_framed: false,
            needs_time: false,
            takes_hits: false,
            has_other_channels: false,
            channel: |[detid, ..]| detid,
            locate,
            coordinates: None,
        }
    }

    pub fn event_column(&self) -> &'static str {
        if self.is_framed {
            "time_frame"
        } else {
            "event"
        }
    }

    /// What its events are called.
    pub fn event(&self) -> &'static str {
        if self.is_framed {
            "time frame"
        } else {
            "event"
        }
    }

    /// An event in words.
    pub fn describe_event(&self, run: Option<u32>, number: u64) -> String {
        let run = run.map(|run| format!("run {run}, ")).unwrap_or_default();
        format!("{run}{} {number}", self.event())
    }

    /// Like [`Self::describe`], with an id's coordinates.
    pub fn describe_fully(&self, place: Place) -> String {
        match self.coordinates.and_then(|known| known.describe(place[0])) {
            Some(coordinates) => format!("{} ({coordinates})", self.describe(place)),
            None => self.describe(place),
        }
    }

    /// A place in words.
    pub fn describe(&self, place: Place) -> String {
        let parts = self.place_columns.iter().zip(place);
        Vec::from_iter(parts.map(|(name, value)| format!("{name} {value}"))).join(", ")
    }
}
