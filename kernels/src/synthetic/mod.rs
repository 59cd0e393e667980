//! Invented conditions and events, with noise, pile-up and the full energy range.
//!
//! They exercise the kernels and are not tuned to data: draw no physics from them.

mod dice;
mod scenario;

use std::sync::Arc;

use crate::{Batch, Event, Place};

pub(crate) use dice::Dice;
pub(crate) use scenario::PileUp;
pub use scenario::{Scenario, Spectrum};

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
    pub scenario: Scenario,
}

/// What was put into an event: a channel's energy in the triggered crossing, or a cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truth {
    pub place: Place,
    /// GeV, or a cluster's height in ADC counts.
    pub size: f32,
    /// How far a cluster's centre is from the middle of its cell, in pads and in time bins.
    pub shifts: [f32; 2],
}

impl Truth {
    pub(crate) fn of_channel(detid: u32, energy: f32) -> Self {
        Self {
            place: [detid, 0, 0, 0],
            size: energy,
            shifts: [0.0; 2],
        }
    }
}

/// Also adds to the truth, and says whether the event is complete.
type Next<T> = Box<dyn FnMut(u64, &mut Vec<Truth>) -> (Event, Vec<T>, bool) + Send>;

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
    next: Next<T>,
    count: u64,
}

impl<C: Send + Sync + 'static, T> Events<C, T> {
    /// `next` gets the number of events made so far, and a list for the event's truth.
    pub(crate) fn new(
        conditions: C,
        mut next: impl FnMut(&C, u64, &mut Vec<Truth>) -> (Event, Vec<T>) + Send + 'static,
    ) -> Self {
        Self::in_pieces(conditions, move |conditions, count, truth| {
            let (event, items) = next(conditions, count, truth);
            (event, items, true)
        })
    }

    pub(crate) fn in_pieces(
        conditions: C,
        mut next: impl FnMut(&C, u64, &mut Vec<Truth>) -> (Event, Vec<T>, bool) + Send + 'static,
    ) -> Self {
        let conditions = Arc::new(conditions);
        Self {
            conditions: conditions.clone(),
            next: Box::new(move |count, truth| next(&conditions, count, truth)),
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
        let next = move |count, truth: &mut _| {
            let (event, items, is_complete) = (self.next)(count, truth);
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
        (self.stream_with_truth(events)).map(|(event, items, _)| (event, items))
    }

    /// The same, with what was put into each.
    pub fn stream_with_truth(
        &mut self,
        events: usize,
    ) -> impl Iterator<Item = (Event, Vec<T>, Vec<Truth>)> {
        let end = self.count.saturating_add(events as u64);
        std::iter::from_fn(move || (self.count < end).then(|| self.advance()))
    }

    /// The next events.
    pub fn batch(&mut self, events: usize) -> Batch<T> {
        let mut batch = Batch::default();
        self.stream(events)
            .for_each(|(event, items)| batch.push_event(event, items));
        batch
    }

    fn advance(&mut self) -> (Event, Vec<T>, Vec<Truth>) {
        let mut truth = Vec::new();
        let (event, items, is_complete) = (self.next)(self.count, &mut truth);
        self.count += u64::from(is_complete);
        (event, items, truth)
    }
}

impl<C: Send + Sync + 'static, T> Iterator for Events<C, T> {
    type Item = (Event, Vec<T>);

    fn next(&mut self) -> Option<Self::Item> {
        let (event, items, _) = self.advance();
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
