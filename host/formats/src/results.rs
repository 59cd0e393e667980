//! Reads a results file, ours or an experiment's own.

use pulsegate_kernels::{Properties, Status};

use crate::text::{Table, each};
use crate::{Result, Source};

/// One row. What the file lacks, or leaves empty, is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResultRow<const N: usize> {
    pub run: Option<u32>,
    /// The event or the time frame.
    pub event: Option<u64>,
    /// The detid, or sector, row, pad and time; then zeros.
    pub place: [u32; 4],
    pub status: Option<Status>,
    pub values: [Option<f64>; N],
}

/// The rows of a file, with up to `N` values each.
pub struct ResultReader<const N: usize> {
    table: Table,
    run: Option<usize>,
    event: Option<usize>,
    place: [Option<usize>; 4],
    status: Option<usize>,
    values: [Option<usize>; N],
}

impl<const N: usize> ResultReader<N> {
    /// Only the place and the first of the `values` must be there.
    pub fn open(source: Source, detector: &Properties, values: &[&str]) -> Result<Self> {
        let (event, place) = (detector.event_column(), detector.place_columns);
        let required = [place, &values[..1]].concat();
        let table = Table::with_header(source, &required)?.streamed();
        if let Some(name) = required.iter().find(|name| !table.header().has(name)) {
            return Err(table.header_error(table.header().lacks(name, &required)));
        }
        let find = |names: &[&str], i: usize| names.get(i).map_or(Ok(None), |n| table.optional(n));
        Ok(Self {
            run: table.optional("run")?,
            event: table.optional(event)?,
            place: each(|i| find(place, i))?,
            status: table.optional("status")?,
            values: each(|i| find(values, i))?,
            table,
        })
    }

    pub fn has_runs(&self) -> bool {
        self.run.is_some()
    }

    pub fn has_events(&self) -> bool {
        self.event.is_some()
    }

    pub fn has_values(&self) -> [bool; N] {
        self.values.map(|column| column.is_some())
    }

    /// `None` at the end.
    pub fn read_row(&mut self) -> Result<Option<ResultRow<N>>> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let row = &self.table;
        // Every CMS calorimeter id begins with 3 or 4, and no decimal one has only eight digits.
        let id = |column| {
            row.detid(column, |id| {
                self.place[1].is_none() && matches!(id >> 28, 3 | 4)
            })
        };
        let status = |column| row.text(column).parse().map_err(|cause| row.error(cause));
        let value = |column| match row.text(column).to_ascii_lowercase().as_str() {
            "true" => Ok(1.0),
            "false" => Ok(0.0),
            _ => row.float(column),
        };
        Ok(Some(ResultRow {
            run: row.known(self.run)?,
            event: self.event.map(|column| row.integer(column)).transpose()?,
            place: each(|i| self.place[i].map_or(Ok(0), id))?,
            status: self.status.map(status).transpose()?,
            values: each(|i| row.filled(self.values[i]).map(value).transpose())?,
        }))
    }
}
