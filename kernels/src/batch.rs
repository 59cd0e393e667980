//! Whole events, back to back: the unit in which calorimeter data moves.

use std::ops::Range;

use rayon::prelude::*;

/// The items that are worth a thread to copy or drop.
const SHARE: usize = 1024;

/// What is known of an event apart from its digis or hits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Event {
    pub run: Option<u32>,
    pub lumi: Option<u32>,
    pub number: u64,
    /// Unix seconds in the upper half and microseconds in the lower. Only ECAL uses it.
    pub time: Option<u64>,
}

impl Event {
    pub fn numbered(number: u64) -> Self {
        Self {
            number,
            ..Self::default()
        }
    }
}

/// The items of consecutive events. An event may have none.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch<T> {
    events: Vec<(Event, Range<usize>)>,
    items: Vec<T>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            items: Vec::new(),
        }
    }
}

impl<T> Batch<T> {
    /// Takes the items without a copy.
    pub fn of_event(event: Event, items: Vec<T>) -> Self {
        Self {
            events: vec![(event, 0..items.len())],
            items,
        }
    }

    pub fn push_event(&mut self, event: Event, items: impl IntoIterator<Item = T>) {
        let start = self.items.len();
        self.items.extend(items);
        self.events.push((event, start..self.items.len()));
    }

    /// Every item, in order.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Each event with its items.
    pub fn events(&self) -> impl ExactSizeIterator<Item = (&Event, &[T])> {
        self.events
            .iter()
            .map(|(event, span)| (event, &self.items[span.clone()]))
    }

    /// Each event with the positions of its items.
    pub fn spans(&self) -> &[(Event, Range<usize>)] {
        &self.events
    }

    /// Each event that has some of these items, and which.
    pub fn spans_in(&self, rows: Range<usize>) -> impl Iterator<Item = (&Event, Range<usize>)> {
        let events = &self.events[self
            .events
            .partition_point(|(_, span)| span.end <= rows.start)..];
        let events = events
            .iter()
            .take_while(move |(_, span)| span.start < rows.end);
        events.map(move |(event, span)| (event, span.start.max(rows.start)..span.end.min(rows.end)))
    }

    /// Each item with its event.
    pub fn iter(&self) -> impl Iterator<Item = (&Event, &T)> {
        self.events()
            .flat_map(|(event, items)| items.iter().map(move |item| (event, item)))
    }
}

/// These use the current `rayon` pool, since one thread copies more slowly than a GPU reconstructs.
impl<T: Clone + Send + Sync> Batch<T> {
    /// Adds copies of another's events.
    pub fn append(&mut self, other: &Self) {
        let start = self.items.len();
        let moved =
            |(event, span): &(Event, Range<usize>)| (*event, start + span.start..start + span.end);
        self.events.extend(other.events.iter().map(moved));
        self.items
            .par_extend(other.items.par_iter().with_min_len(SHARE).cloned());
    }

    /// Drops everything, and keeps the memory.
    pub fn clear(&mut self) {
        self.events.clear();
        self.items.par_drain(..).with_min_len(SHARE).for_each(drop);
    }
}
