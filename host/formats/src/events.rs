//! Input, one event at a time.

use pulsegate_kernels::{Batch, Event};

use crate::Result;
use crate::text::Table;

/// An event of more rows than this comes in pieces. Both calorimeters have fewer channels.
const PIECE: usize = 1 << 17;

/// What an input carries besides event numbers and signals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// Runs and luminosity sections.
    pub runs: bool,
    /// ADC samples.
    pub digis: bool,
    /// ECAL's uncalibrated hits. An empty file has neither.
    pub hits: bool,
    /// More than one time frame, perhaps.
    pub frames: bool,
}

/// A stream of events, of digis, hits or one time frame each.
pub trait EventReader<T>: Send {
    fn contents(&self) -> Contents;

    /// Appends the next event's items. `None` at the end.
    fn read_event(&mut self, items: &mut Vec<T>) -> Result<Option<Event>>;

    /// All that is left, in memory.
    fn read_all(&mut self) -> Result<Batch<T>> {
        let (mut batch, mut items) = (Batch::default(), Vec::new());
        while let Some(event) = self.read_event(&mut items)? {
            batch.push_event(event, items.drain(..));
        }
        Ok(batch)
    }
}

/// The columns that name a row's event.
pub(crate) struct EventColumns {
    pub number: usize,
    pub run: Option<usize>,
    pub lumi: Option<usize>,
    pub time: Option<usize>,
}

impl EventColumns {
    pub fn find(table: &Table, time: Option<usize>) -> Result<Self> {
        let [number] = table.columns(["event"])?;
        Ok(Self {
            number,
            run: table.optional("run")?,
            lumi: table.optional("lumi")?,
            time,
        })
    }

    pub fn read(&self, row: &Table) -> Result<Event> {
        Ok(Event {
            run: row.optional_integer(self.run)?,
            lumi: row.optional_integer(self.lumi)?,
            number: row.integer(self.number)?,
            time: row.optional_integer(self.time)?,
        })
    }
}

/// A table with one item to a row, in which neighbouring rows of one event make that event.
pub(crate) struct TableEvents<F> {
    table: Table,
    columns: EventColumns,
    digis: bool,
    item: F,
    /// The event of the table's current row, if that row has not been taken.
    waiting: Option<Event>,
}

impl<F> TableEvents<F> {
    pub fn new(table: Table, columns: EventColumns, digis: bool, item: F) -> Self {
        Self {
            table: table.streamed(),
            columns,
            digis,
            item,
            waiting: None,
        }
    }

    fn advance(&mut self) -> Result<()> {
        let found = self.table.advance()?;
        self.waiting = found.then(|| self.columns.read(&self.table)).transpose()?;
        Ok(())
    }
}

impl<T, F: Fn(&Table) -> Result<T> + Send> EventReader<T> for TableEvents<F> {
    fn contents(&self) -> Contents {
        Contents {
            runs: self.columns.run.is_some(),
            digis: self.digis,
            hits: !self.digis && !self.table.is_blank(),
            frames: false,
        }
    }

    fn read_event(&mut self, items: &mut Vec<T>) -> Result<Option<Event>> {
        if self.waiting.is_none() {
            self.advance()?;
        }
        let (event, full) = (self.waiting, items.len() + PIECE);
        while event.is_some() && self.waiting == event && items.len() < full {
            items.push((self.item)(&self.table)?);
            self.advance()?;
        }
        Ok(event)
    }
}
