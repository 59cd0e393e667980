//! The numbers in a table's current row.

use std::str::FromStr;

use super::Table;
use crate::cell::Cell;
use crate::limits::DIGI_WORDS;
use crate::text::excerpt;
use crate::text::fields::Separator;
use crate::text::number::{may_group_thousands, whole};
use crate::{Error, Result};

/// `f32` or `f64`.
pub(crate) trait Float: FromStr + Into<f64> + Copy {
    fn nearest(value: f64) -> Self;
}

impl Float for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

impl Table {
    /// An array's cell that needs no parsing.
    #[inline]
    fn typed(&self, column: usize) -> Option<Cell<'_>> {
        self.cell(column)
            .filter(|cell| !matches!(cell, Cell::Text(_)))
    }

    #[inline]
    pub fn integer<T: TryFrom<i128>>(&self, column: usize) -> Result<T> {
        let text = self.text(column);
        if self.separator == Separator::SEMICOLON && may_group_thousands(text, '.') {
            return Err(self.ambiguous(column));
        }
        let value = match self.typed(column).map_or_else(|| whole(text), Cell::whole) {
            Err(_) if text.contains(',') => whole(&self.with_decimal_point(column)?),
            value => value,
        };
        value
            .and_then(|value| T::try_from(value).or(Err("is out of range")))
            .map_err(|problem| self.field_error(column, problem))
    }

    pub fn optional_integer<T: TryFrom<i128>>(&self, column: Option<usize>) -> Result<Option<T>> {
        self.filled(column).map(|c| self.integer(c)).transpose()
    }

    /// Like [`Self::optional_integer`], for a run, a section or a time, which are never 0 in a ROOT file.
    pub fn known<T: TryFrom<i128> + Default + PartialEq>(
        &self,
        column: Option<usize>,
    ) -> Result<Option<T>> {
        let value = self.optional_integer(column)?;
        Ok(value.filter(|value| !self.has_zeros_for_gaps() || *value != T::default()))
    }

    /// An event's time, with Unix seconds in its upper half. Plain seconds of this century are no such time, since
    /// the lower half counts only microseconds, and are taken for what they are.
    pub fn time(&self, column: usize) -> Result<u64> {
        const CENTURY: std::ops::Range<u64> = 1_000_000_000..1 << 32;
        let time: u64 = self.integer(column)?;
        let units = [
            ("milliseconds", 1_000),
            ("microseconds", 1_000_000),
            ("nanoseconds", 1_000_000_000),
        ];
        match units
            .iter()
            .find(|(_, unit)| CENTURY.contains(&(time / unit)) && time as u32 >= 1_000_000)
        {
            _ if CENTURY.contains(&time) => Ok(time << 32),
            Some((unit, _)) => {
                let problem = format!(
                    "looks like Unix {unit}; give Unix seconds, or those times 2^32 plus microseconds"
                );
                Err(self.field_error(column, &problem))
            }
            None => Ok(time),
        }
    }

    /// A 32-bit id. Eight hex digits need no `0x` if they have a letter or are an id that `exists`.
    #[inline]
    pub fn detid(&self, column: usize, exists: impl Fn(u32) -> bool) -> Result<u32> {
        let text = self.text(column);
        if text.len() == 8
            && let Ok(id) = u32::from_str_radix(text, 16)
            && (exists(id) || text.contains(char::is_alphabetic))
        {
            return Ok(id);
        }
        self.integer(column)
    }

    /// 16-bit words in hex, separated by blanks.
    pub fn words<C: FromIterator<u16>>(&self, column: usize) -> Result<C> {
        let too_long = || self.field_error(column, &format!("has more than {DIGI_WORDS} words"));
        match self.typed(column) {
            None => {}
            Some(Cell::Words(words)) if words.len() > DIGI_WORDS => return Err(too_long()),
            Some(Cell::Words(words)) => return Ok(words.iter().copied().collect()),
            Some(cell) if cell.is_empty() => {}
            Some(_) => return Err(self.field_error(column, "is one number, not a list of words")),
        }
        let parse = |word: &str| {
            let digits = word.strip_prefix("0x").or(word.strip_prefix("0X"));
            u16::from_str_radix(digits.unwrap_or(word), 16)
                .map_err(|_| self.error(format!("{} is not a 16-bit word in hex", excerpt(word))))
        };
        let mut texts = self.text(column).split_whitespace();
        let words = texts
            .by_ref()
            .take(DIGI_WORDS)
            .map(parse)
            .collect::<Result<C>>()?;
        texts.next().map_or(Ok(words), |_| Err(too_long()))
    }

    /// Any float, also NaN and the infinities.
    #[inline]
    pub fn float<T: Float>(&self, column: usize) -> Result<T> {
        if let Some(cell) = self.typed(column) {
            let value = cell.real().map(T::nearest);
            return value.map_err(|problem| self.field_error(column, problem));
        }
        let text = self.text(column);
        let Ok(value) = text.parse() else {
            return self.float_with_comma(column);
        };
        if self.separator != Separator::COMMA
            && self.decimal_mark.get() != Some('.')
            && text.contains('.')
        {
            self.note_decimal_mark(column, '.')?;
        }
        Ok(value)
    }

    #[cold]
    fn float_with_comma<T: Float>(&self, column: usize) -> Result<T> {
        let has_comma = self.text(column).contains(',');
        let text = has_comma.then(|| self.with_decimal_point(column));
        let value = text.transpose()?.and_then(|text| text.parse().ok());
        value.ok_or_else(|| self.field_error(column, "is not a number"))
    }

    #[inline]
    pub fn finite<T: Float>(&self, column: usize) -> Result<T> {
        let value: T = self.float(column)?;
        match (value.into() as f32).is_finite() {
            true => Ok(value),
            false => Err(self.field_error(column, "is not a finite number")),
        }
    }

    fn with_decimal_point(&self, column: usize) -> Result<String> {
        let text = self.text(column);
        // Spreadsheets write semicolons exactly where the comma is the decimal mark.
        let is_known =
            self.separator == Separator::SEMICOLON || self.decimal_mark.get() == Some(',');
        if !is_known && may_group_thousands(text, ',') {
            return Err(self.ambiguous(column));
        }
        if text.contains('.') || text.matches(',').count() > 1 || self.separator == Separator::COMMA
        {
            let problem = "is not a plain number; write it like 1234.5";
            return Err(self.field_error(column, problem));
        }
        self.note_decimal_mark(column, ',')?;
        Ok(text.replace(',', "."))
    }

    fn note_decimal_mark(&self, column: usize, mark: char) -> Result<()> {
        match self.decimal_mark.replace(Some(mark)) {
            Some(earlier) if earlier != mark => {
                let problem = format!("is ambiguous, as earlier numbers have `{earlier}`");
                Err(self.field_error(column, &problem))
            }
            _ => Ok(()),
        }
    }

    fn ambiguous(&self, column: usize) -> Error {
        self.field_error(
            column,
            "may be thousands or a fraction; write it like 1234.5",
        )
    }
}
