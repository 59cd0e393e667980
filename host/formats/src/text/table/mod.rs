//! A cursor over the rows of a table, with or without a header.

mod dump;
mod headed;
mod places;
mod typed;
mod values;

use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt::Display;

use super::fields::{Separator, Spans, bare};
use super::lines::Lines;
use super::number::whole;
use super::{Header, excerpt};
use crate::limits::TABLE_ROWS;
use crate::{Error, Result, Source, cell};
use typed::Typed;

/// The header must be among this many lines that are not blank.
const HEADER_REACH: usize = 100;

pub(crate) struct Table {
    lines: Lines,
    /// What stands in for the lines. Its rows count from 0.
    typed: Option<Typed>,
    /// Lines read in the search for the header, with their numbers.
    held: VecDeque<(u64, String)>,
    /// `None` for a dump, whose columns go by position.
    header: Option<Header>,
    separator: Separator,
    last_column_is_used: Cell<bool>,
    /// The first decimal mark seen.
    decimal_mark: Cell<Option<char>>,
    /// The titles and comments above a dump's first row.
    preamble: Vec<String>,
    /// The line and an excerpt of the first of those that is no comment.
    first_title: Option<(u64, String)>,
    equals_are_blanks: bool,
    /// The tabs and the fields in a dump's last row.
    shape: (usize, usize),
    rows: u64,
    row_limit: u64,
    line: u64,
    text: String,
    spans: Spans,
}

impl Table {
    /// A table without a header, in which `#` starts a comment.
    pub fn dump(source: Source) -> Self {
        Self {
            typed: source.arrays().map(Typed::InMemory),
            lines: Lines::new(source),
            held: VecDeque::new(),
            header: None,
            separator: Separator::Blanks,
            last_column_is_used: Cell::new(false),
            decimal_mark: Cell::new(None),
            preamble: Vec::new(),
            first_title: None,
            equals_are_blanks: false,
            shape: (0, 0),
            rows: 0,
            row_limit: TABLE_ROWS,
            line: 0,
            text: String::new(),
            spans: Spans::new(),
        }
    }

    /// Lifts the limit on rows, for a table that is not held in memory.
    pub fn streamed(mut self) -> Self {
        self.row_limit = u64::MAX;
        self
    }

    pub fn file(&self) -> &str {
        self.lines.file()
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    /// Moves to the next row. False if there is none.
    pub fn advance(&mut self) -> Result<bool> {
        let has_row = self.next_row()?;
        if !has_row {
            self.source().row_counter().set(self.rows);
        }
        Ok(has_row)
    }

    fn next_row(&mut self) -> Result<bool> {
        if let Some(typed) = &mut self.typed {
            let has_more = self.rows < typed.rows();
            if has_more {
                typed.read_row(self.rows)?;
                self.line = self.rows;
                self.count_row()?;
            }
            return Ok(has_more);
        }
        loop {
            self.text.clear();
            let Some(line) = self.read_line()? else {
                if self.header.is_none() {
                    self.check_dump_end()?;
                }
                return Ok(false);
            };
            self.line = line;
            let is_row = match self.header {
                Some(_) => self.split_under_header()?,
                None => self.split_dump()?,
            };
            if is_row {
                return self.count_row().map(|()| true);
            }
        }
    }

    fn count_row(&mut self) -> Result<()> {
        self.rows += 1;
        match self.rows > self.row_limit {
            true => Err(self.error(format!("a table has at most {TABLE_ROWS} rows"))),
            false => Ok(()),
        }
    }

    /// Whether a whole number of 0 may stand for a field without a value.
    pub fn has_zeros_for_gaps(&self) -> bool {
        matches!(&self.typed, Some(Typed::Stored(table)) if table.is_root())
    }

    fn read_line(&mut self) -> Result<Option<u64>> {
        if let Some((line, text)) = self.held.pop_front() {
            self.text.push_str(&text);
            return Ok(Some(line));
        }
        let found = self.lines.read(&mut self.text)?;
        Ok(found.then(|| self.lines.number()))
    }

    fn is_mostly_numbers(&self) -> bool {
        let numbers = (0..self.len()).filter(|&column| self.is_number(column));
        self.len() > 0 && 2 * numbers.count() >= self.len()
    }

    pub fn is_number(&self, column: usize) -> bool {
        let text = self.text(column);
        let is_float = |text: &str| text.parse::<f64>().is_ok();
        is_float(text) || whole(text).is_ok() || is_float(&text.replace(',', "."))
    }

    /// Fields in this row.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn has_commas_between_fields(&self) -> bool {
        self.separator == Separator::COMMA
    }

    /// Forgets the row's last field.
    pub fn drop_last(&mut self) {
        self.spans.pop();
    }

    fn fields(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.text(column))
    }

    /// `None` in a table of text.
    #[inline(always)]
    fn cell(&self, column: usize) -> Option<cell::Cell<'_>> {
        Some(self.typed.as_ref()?.cell(column, self.line as usize))
    }

    /// Empty beyond the row's end, and for an array's number.
    #[inline(always)]
    pub fn text(&self, column: usize) -> &str {
        if let Some(cell::Cell::Text(text)) = self.cell(column) {
            return text;
        }
        let span = self.spans.get(column);
        span.map_or("", |span| bare(&self.text[span.clone()]))
    }

    /// The column, if the table has it and this row's field is not empty.
    pub fn filled(&self, column: Option<usize>) -> Option<usize> {
        column.filter(|&column| match self.cell(column) {
            Some(cell) => !cell.is_empty(),
            None => !self.text(column).is_empty(),
        })
    }

    pub fn error(&self, cause: impl Display) -> Error {
        self.error_at(self.line, cause)
    }

    pub fn error_at(&self, line: u64, cause: impl Display) -> Error {
        Error::in_file(format!("{}, {}", self.file(), self.name_of(line)), cause)
    }

    pub fn name_of(&self, line: u64) -> String {
        let unit = if self.typed.is_some() { "row" } else { "line" };
        format!("{unit} {line}")
    }

    /// `problem` completes a sentence about the field.
    #[cold]
    pub fn field_error(&self, column: usize, problem: &str) -> Error {
        let name = self.header.as_ref().and_then(|header| header.name(column));
        let name = name.map_or(format!("field {}", column + 1), str::to_owned);
        let cell = self.cell(column).map(|cell| cell.to_string());
        self.error(match cell.as_deref().unwrap_or(self.text(column)) {
            _ if cell.is_none() && column >= self.len() => format!("the row ends before {name}"),
            "" => format!("{name} is empty"),
            text => format!("{name} {} {problem}", excerpt(text)),
        })
    }
}

/// Like `std::array::from_fn`, up to the first error.
pub(crate) fn each<T: Copy + Default, const N: usize>(
    mut element: impl FnMut(usize) -> Result<T>,
) -> Result<[T; N]> {
    let mut array = [T::default(); N];
    for (index, slot) in array.iter_mut().enumerate() {
        *slot = element(index)?;
    }
    Ok(array)
}

#[cfg(test)]
mod tests;
