//! Places in a table from which another reader can go on.

use super::Table;
use crate::parts::Cut;
use crate::text::fields::Separator;
use crate::{Result, Source};

impl Table {
    pub fn source(&self) -> &Source {
        self.lines.source()
    }

    /// Just after the current row. Typed rows count as their average size.
    pub fn place(&self) -> Cut {
        match &self.typed {
            Some(typed) => Cut {
                position: self.rows * typed.row_bytes(),
                ..Cut::default()
            },
            None => self.lines.place(),
        }
    }

    pub fn resume_at(&mut self, place: Cut) -> Result<()> {
        match self.typed {
            Some(_) => self.pass_over(place.position),
            None => self.lines.resume_at(place),
        }
    }

    /// Whether going on from a place costs less than reading up to it.
    pub fn can_seek(&self) -> bool {
        self.typed.is_none() && self.source().can_seek()
    }

    /// Whether a fraction's meaning may depend on the decimal marks in earlier rows.
    pub fn may_have_decimal_commas(&self) -> bool {
        self.separator != Separator::COMMA
    }

    /// Passes over the rows that begin before this byte, without looking into them.
    pub fn pass_over(&mut self, position: u64) -> Result<()> {
        while self.place().position < position {
            if self.typed.is_some() {
                match self.advance()? {
                    true => continue,
                    false => break,
                }
            }
            self.text.clear();
            let Some(line) = self.read_line()? else {
                break;
            };
            self.line = line;
            // Only quotes can carry a row into the next line.
            if self.text.contains('"') {
                self.split_under_header()?;
            }
        }
        Ok(())
    }
}
