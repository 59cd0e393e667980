//! Input, one event at a time.

use std::num::NonZeroU64;

use pulsegate_kernels::{Batch, Event};
use serde::{Deserialize, Serialize};

use crate::text::Table;
use crate::{Result, Survey};

/// An event of more rows than this comes in pieces. Both calorimeters have fewer channels.
const PIECE: usize = 1 << 17;

/// What an input carries besides event numbers and signals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

impl Contents {
    /// Of digis, or else of uncalibrated hits.
    pub fn of(digis: bool) -> Self {
        Self {
            digis,
            hits: !digis,
            ..Self::default()
        }
    }

    /// What two inputs carry between them.
    pub fn union(self, other: Self) -> Self {
        // An empty file passes for raw data only where no other input tells.
        let counts = |one: Self, other: Self| one.digis || one.hits || !(other.digis || other.hits);
        Self {
            runs: (self.runs && counts(self, other)) || (other.runs && counts(other, self)),
            digis: self.digis || other.digis,
            hits: self.hits || other.hits,
            frames: self.frames || other.frames,
        }
    }
}

/// A stream of events, of digis, hits or one time frame each.
pub trait EventReader<T>: Send {
    fn contents(&self) -> Contents;

    /// Whether the input gives its time frames their numbers.
    fn numbers_frames(&self) -> bool {
        false
    }

    /// Reads ahead as far as it takes to be sure of [`Contents::frames`].
    fn count_frames(&mut self) -> Result<()> {
        Ok(())
    }

    /// Appends the next event's items. `None` at the end.
    fn read_event(&mut self, items: &mut Vec<T>) -> Result<Option<Event>>;

    /// In place of reading: finds where to cut the input into parts of about `part_bytes`.
    fn survey(&mut self, _part_bytes: NonZeroU64) -> Result<Survey> {
        Ok(Survey::whole(self.contents()))
    }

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
            run: row.known(self.run)?,
            lumi: row.known(self.lumi)?,
            number: row.integer(self.number)?,
            time: (row
                .filled(self.time)
                .map(|column| row.time(column))
                .transpose()?)
            .filter(|&time| time != 0 || !row.has_zeros_for_gaps()),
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
    pub fn new(table: Table, columns: EventColumns, digis: bool, item: F) -> Result<Self> {
        let mut table = table.streamed();
        if let Some(start) = table.source().part().start {
            table.resume_at(start)?;
        }
        Ok(Self {
            table,
            columns,
            digis,
            item,
            waiting: None,
        })
    }

    fn advance(&mut self) -> Result<()> {
        let end = self.table.source().part().end;
        let is_inside = end.is_none_or(|end| self.table.place().position < end.position);
        let found = is_inside && self.table.advance()?;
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

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        if !self.digis && self.table.may_have_decimal_commas() {
            return Ok(Survey::whole(self.contents()));
        }
        let (mut cuts, mut place) = (Vec::new(), self.table.place());
        loop {
            self.table
                .pass_over(place.position.saturating_add(part_bytes.get()))?;
            self.advance()?;
            let event = self.waiting;
            while event.is_some() && self.waiting == event {
                place = self.table.place();
                self.advance()?;
            }
            if self.waiting.is_none() {
                let can_seek = self.table.can_seek();
                return Ok(Survey::of_bytes(self.contents(), cuts, can_seek));
            }
            cuts.push(place);
        }
    }
}
