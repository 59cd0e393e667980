//! Event times from tables, for events that carry none.

use std::num::NonZeroU64;
use std::sync::Arc;

use pulsegate_kernels::Event;

use crate::conditions::Keyed;
use crate::events::EventColumns;
use crate::text::Table;
use crate::{Contents, EventReader, Folder, Result, Source, Survey};

const SECTIONS: &str = "lumi_times.csv";

/// Times by event number, and by run where the table has that column.
pub struct EventTimes(Keyed<(Option<u32>, u64), Option<u64>>);

impl EventTimes {
    /// From a table of `event,time`.
    pub fn read(source: Source) -> Result<Self> {
        let names = ["event", "time"];
        let mut table = Table::with_header(source, &names)?;
        let [_, time] = table.columns(names)?;
        let columns = EventColumns::find(&table, Some(time))?;
        let entry = |event: Event| ((event.run, event.number), event.time);
        Keyed::of(&mut table, |row| columns.read(row).map(entry)).map(Self)
    }

    pub fn of(&self, event: &Event) -> Option<u64> {
        let by_run = self.0.get(&(event.run, event.number));
        *by_run.or_else(|| self.0.get(&(None, event.number)))?
    }
}

/// Times by run and luminosity section.
struct SectionTimes(Keyed<(u32, u32), u64>);

impl SectionTimes {
    fn read(source: Source) -> Result<Arc<Self>> {
        let times = Keyed::read(source, ["run", "lumi", "time"], |row, [run, lumi, time]| {
            let value = row.time(time)?;
            if value >> 32 == 0 {
                return Err(row.field_error(time, "lies in the first second of 1970"));
            }
            Ok(((row.integer(run)?, row.integer(lumi)?), value))
        })?;
        Ok(Arc::new(Self(times)))
    }

    fn of(&self, event: &Event) -> Option<u64> {
        self.0.get(&(event.run?, event.lumi?)).copied()
    }
}

/// An event's own time, or else its luminosity section's.
pub(super) struct Clock {
    events: Option<EventTimes>,
    sections: Option<Arc<SectionTimes>>,
}

impl Clock {
    /// `None` if there is no table of either kind.
    pub fn open(events: Option<EventTimes>, folder: &Folder) -> Result<Option<Arc<Self>>> {
        let read = |folder: &Folder| folder.find(SECTIONS)?.map(SectionTimes::read).transpose();
        let clock = Self {
            events,
            sections: folder.remember(read)?,
        };
        Ok((clock.events.is_some() || clock.sections.is_some()).then(|| Arc::new(clock)))
    }

    /// A table of event times is the user's word, and so outranks a time found in raw data.
    fn of(&self, event: &Event, is_raw: bool) -> Option<u64> {
        let listed = self.events.as_ref().and_then(|times| times.of(event));
        let own = if is_raw {
            listed.or(event.time)
        } else {
            event.time.or(listed)
        };
        own.or_else(|| self.sections.as_ref()?.of(event))
    }
}

/// Gives a time to the events that have none.
pub(super) struct Timed<T> {
    pub events: Box<dyn EventReader<T>>,
    pub times: Arc<Clock>,
    pub is_raw: bool,
}

impl<T> EventReader<T> for Timed<T> {
    fn contents(&self) -> Contents {
        self.events.contents()
    }

    fn read_event(&mut self, items: &mut Vec<T>) -> Result<Option<Event>> {
        Ok(self.events.read_event(items)?.map(|event| Event {
            time: self.times.of(&event, self.is_raw),
            ..event
        }))
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        self.events.survey(part_bytes)
    }
}
