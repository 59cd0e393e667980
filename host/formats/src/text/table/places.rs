//! Places in a table from which another reader can go on.

use super::Table;
use crate::parts::Cut;
use crate::text::fields::Separator;
use crate::{Result, Source};

impl Table {
    pub fn source(&self) -> &Source {
        self.lines.source()
    }

    /// Just after the current row.
    pub fn place(&self) -> Cut {
        self.lines.place()
    }

    pub fn resume_at(&mut self, place: Cut) -> Result<()> {
        self.lines.resume_at(place)
    }

    /// Whether a fraction's meaning may depend on the decimal marks in earlier rows.
    pub fn may_have_decimal_commas(&self) -> bool {
        self.separator != Separator::COMMA
    }

    /// Passes over the rows that begin before this byte, without looking into them.
    pub fn pass_over(&mut self, position: u64) -> Result<()> {
        while self.place().position < position {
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
