//! Tables without a header, whose columns go by position.

use super::{HEADER_REACH, Table};
use crate::text::excerpt;
use crate::text::fields::{Separator, bare};
use crate::{Error, Result};

impl Table {
    /// For a dump of `name= value` pairs.
    pub fn with_equals_as_blanks(mut self) -> Self {
        self.equals_are_blanks = true;
        self
    }

    pub fn preamble(&self) -> &[String] {
        &self.preamble
    }

    pub(super) fn split_dump(&mut self) -> Result<bool> {
        if self.equals_are_blanks {
            self.text = self.text.replace('=', " ");
        }
        let (mut data, mut tabs) = (self.text.as_str(), 0);
        if memchr::memchr2(b'#', b'\t', data.as_bytes()).is_some() {
            data = data.split_once('#').map_or(data, |(data, _)| data);
            tabs = memchr::memchr_iter(b'\t', data.trim().as_bytes()).count();
        }
        self.separator = Separator::after_first_field(data);
        self.separator.split(data, &mut self.spans);
        let text = &self.text;
        while (self
            .spans
            .pop_if(|span| bare(&text[span.clone()]).is_empty()))
        .is_some()
        {}
        let is_title = self.rows == 0 && !self.may_be_first_row();
        if is_title && self.len() > 0 && self.first_title.is_none() {
            self.first_title = Some((self.line, excerpt(self.text.trim())));
        }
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

    /// At the end: text above no row is no title, so only comments may make a dump without rows.
    pub(super) fn check_dump_end(&self) -> Result<()> {
        match &self.first_title {
            _ if self.rows > 0 => Ok(()),
            Some((line, text)) => {
                Err(self.error_at(*line, format!("{text} is no row, and none follows it")))
            }
            None if self.preamble.is_empty() => Err(Error::in_file(self.file(), "is empty")),
            None => Ok(()),
        }
    }
}
