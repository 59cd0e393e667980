//! Tables of what was really in simulated events: each channel's energy, or the TPC's clusters.

use std::path::Path;

use pulsegate_kernels::synthetic::Truth;
use pulsegate_kernels::{Event, Outline, Place};

use crate::text::{Table, each};
use crate::{Result, Source, TableWriter};

/// A cluster's pad and time, the last two parts of its place, may have fractions.
const FIRST_FRACTIONAL: usize = 2;

fn columns(kernel: &Outline) -> Vec<&'static str> {
    let detector = &kernel.detector;
    [
        &[detector.event_column()],
        detector.place_columns,
        &[kernel.quantity()],
    ]
    .concat()
}

pub struct TruthWriter {
    table: TableWriter,
    places: usize,
}

impl TruthWriter {
    pub fn create(path: &Path, kernel: &Outline) -> Result<Self> {
        Ok(Self {
            table: TableWriter::plain(path, &columns(kernel))?,
            places: kernel.detector.place_columns.len(),
        })
    }

    pub fn write(&mut self, event: &Event, truth: &Truth) -> Result<()> {
        self.table.integer(event.number);
        for (position, &part) in truth.place[..self.places].iter().enumerate() {
            match position.checked_sub(FIRST_FRACTIONAL) {
                None => self.table.integer(part),
                Some(axis) => {
                    // Cut towards the cell's middle, so that it stays the nearest cell.
                    let thousandths = (f64::from(truth.shifts[axis]) * 1e3).trunc().max(-499.0);
                    self.table.real((1e3 * f64::from(part) + thousandths) / 1e3)
                }
            };
        }
        self.table.real(truth.size).end_row()
    }

    pub fn finish(self) -> Result<()> {
        self.table.finish()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TruthRow {
    pub run: Option<u32>,
    /// The event, or the time frame: 0 if the table has only one.
    pub event: u64,
    /// The channel, or the cell that is nearest to a cluster's centre.
    pub place: Place,
    pub size: f64,
}

pub struct TruthReader {
    table: Table,
    run: Option<usize>,
    event: Option<usize>,
    place: [Option<usize>; 4],
    size: usize,
}

impl TruthReader {
    pub fn open(source: Source, kernel: &Outline) -> Result<Self> {
        let (detector, all) = (&kernel.detector, columns(kernel));
        let required = &all[usize::from(detector.is_framed)..];
        let table = Table::with_header(source, required)?.streamed();
        if let Some(name) = required.iter().find(|name| !table.header().has(name)) {
            return Err(table.header_error(table.header().lacks(name, required)));
        }
        let place = |i: usize| match detector.place_columns.get(i) {
            Some(name) => table.optional(name),
            None => Ok(None),
        };
        Ok(Self {
            run: table.optional("run")?,
            event: table.optional(detector.event_column())?,
            place: each(place)?,
            size: (table.optional(kernel.quantity())?).expect("the header has it"),
            table,
        })
    }

    pub fn has_runs(&self) -> bool {
        self.run.is_some()
    }

    /// `None` at the end.
    pub fn read_row(&mut self) -> Result<Option<TruthRow>> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let row = &self.table;
        let part = |position: usize| match self.place[position] {
            None => Ok(0),
            Some(column) if position >= FIRST_FRACTIONAL => match row.finite::<f64>(column)? {
                centre @ -1.0..1e9 => Ok(centre.round().max(0.0) as u32),
                _ => Err(row.field_error(column, "is out of range")),
            },
            // Every CMS calorimeter id begins with 3 or 4.
            Some(column) => row.detid(column, |id| {
                self.place[1].is_none() && matches!(id >> 28, 3 | 4)
            }),
        };
        let size = row.finite::<f64>(self.size)?;
        if size < 0.0 {
            return Err(row.field_error(self.size, "is negative, which no true value is"));
        }
        Ok(Some(TruthRow {
            run: row.known(self.run)?,
            event: self.event.map_or(Ok(0), |column| row.integer(column))?,
            place: each(part)?,
            size,
        }))
    }
}
