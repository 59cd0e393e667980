//! A cursor over the rows of a table, with or without a header.

mod places;
mod values;

use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

use super::fields::{Separator, Spans, bare};
use super::lines::Lines;
use super::number::whole;
use super::{Header, excerpt};
use crate::limits::{LINE_BYTES, TABLE_ROWS};
use crate::{Arrays, Error, Result, Source, arrays};

/// The header must be among this many lines that are not blank.
const HEADER_REACH: usize = 100;

pub(crate) struct Table {
    lines: Lines,
    /// What stands in for the lines. Its rows count from 0.
    arrays: Option<Arc<Arrays>>,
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
            arrays: source.arrays(),
            lines: Lines::new(source),
            held: VecDeque::new(),
            header: None,
            separator: Separator::Blanks,
            last_column_is_used: Cell::new(false),
            decimal_mark: Cell::new(None),
            preamble: Vec::new(),
            equals_are_blanks: false,
            shape: (0, 0),
            rows: 0,
            row_limit: TABLE_ROWS,
            line: 0,
            text: String::new(),
            spans: Spans::new(),
        }
    }

    /// A table whose header is the first line with all of the `wanted` names, or else the line with most.
    /// A file with nothing in it has every column and no rows.
    pub fn with_header(source: Source, wanted: &[&str]) -> Result<Self> {
        let mut table = Self::dump(source);
        if let Some(arrays) = &table.arrays {
            table.header = Some(Header::new(arrays.names().to_vec(), 1));
            table.separator = Separator::COMMA;
            return Ok(table);
        }
        let mut best = (0, Header::default(), Separator::COMMA);
        while best.0 < wanted.len() && table.held.len() < HEADER_REACH {
            let mut text = String::new();
            if !table.lines.read(&mut text)? {
                break;
            }
            let line = table.lines.number();
            for separator in Separator::ALL {
                let header = Header::parse(&text, separator, line);
                let found = wanted.iter().filter(|name| header.has(name)).count();
                // A title may well name a column or two, so the later of two equals wins.
                if found > best.0 || (found > 0 && found == best.0 && line > best.1.line) {
                    best = (found, header, separator);
                }
            }
            if !text.trim().is_empty() {
                table.held.push_back((line, text));
            }
        }
        let (found, mut header, separator) = best;
        match table.held.front() {
            None => header = Header::parse(&wanted.join(","), separator, 0),
            Some(&(line, _)) if found == 0 => {
                let cause = format!("found no header with the columns {}", wanted.join(", "));
                return Err(Error::at_line(table.file(), line, cause));
            }
            Some(_) => {}
        }
        table.separator = separator;
        while let Some(above) = table.held.pop_front_if(|(line, _)| *line <= header.line) {
            (table.line, table.text) = above;
            separator.split(&table.text, &mut table.spans);
            if table.len() == header.len() && table.is_mostly_numbers() {
                return Err(table.error("a row of data stands above the header"));
            }
        }
        table.header = Some(header);
        Ok(table)
    }

    /// Lifts the limit on rows, for a table that is not held in memory.
    pub fn streamed(mut self) -> Self {
        self.row_limit = u64::MAX;
        self
    }

    /// For a dump of `name= value` pairs.
    pub fn with_equals_as_blanks(mut self) -> Self {
        self.equals_are_blanks = true;
        self
    }

    pub fn file(&self) -> &str {
        self.lines.file()
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn preamble(&self) -> &[String] {
        &self.preamble
    }

    pub fn header(&self) -> &Header {
        self.header.as_ref().expect("a dump has no named columns")
    }

    /// Whether the file had no header because it had nothing at all.
    pub fn is_blank(&self) -> bool {
        self.header().line == 0
    }

    pub fn optional(&self, name: &str) -> Result<Option<usize>> {
        let header = self.header();
        let mut positions = header.positions(name);
        let column = positions.next();
        if positions.next().is_some() {
            return Err(self.header_error(format!("two columns are named `{name}`")));
        }
        let array = self.arrays.as_ref().zip(column);
        if let Some(cause) = array.and_then(|(arrays, column)| arrays.why_unusable(column)) {
            return Err(self.header_error(format!("`{name}` {cause}")));
        }
        if column.is_some_and(|column| column + 1 == header.len()) {
            self.last_column_is_used.set(true);
        }
        Ok(column)
    }

    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Result<[usize; N]> {
        each(|i| {
            let missing = || self.header_error(self.header().lacks(names[i], &names));
            self.optional(names[i])?.ok_or_else(missing)
        })
    }

    pub fn header_error(&self, cause: impl Display) -> Error {
        match self.arrays {
            Some(_) => Error::in_file(self.file(), cause),
            None => self.error_at(self.header().line, cause),
        }
    }

    /// Moves to the next row. False if there is none.
    pub fn advance(&mut self) -> Result<bool> {
        if let Some(arrays) = &self.arrays {
            let has_more = self.rows < arrays.rows() as u64;
            if has_more {
                (self.line, self.rows) = (self.rows, self.rows + 1);
            }
            return Ok(has_more);
        }
        loop {
            self.text.clear();
            let Some(line) = self.read_line()? else {
                return Ok(false);
            };
            self.line = line;
            let is_row = match self.header {
                Some(_) => self.split_under_header()?,
                None => self.split_dump()?,
            };
            if is_row {
                self.rows += 1;
                return match self.rows > self.row_limit {
                    true => Err(self.error(format!("a table has at most {TABLE_ROWS} rows"))),
                    false => Ok(true),
                };
            }
        }
    }

    fn read_line(&mut self) -> Result<Option<u64>> {
        if let Some((line, text)) = self.held.pop_front() {
            self.text.push_str(&text);
            return Ok(Some(line));
        }
        let found = self.lines.read(&mut self.text)?;
        Ok(found.then(|| self.lines.number()))
    }

    fn split_under_header(&mut self) -> Result<bool> {
        let starts_with_digit = self.text.starts_with(|c: char| c.is_ascii_digit());
        if !starts_with_digit && self.is_remark() {
            return Ok(false);
        }
        let mut is_closed = self.separator.split(&self.text, &mut self.spans);
        while !is_closed {
            let known = self.text.len();
            self.text.push(' ');
            if known > LINE_BYTES || self.read_line()?.is_none() {
                return Err(self.error("a quote is never closed"));
            }
            is_closed = self.text[known..].contains('"')
                && self.separator.split(&self.text, &mut self.spans);
        }
        if !starts_with_digit && self.fields().all(str::is_empty) {
            return Ok(false);
        }
        let columns = self.header().len();
        // Commas in a last column of notes shift nothing, unless a number has been pushed into it.
        let is_note = || !self.last_column_is_used.get() && !self.is_number(columns - 1);
        let has_surplus = || self.fields().skip(columns).any(|field| !field.is_empty());
        if self.len() < columns || (self.len() > columns && has_surplus() && !is_note()) {
            let count = self.len();
            return Err(self.error(format!("{count} fields, but the header has {columns}")));
        }
        Ok(true)
    }

    /// A comment, a code fence, or the header again, as in files that were joined.
    fn is_remark(&self) -> bool {
        let text = self.text.trim_start();
        let is_header = || Header::parse(&self.text, self.separator, 0).is_same(self.header());
        let is_comment = text
            .strip_prefix('#')
            .is_some_and(|rest| !is_spreadsheet_error(rest));
        is_comment || text.starts_with("```") || (self.may_be_header() && is_header())
    }

    fn may_be_header(&self) -> bool {
        let first = |text: &str| text.chars().find(char::is_ascii_alphanumeric);
        first(&self.text).is_some_and(|c| c.is_ascii_alphabetic())
    }

    fn split_dump(&mut self) -> Result<bool> {
        if self.equals_are_blanks {
            self.text = self.text.replace('=', " ");
        }
        let data = self.text.split('#').next().unwrap_or_default();
        let tabs = data.trim().matches('\t').count();
        self.separator = Separator::after_first_field(data);
        self.separator.split(data, &mut self.spans);
        let text = &self.text;
        while (self
            .spans
            .pop_if(|span| bare(&text[span.clone()]).is_empty()))
        .is_some()
        {}
        let is_title = self.rows == 0 && !self.may_be_first_row();
        if is_title && self.preamble.len() < HEADER_REACH && !self.text.trim().is_empty() {
            self.preamble.push(self.text.clone());
        }
        if is_title || self.len() == 0 || self.text.starts_with("```") {
            return Ok(false);
        }
        // Tabs may just align the fields, so an empty cell shows only against the row before.
        let (tabs_before, fields_before) =
            std::mem::replace(&mut self.shape, (tabs, self.spans.len()));
        if tabs > 0
            && tabs == tabs_before
            && tabs + 1 == self.len().max(fields_before)
            && self.len() != fields_before
        {
            return Err(self.error("this row or the one before has an empty cell"));
        }
        Ok(true)
    }

    /// A title such as `Run 284928` has numbers too, and a row may be mostly words.
    fn may_be_first_row(&self) -> bool {
        let first = self.text(0);
        let starts_with_word = first.len() > 2 && first.chars().all(char::is_alphabetic);
        let numbers = (0..self.len()).filter(|&column| self.is_number(column));
        (self.is_number(0) && self.is_number(1))
            || numbers.count() > 4
            || (self.is_mostly_numbers() && !starts_with_word)
    }

    fn is_mostly_numbers(&self) -> bool {
        let numbers = (0..self.len()).filter(|&column| self.is_number(column));
        self.len() > 0 && 2 * numbers.count() >= self.len()
    }

    pub fn is_number(&self, column: usize) -> bool {
        let text = self.text(column);
        whole(text).is_ok() || text.replace(',', ".").parse::<f64>().is_ok()
    }

    /// Fields in this row.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Forgets the row's last field.
    pub fn drop_last(&mut self) {
        self.spans.pop();
    }

    fn fields(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.text(column))
    }

    /// `None` in a table of text.
    #[inline]
    fn cell(&self, column: usize) -> Option<arrays::Cell<'_>> {
        Some(self.arrays.as_ref()?.cell(column, self.line as usize))
    }

    /// Empty beyond the row's end, and for an array's number.
    #[inline]
    pub fn text(&self, column: usize) -> &str {
        if let Some(arrays::Cell::Text(text)) = self.cell(column) {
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
        let unit = if self.arrays.is_some() { "row" } else { "line" };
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

/// `#N/A`, `#REF!` and their kind stand for a value, so their row is no comment.
fn is_spreadsheet_error(after_hash: &str) -> bool {
    ["N/A", "REF!", "VALUE!", "DIV/0!", "NAME?", "NUM!", "NULL!"]
        .iter()
        .any(|name| after_hash.starts_with(name))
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
