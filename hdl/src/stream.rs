//! The data that a design is run on, as columns of raw integers.

use rayon::prelude::*;

use crate::{Contents, Design, Error, Layout, Port};

/// The values that are worth a thread.
const SHARE: usize = 1 << 15;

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
        let misfit = |(port, column): (&Port, &Vec<i64>)| {
            let width = port.format.width;
            // A loop that never stops early takes vectors.
            let changed = |share: &[i64]| {
                share
                    .iter()
                    .fold(0, |all, &value| all | width.wrap(value) ^ value)
            };
            let is_unfit = column.par_chunks(SHARE).any(|share| changed(share) != 0);
            let row =
                is_unfit.then(|| column.iter().position(|&value| changed(&[value]) != 0))??;
            Some(format!(
                "{} in row {row} does not fit `{}`, {}",
                column[row], port.name, port.format
            ))
        };
        let columns = ports.par_iter().zip(&self.columns);
        if let Some(cause) = columns
            .with_min_len(SHARE / self.len().max(1))
            .find_map_first(misfit)
        {
            return refuse(cause);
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
