//! The data that a design is run on, as columns of raw integers.

use crate::{Contents, Design, Error, Layout};

/// One column for each port, with one row for each item or cell.
pub type Columns = Vec<Vec<i64>>;

/// A place in an image. `place` counts along the line, as the rows of a per-cell table do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub line: u32,
    pub place: u32,
}

#[derive(Clone, Debug)]
pub enum Framing {
    /// Items, and for each whether it is the last of its event.
    Items(Vec<bool>),
    /// One frame: its cells that are not empty, in rising order.
    Image(Vec<Cell>),
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub columns: Columns,
    pub framing: Framing,
}

impl Stream {
    pub fn len(&self) -> usize {
        match &self.framing {
            Framing::Items(ends) => ends.len(),
            Framing::Image(cells) => cells.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Range analysis holds only for values that fit their ports, so every backend asks this first.
    pub fn check(&self, design: &Design, contents: &Contents) -> Result<(), Error> {
        let refuse = |cause: String| {
            Err(Error::Stream(format!(
                "input of {}: {cause}",
                design.name()
            )))
        };
        if !contents.has_shape_of(design) {
            return refuse("its tables were made for another design".into());
        }
        let ports = design.inputs();
        if self.columns.len() != ports.len()
            || self.columns.iter().any(|column| column.len() != self.len())
        {
            return refuse(format!(
                "it needs {} columns of {} rows",
                ports.len(),
                self.len()
            ));
        }
        for (port, column) in ports.iter().zip(&self.columns) {
            let changed = |&value: &i64| port.format.width.wrap(value) ^ value;
            // A loop that never stops early takes vectors.
            if column.iter().map(changed).fold(0, |all, bits| all | bits) != 0
                && let Some(row) = column.iter().position(|value| changed(value) != 0)
            {
                return refuse(format!(
                    "{} in row {row} does not fit `{}`, {}",
                    column[row], port.name, port.format
                ));
            }
        }
        match (&self.framing, design.layout()) {
            (Framing::Items(_), Layout::Items { .. }) => Ok(()),
            (Framing::Image(cells), Layout::Image { lanes, .. }) => {
                let beats = contents.row_starts().len();
                let is_inside = |cell: &Cell| (cell.place as usize) < beats * lanes;
                if beats >= 2 && cells.is_sorted_by(|a, b| a < b) && cells.iter().all(is_inside) {
                    Ok(())
                } else {
                    refuse(
                        "its cells must be in rising order, within the rows that were set".into(),
                    )
                }
            }
            _ => refuse("items and images cannot stand in for one another".into()),
        }
    }
}
