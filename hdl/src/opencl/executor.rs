//! The contract between a program's packing code and the device that runs it.

use std::ops::Range;

/// The items of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub items: Range<usize>,
    /// Those whose results count. The others are there as their neighbours.
    pub core: Range<usize>,
}

impl Piece {
    /// Cuts independent items into pieces of at most `capacity`.
    pub fn of_items(count: usize, capacity: usize) -> Vec<Self> {
        let piece = |start: usize| Self {
            items: start..count.min(start + capacity),
            core: start..count.min(start + capacity),
        };
        (0..count).step_by(capacity).map(piece).collect()
    }

    /// Cuts an image's cells, which are in line order, so that each piece has `reach` lines on either
    /// side of its core. A core has at least one line, even if its piece then exceeds `capacity`.
    pub fn of_image<T>(
        cells: &[T],
        line: impl Fn(&T) -> u32,
        reach: u32,
        capacity: usize,
    ) -> Vec<Self> {
        let before = |limit: u64| cells.partition_point(|cell| u64::from(line(cell)) < limit);
        let (mut pieces, mut start, reach) = (Vec::new(), 0, u64::from(reach));
        while let Some(first) = cells.get(start).map(|cell| u64::from(line(cell))) {
            let from = before(first.saturating_sub(reach));
            let beyond = cells.get(from + capacity).map(|cell| u64::from(line(cell)));
            let end = beyond.map_or(cells.len(), |beyond| {
                before(beyond.saturating_sub(reach).max(first + 1))
            });
            pieces.push(Self {
                items: from..before(u64::from(line(&cells[end - 1])) + reach + 1),
                core: start..end,
            });
            start = end;
        }
        pieces
    }

    /// Where the core lies in the piece's columns.
    pub fn core_rows(&self) -> Range<usize> {
        self.core.start - self.items.start..self.core.end - self.items.start
    }
}

/// Runs the routines of a loaded [`Program`](super::Program).
pub trait Executor {
    type Error;

    /// Replaces the program's `tables`, which then stay on the device.
    fn load(&mut self, tables: &[u32]) -> Result<(), Self::Error>;

    /// The most items that a piece should have.
    fn capacity(&self, routine: usize) -> usize;

    /// Has `pack` fill each piece's input columns, and shows `unpack` its output columns. Each is
    /// called once for each piece, in order, on any thread of the current `rayon` pool. A piece may be packed
    /// while an earlier one is unpacked, or before.
    fn run(
        &mut self,
        routine: usize,
        pieces: &[Piece],
        pack: impl FnMut(&Piece, &mut [&mut [u32]]) + Send,
        unpack: impl FnMut(&Piece, &[&[u32]]) + Send,
    ) -> Result<(), Self::Error>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_tile_an_image_and_see_all_their_neighbours() {
        let lines: Vec<u32> = (0..400).map(|i| i * i / 900).chain([u32::MAX]).collect();
        for capacity in [1, 40, 150, 1000] {
            let pieces = Piece::of_image(&lines, |&line| line, 2, capacity);
            assert!(
                pieces
                    .iter()
                    .flat_map(|piece| piece.core.clone())
                    .eq(0..lines.len())
            );
            for Piece { items, core } in pieces {
                let is_near = |i: usize| core.clone().any(|j| lines[i].abs_diff(lines[j]) <= 2);
                assert!((0..lines.len()).filter(|&i| is_near(i)).eq(items.clone()));
                assert!(items.len() <= capacity || lines[core.start] == lines[core.end - 1]);
            }
        }
    }
}
