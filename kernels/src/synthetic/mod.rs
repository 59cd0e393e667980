//! Invented conditions and events, with noise, pile-up and the full energy range.
//!
//! They exercise the kernels and are not tuned to data: draw no physics from them.

mod dice;

use std::sync::Arc;

use crate::{Batch, Event};

pub(crate) use dice::Dice;

/// The same recipe always gives the same conditions and events.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Recipe {
    pub seed: u64,
    /// Events, or time frames.
    pub count: usize,
    /// They are to be written as raw bytes too.
    pub raw: bool,
    /// Channels, crystals or pads. By default a few thousand; any more than there are gives them all.
    pub channels: Option<usize>,
    /// The share of the channels, or of the TPC's cells, that an event has.
    pub occupancy: Option<f64>,
    /// ECAL: uncalibrated hits in place of digis.
    pub hits: bool,
}

impl Recipe {
    pub fn new(count: usize, seed: u64) -> Self {
        Self {
            count,
            seed,
            ..Self::default()
        }
    }

    pub(crate) fn occupancy_or(&self, usual: f64) -> f64 {
        self.occupancy
            .filter(|share| !share.is_nan())
            .unwrap_or(usual)
            .clamp(0.0, 1.0)
    }
}

/// Conditions, and an endless stream of events that use them.
pub struct Events<C, T> {
    conditions: Arc<C>,
    /// Also says whether the event is complete.
    next: Box<dyn FnMut(u64) -> (Event, Vec<T>, bool) + Send>,
    count: u64,
}

impl<C: Send + Sync + 'static, T> Events<C, T> {
    /// `next` gets the number of events made so far.
    pub(crate) fn new(
        conditions: C,
        mut next: impl FnMut(&C, u64) -> (Event, Vec<T>) + Send + 'static,
    ) -> Self {
        Self::in_pieces(conditions, move |conditions, count| {
            let (event, items) = next(conditions, count);
            (event, items, true)
        })
    }

    pub(crate) fn in_pieces(
        conditions: C,
        mut next: impl FnMut(&C, u64) -> (Event, Vec<T>, bool) + Send + 'static,
    ) -> Self {
        let conditions = Arc::new(conditions);
        Self {
            conditions: conditions.clone(),
            next: Box::new(move |count| next(&conditions, count)),
            count: 0,
        }
    }

    /// The same whole events, with other items.
    pub fn with_items<U>(
        mut self,
        mut change: impl FnMut(&Event, Vec<T>) -> Vec<U> + Send + 'static,
    ) -> Events<C, U>
    where
        T: 'static,
    {
        let next = move |count| {
            let (event, items, is_complete) = (self.next)(count);
            (event, change(&event, items), is_complete)
        };
        Events {
            conditions: self.conditions,
            next: Box::new(next),
            count: self.count,
        }
    }

    pub fn conditions(&self) -> &Arc<C> {
        &self.conditions
    }

    /// The next events. A very large one comes in several pieces.
    pub fn stream(&mut self, events: usize) -> impl Iterator<Item = (Event, Vec<T>)> {
        let end = self.count.saturating_add(events as u64);
        std::iter::from_fn(move || (self.count < end).then(|| self.next()).flatten())
    }

    /// The next events.
    pub fn batch(&mut self, events: usize) -> Batch<T> {
        let mut batch = Batch::default();
        self.stream(events)
            .for_each(|(event, items)| batch.push_event(event, items));
        batch
    }
}

impl<C, T> Iterator for Events<C, T> {
    type Item = (Event, Vec<T>);

    fn next(&mut self) -> Option<Self::Item> {
        let (event, items, is_complete) = (self.next)(self.count);
        self.count += u64::from(is_complete);
        Some((event, items))
    }
}

/// Events count from 1, with a hundred to a luminosity section.
pub(crate) fn cms_event(count: u64) -> Event {
    Event {
        run: Some(1),
        lumi: Some((1 + count / 100) as u32),
        ..Event::numbered(count + 1)
    }
}
