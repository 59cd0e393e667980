//! Tables whose fields need no parsing.

use std::sync::Arc;

use crate::arrays::Cell;
use crate::columnar::StoredTable;
use crate::{Arrays, Result};

pub(super) enum Typed {
    InMemory(Arc<Arrays>),
    Stored(Box<StoredTable>),
}

impl Typed {
    pub fn names(&self) -> &[String] {
        match self {
            Self::InMemory(arrays) => arrays.names(),
            Self::Stored(table) => table.names(),
        }
    }

    pub fn rows(&self) -> u64 {
        match self {
            Self::InMemory(arrays) => arrays.rows() as u64,
            Self::Stored(table) => table.rows(),
        }
    }

    /// In its file, on average, and at least 1.
    pub fn row_bytes(&self) -> u64 {
        match self {
            Self::InMemory(arrays) => 8 * arrays.names().len() as u64,
            Self::Stored(table) => table.bytes().div_ceil(table.rows().max(1)),
        }
        .max(1)
    }

    /// Announces that a column is read. Gives what completes a sentence about why it cannot be.
    pub fn want(&self, column: usize) -> Option<&str> {
        match self {
            Self::InMemory(arrays) => arrays.why_unusable(column),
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
            Self::InMemory(arrays) => arrays.cell(column, row),
            Self::Stored(table) => table.cell(column),
        }
    }
}
