//! Event times, which raw data does not carry.

use std::num::NonZeroU64;
use std::sync::Arc;

use pulsegate_kernels::Event;

use crate::events::EventColumns;
use crate::folder::Keyed;
use crate::text::Table;
use crate::{Contents, EventReader, Result, Source, Survey};

/// Times by event number, and by run where the table has that column.
pub(super) struct EventTimes(Keyed<(Option<u32>, u64), Option<u64>>);

impl EventTimes {
    pub fn read(source: Source) -> Result<Self> {
        let names = ["event", "time"];
        let mut table = Table::with_header(source, &names)?;
        let [_, time] = table.columns(names)?;
        let (columns, mut times) = (EventColumns::find(&table, Some(time))?, Keyed::default());
        while table.advance()? {
            let event = columns.read(&table)?;
            times.insert(&table, (event.run, event.number), event.time)?;
        }
        Ok(Self(times))
    }

    fn of(&self, event: &Event) -> Option<u64> {
        let by_run = self.0.get(&(event.run, event.number));
        *by_run.or_else(|| self.0.get(&(None, event.number)))?
    }
}

/// Gives a time to the events that have none.
pub(super) struct Timed<T> {
    pub events: Box<dyn EventReader<T>>,
    pub times: Arc<EventTimes>,
}

impl<T> EventReader<T> for Timed<T> {
    fn contents(&self) -> Contents {
        self.events.contents()
    }

    fn read_event(&mut self, items: &mut Vec<T>) -> Result<Option<Event>> {
        Ok(self.events.read_event(items)?.map(|event| Event {
            time: event.time.or_else(|| self.times.of(&event)),
            ..event
        }))
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        self.events.survey(part_bytes)
    }
}
