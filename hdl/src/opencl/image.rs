//! Finds a cell's neighbours by searching the sorted list of cells. That needs no dense image, so
//! time and memory follow the number of cells, and no work-item writes what another reads.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::Offset;

pub(super) const FUNCTIONS: &str = "\
// Cells are sorted by their line, in column 0, and then by their place, at the top of column 1.
// Gives the first cell from `low` to `high` that does not come before this line and word.
uint seek(__global const uint *input, uint stride, uint low, uint high, uint line, uint word) {
    while (low < high) {
        const uint middle = low + (high - low) / 2;
        const uint found = input[middle];
        const bool before = found < line || (found == line && input[stride + middle] < word);
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    return low;
}

bool holds(__global const uint *input, uint stride, uint count, uint at, uint line, uint place, uint shift) {
    return at < count && input[at] == line && input[stride + at] >> shift == place;
}
";

/// The cells around each item of an image.
///
/// Input column 0 has the item's line, and column 1 its place along the line, above `place_shift`
/// bits of other data. Both must be so far from their limits that no offset wraps them.
pub struct Neighbourhood {
    place_shift: u32,
    /// Lines, then cells.
    offsets: BTreeSet<(i32, i32)>,
}

impl Neighbourhood {
    pub fn new(place_shift: u32, offsets: impl IntoIterator<Item = Offset>) -> Self {
        Self {
            place_shift,
            offsets: offsets.into_iter().map(|at| (at.lines, at.cells)).collect(),
        }
    }

    /// The statements that must come before any use of [`Self::read`].
    pub fn search(&self) -> String {
        let shift = self.place_shift;
        let mut text = format!(
            "const uint line = input[item], place = input[stride + item] >> {shift};\nuint at;\n"
        );
        let mut next = None;
        for &(lines, cells) in &self.offsets {
            let (line, place) = (format!("line{lines:+}"), format!("place{cells:+}"));
            if next != Some((lines, cells)) {
                let reach = cells.unsigned_abs();
                let bounds = match lines {
                    ..0 => "0, item".into(),
                    0 => format!("item - min(item, {reach}u), min(item + {reach}u, count)"),
                    1.. => "item, count".into(),
                };
                _ = writeln!(
                    text,
                    "at = seek(input, stride, {bounds}, {line}, ({place}) << {shift});"
                );
            }
            let name = name(lines, cells);
            _ = writeln!(
                text,
                "const uint at_{name} = at;\n\
                 const bool has_{name} = holds(input, stride, count, at, {line}, {place}, {shift});\n\
                 at += has_{name};"
            );
            next = Some((lines, cells + 1));
        }
        text
    }

    /// The neighbour's word in the column at this address, or 0 if that cell is empty.
    pub fn read(&self, column: &str, offset: Offset) -> String {
        debug_assert!(self.offsets.contains(&(offset.lines, offset.cells)));
        let name = name(offset.lines, offset.cells);
        format!("(has_{name} ? ({column})[at_{name}] : 0u)")
    }
}

fn name(lines: i32, cells: i32) -> String {
    format!("l{lines}_c{cells}").replace('-', "m")
}
