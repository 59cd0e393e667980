//! Events on their way through the service.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use pulsegate_engine::{Kernel, Result};
use pulsegate_formats::{Set, TableWriter};
use pulsegate_kernels::{Batch, Event, Status};

use crate::accounts::{Tally, raise};

/// Where an event's raw bytes can be found again.
#[derive(Clone)]
pub(crate) enum Origin {
    Frame(Bytes),
    File(Arc<File>),
}

/// Consecutive events of one sender that share their conditions.
pub(crate) struct Part<K: Kernel> {
    pub batch: Batch<K::Item>,
    /// `None` if no interval of validity covers them.
    pub conditions: Option<Set<K::Conditions>>,
    /// The edition that those come from.
    pub edition: u32,
    /// The events that lost no raw data.
    pub intact: u64,
    /// Digis, hits or digits.
    pub size: usize,
    /// Those of the whole batch in which it was reconstructed, and the position of its own first.
    outcomes: (Arc<Vec<K::Outcome>>, usize),
}

impl<K: Kernel> Part<K> {
    pub fn new(conditions: Option<Set<K::Conditions>>, edition: u32) -> Self {
        Self {
            batch: Batch::default(),
            conditions,
            edition,
            intact: 0,
            size: 0,
            outcomes: Default::default(),
        }
    }

    /// Takes its outcomes from `all`, beginning at `first`.
    pub fn complete(&mut self, all: impl Into<Arc<Vec<K::Outcome>>>, first: usize) {
        self.outcomes = (all.into(), first);
    }

    /// One for each item, once it is complete.
    pub fn outcomes(&self) -> &[K::Outcome] {
        let (all, first) = &self.outcomes;
        &all[*first..][..self.batch.items().len()]
    }

    pub fn events(&self) -> usize {
        self.batch.spans().len()
    }

    /// How much of a batch it fills. Empty events are not free.
    pub fn weight(&self) -> usize {
        self.size.max(self.events())
    }

    pub fn set_name(&self) -> &str {
        self.conditions.as_ref().map_or("", |set| &set.name)
    }

    /// One that no interval covers, or an ECAL event without a time.
    pub fn event_without_conditions(&self) -> Option<&Event> {
        let is_timeless = |event: &Event| K::DETECTOR.needs_time && event.time.is_none();
        let mut events = self.batch.events().map(|(event, _)| event);
        events.find(|event| self.conditions.is_none() || is_timeless(event))
    }

    pub fn has_conditions(&self, other: Option<&Set<K::Conditions>>) -> bool {
        Set::is_same(self.conditions.as_ref(), other)
    }

    /// Writes the rows, and counts them and the intact events as out.
    pub fn write(&self, table: &mut TableWriter, tally: &mut Tally) -> Result<()> {
        let mut rows = [0_u64; 256];
        for (event, span) in self.batch.spans() {
            table.begin_event(event, self.set_name());
            let items = self.batch.items()[span.clone()].iter();
            for (item, outcome) in items.zip(&self.outcomes()[span.clone()]) {
                K::write_outcome(table, event, item, outcome)?;
                let (status, count) = match self.conditions {
                    Some(_) => K::tally(item, outcome),
                    None => (Status::NO_CONDITIONS, K::size(item)),
                };
                rows[usize::from(status.bits())] += count as u64;
            }
        }
        for (bits, &count) in (0..=u8::MAX).zip(&rows).filter(|&(_, &count)| count > 0) {
            let names = Status::from_bits_truncate(bits).names();
            names.for_each(|name| raise(&mut tally.status, name, count));
        }
        tally.items += self.size as u64;
        tally.events_out += self.intact;
        Ok(())
    }
}
