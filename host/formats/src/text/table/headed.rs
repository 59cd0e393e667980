//! Tables whose columns go by the names in a header.

use std::fmt::Display;

use super::{HEADER_REACH, Table, Typed, each};
use crate::columnar::StoredTable;
use crate::kind::TABLES;
use crate::limits::LINE_BYTES;
use crate::text::Header;
use crate::text::fields::Separator;
use crate::{Error, Result, Source};

impl Table {
    /// A table whose header is the first line with all of the `wanted` names, or else the line with most.
    /// A file with nothing in it has every column and no rows.
    pub fn with_header(mut source: Source, wanted: &[&str]) -> Result<Self> {
        let stored = StoredTable::open(&mut source)?;
        let mut table = Self::dump(source);
        table.typed = stored
            .map(|stored| Typed::Stored(stored.into()))
            .or(table.typed);
        if let Some(typed) = &table.typed {
            table.header = Some(Header::new(typed.names(), 1));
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
                let is_binary = table.held.iter().any(|(_, text)| text.contains('\0'));
                let hint = if is_binary {
                    format!("; {TABLES}")
                } else {
                    String::new()
                };
                let cause = format!(
                    "found no header with the columns {}{hint}",
                    wanted.join(", ")
                );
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
        let typed = self.typed.as_ref().zip(column);
        if let Some(cause) = typed.and_then(|(typed, column)| typed.want(column)) {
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
        match self.typed {
            Some(_) if self.has_zeros_for_gaps() => Error::in_file(
                self.file(),
                format!("the ROOT file has no raw collection, and as a table: {cause}"),
            ),
            Some(_) => Error::in_file(self.file(), cause),
            None => self.error_at(self.header().line, cause),
        }
    }

    pub(super) fn split_under_header(&mut self) -> Result<bool> {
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
}

/// `#N/A`, `#REF!` and their kind stand for a value, so their row is no comment.
fn is_spreadsheet_error(after_hash: &str) -> bool {
    ["N/A", "REF!", "VALUE!", "DIV/0!", "NAME?", "NUM!", "NULL!"]
        .iter()
        .any(|name| after_hash.starts_with(name))
}
