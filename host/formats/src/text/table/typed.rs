//! Tables whose fields need no parsing.

use arrow_array::RecordBatch;

use crate::cell::Cell;
use crate::columnar::StoredTable;
use crate::{Result, UNUSABLE};

pub(super) enum Typed {
    InMemory(RecordBatch),
    Stored(Box<StoredTable>),
}

impl Typed {
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::InMemory(arrays) => Vec::from_iter(
                arrays
                    .schema_ref()
                    .fields()
                    .iter()
                    .map(|field| field.name().clone()),
            ),
            Self::Stored(table) => table.names().into(),
        }
    }

    pub fn rows(&self) -> u64 {
        match self {
            Self::InMemory(arrays) => arrays.num_rows() as u64,
            Self::Stored(table) => table.rows(),
        }
    }

    /// In its file, on average, and at least 1.
    pub fn row_bytes(&self) -> u64 {
        match self {
            Self::InMemory(arrays) => 8 * arrays.num_columns() as u64,
            Self::Stored(table) => table.bytes().div_ceil(table.rows().max(1)),
        }
        .max(1)
    }

    /// Announces that a column is read. Gives what completes a sentence about why it cannot be.
    pub fn want(&self, column: usize) -> Option<&str> {
        match self {
            Self::InMemory(arrays) => arrays
                .schema_ref()
                .field(column)
                .metadata()
                .get(UNUSABLE)
                .map(String::as_str),
            Self::Stored(table) => table.want(column),
        }
    }

    pub fn read_row(&mut self, row: u64) -> Result<()> {
        match self {
            Self::InMemory(_) => Ok(()),
            Self::Stored(table) => table.read_row(row),
        }
    }

    /// `row` is the last that was read.
    #[inline]
    pub fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        match self {
            Self::InMemory(arrays) => Cell::of(arrays.column(column), row),
            Self::Stored(table) => table.cell(column),
        }
    }
}
