//! Events on their way through the service.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use pulsegate_engine::{Kernel, Part, Result};
use pulsegate_formats::TableWriter;
use pulsegate_kernels::Event;

use crate::accounts::{Tally, raise};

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
    /// The events that lost no raw data.
    pub intact: u64,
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

    /// Writes the rows, and counts them and the intact events as out.
    pub fn write(&self, table: &mut TableWriter, tally: &mut Tally) -> Result<()> {
        self.part.write(table)?;
        self.part
            .statuses()
            .for_each(|(name, count)| raise(&mut tally.status, name, count));
        tally.items += self.part.size as u64;
        tally.events_out += self.intact;
        Ok(())
    }
}
