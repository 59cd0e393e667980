//! Input that is held in memory.

use std::fmt;
use std::sync::Arc;

use crate::{Error, Result};

/// What stands in for a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum InMemory {
    /// The file's bytes.
    Bytes(Arc<[u8]>),
    /// A table with the file's columns.
    Table(Arc<Arrays>),
}

/// A value for each row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Array {
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Single(Vec<f32>),
    Double(Vec<f64>),
    /// Each code is a position in `texts`, which are read like the fields of a file.
    Text {
        texts: Vec<String>,
        codes: Vec<u32>,
    },
    /// Row `i` is `words[offsets[i]..offsets[i + 1]]`.
    Words {
        offsets: Vec<u64>,
        words: Vec<u16>,
    },
    /// A column that is refused only if it is needed. `cause` completes a sentence about it.
    Unusable {
        cause: String,
        rows: usize,
    },
}

/// Named columns of one length.
#[derive(Clone, Debug, Default)]
pub struct Arrays {
    names: Vec<String>,
    /// Each with its rows that have no value, unless all have one.
    columns: Vec<(Array, Option<Vec<bool>>)>,
    rows: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Empty,
    Integer(i128),
    Single(f32),
    Double(f64),
    Text(&'a str),
    Words(&'a [u16]),
}

impl Array {
    /// `None` if its codes or offsets point outside it.
    fn rows(&self) -> Option<usize> {
        match self {
            Self::Signed(values) => Some(values.len()),
            Self::Unsigned(values) => Some(values.len()),
            Self::Single(values) => Some(values.len()),
            Self::Double(values) => Some(values.len()),
            Self::Text { texts, codes } => {
                let is_known = |&code: &u32| (code as usize) < texts.len();
                codes.iter().all(is_known).then_some(codes.len())
            }
            Self::Words { offsets, words } => {
                let is_inside = *offsets.last()? <= words.len() as u64;
                (is_inside && offsets.is_sorted()).then_some(offsets.len() - 1)
            }
            Self::Unusable { rows, .. } => Some(*rows),
        }
    }
}

impl Arrays {
    /// Adds a column. `missing` marks the rows that have no value.
    pub fn push(&mut self, name: &str, array: Array, missing: Option<Vec<bool>>) -> Result<()> {
        let is_marked = |&rows: &usize| missing.as_ref().is_none_or(|marks| marks.len() == rows);
        let Some(rows) = array.rows().filter(is_marked) else {
            return Err(Error::refused(format!("column `{name}` is inconsistent")));
        };
        if let Some(first) = self.names.first().filter(|_| rows != self.rows) {
            let cause = format!("`{name}` has {rows} rows, but `{first}` has {}", self.rows);
            return Err(Error::Refused(cause));
        }
        self.rows = rows;
        self.names.push(name.to_owned());
        self.columns.push((array, missing));
        Ok(())
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn why_unusable(&self, column: usize) -> Option<&str> {
        match &self.columns[column].0 {
            Array::Unusable { cause, .. } => Some(cause),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        match &self.columns[column] {
            (_, Some(missing)) if missing[row] => Cell::Empty,
            (Array::Signed(values), _) => Cell::Integer(values[row].into()),
            (Array::Unsigned(values), _) => Cell::Integer(values[row].into()),
            (Array::Single(values), _) => Cell::Single(values[row]),
            (Array::Double(values), _) => Cell::Double(values[row]),
            (Array::Text { texts, codes }, _) => Cell::Text(texts[codes[row] as usize].trim()),
            (Array::Words { offsets, words }, _) => {
                Cell::Words(&words[offsets[row] as usize..offsets[row + 1] as usize])
            }
            (Array::Unusable { .. }, _) => Cell::Empty,
        }
    }
}

impl Cell<'_> {
    /// NaN counts as no value, since data frames mark a gap so.
    pub fn is_empty(self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) => text.is_empty(),
            Self::Single(_) | Self::Double(_) => self.real().is_ok_and(f64::is_nan),
            Self::Integer(_) | Self::Words(_) => false,
        }
    }

    /// The error completes a sentence about the cell.
    #[inline]
    pub fn whole(self) -> Result<i128, &'static str> {
        let (value, digits) = match self {
            Self::Integer(value) => return Ok(value),
            Self::Single(value) => (value.into(), f32::MANTISSA_DIGITS),
            _ => (self.real()?, f64::MANTISSA_DIGITS),
        };
        if value.fract() != 0.0 {
            Err("is not a whole number")
        } else if value.abs() >= (1_u64 << digits) as f64 {
            Err("has lost its last digits; keep the column as integers")
        } else {
            Ok(value as i128)
        }
    }

    /// The error completes a sentence about the cell.
    #[inline]
    pub fn real(self) -> Result<f64, &'static str> {
        match self {
            Self::Integer(value) => Ok(value as f64),
            Self::Single(value) => Ok(value.into()),
            Self::Double(value) => Ok(value),
            _ => Err("is not a number"),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Integer(value) => value.fmt(f),
            Self::Single(value) => value.fmt(f),
            Self::Double(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Words(words) => write!(f, "{words:?}"),
        }
    }
}
