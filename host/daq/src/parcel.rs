//! Events on their way through the service.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use pulsegate_engine::{Kernel, Log, Part, Result};
use pulsegate_formats::TableWriter;
use pulsegate_kernels::Event;

use crate::accounts::{DamagedEvents, Tally, raise, raise_all};

/// Where an event's raw bytes can be found again.
#[derive(Clone)]
pub(crate) enum Origin {
    Frame(Bytes),
    File(Arc<File>),
}

/// Consecutive events of one sender that share their conditions.
pub(crate) struct Parcel<K: Kernel> {
    pub part: Part<K>,
    /// The edition that those come from.
    pub edition: u32,
    /// For each event, whether its reader lost none of its raw data.
    pub intact: Vec<bool>,
    pub log: Log,
}

impl<K: Kernel> Parcel<K> {
    pub fn events(&self) -> usize {
        self.part.batch.spans().len()
    }

    /// One that no interval covers, or that lacks the time which its conditions need.
    pub fn event_without_conditions(&self) -> Option<&Event> {
        let is_timeless = |event: &Event| K::DETECTOR.needs_time && event.time.is_none();
        let mut events = self.part.batch.events().map(|(event, _)| event);
        events.find(|event| self.part.conditions.is_none() || is_timeless(event))
    }

    /// Writes the rows, and counts them and the intact events as out. It gives the events that a
    /// backend found damaged, by cause.
    pub fn write(&self, table: &mut TableWriter, tally: &mut Tally) -> Result<DamagedEvents> {
        self.part.write(table)?;
        raise_all(&mut tally.status, self.part.statuses());
        tally.items += self.part.count() as u64;
        let mut damaged_events = DamagedEvents::new();
        for ((event, _, outcomes), &was_intact) in self.part.events(0).zip(&self.intact) {
            let mut blame = None;
            // Only a card's outcomes have losses, and it has one for each event.
            if let Some(losses) = outcomes.first().and_then(K::losses) {
                self.log.absorb(losses);
                blame = losses.damaged().into_keys().next();
                raise_all(&mut tally.damaged, losses.damaged());
                raise_all(&mut tally.skipped, losses.skipped());
            }
            match blame.filter(|_| was_intact) {
                Some(cause) => {
                    raise(&mut tally.events_damaged, cause, 1);
                    damaged_events
                        .entry(cause.into())
                        .or_default()
                        .push(event.number);
                }
                None => tally.events_out += u64::from(was_intact),
            }
        }
        Ok(damaged_events)
    }
}
