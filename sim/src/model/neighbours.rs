//! Finds each cell's neighbours in a sparse image, at a cost that follows the number of cells.

use pulsegate_hdl::{Cell, Contents, Offset};

use super::vector::LANES;

const NONE: u32 = u32::MAX;
/// Lines enter the grid this many at a time, since sparse ones cost more to start than to fill.
const STRIDE: u32 = 6;

/// A few dense lines that slide over the image. Cells must be asked for in rising order.
pub(super) struct Neighbours<'a> {
    cells: &'a [Cell],
    /// Of each cell in the grid.
    positions: Vec<u32>,
    /// A ring of lines, whose size is a power of two. It holds cell numbers, or `NONE`.
    grid: &'a mut [u32],
    /// For each offset, its distance in the grid.
    distances: Vec<usize>,
    lines_ahead: u32,
    lines_back: u32,
    /// The cells that are in the grid. They serve the cells before `first_unserved`.
    held: std::ops::Range<usize>,
    first_unserved: usize,
    found: Vec<[u32; LANES]>,
}

impl<'a> Neighbours<'a> {
    /// `grid` is empty or was left by an earlier one of these, since filling it would cost more than a
    /// sparse image does.
    pub fn new(
        cells: &'a [Cell],
        offsets: &[Offset],
        contents: &Contents,
        lanes: usize,
        grid: &'a mut Vec<u32>,
    ) -> Self {
        let most = |reach: fn(&Offset) -> i32| offsets.iter().map(reach).fold(0, i32::max) as u32;
        let (lines_ahead, lines_back) = (most(|offset| offset.lines), most(|offset| -offset.lines));
        let gap = most(|offset| offset.cells.abs()) as usize;
        // Each place's column in a line, where rows lie too far apart to see one another.
        let (mut columns, mut width) = (Vec::new(), gap);
        if !offsets.is_empty() {
            for starts_row in contents.row_starts() {
                width += if starts_row { gap } else { 0 };
                columns.extend(width..width + lanes);
                width += lanes;
            }
        }
        let distance = |offset: &Offset| {
            (offset.lines as isize * width as isize + offset.cells as isize) as usize
        };
        let size = width * (lines_ahead + lines_back + STRIDE + 1) as usize;
        let size = size.next_power_of_two();
        grid.resize(grid.len().max(size), NONE);
        let position = |cell: &Cell| {
            let line_start = (cell.line as usize).wrapping_mul(width);
            (line_start.wrapping_add(columns[cell.place as usize]) & (size - 1)) as u32
        };
        let positions = match offsets {
            [] => Vec::new(),
            _ => cells.iter().map(position).collect(),
        };
        Self {
            cells,
            positions,
            grid: &mut grid[..size],
            distances: offsets.iter().map(distance).collect(),
            lines_ahead,
            lines_back,
            held: 0..0,
            first_unserved: 0,
            found: vec![[NONE; LANES]; offsets.len()],
        }
    }

    /// For each offset, the number of each item's neighbour. Spare lanes hold anything.
    pub fn of(&mut self, items: &[u32]) -> &[[u32; LANES]] {
        if self.distances.is_empty() {
            return &[];
        }
        let (mut here, mut first) = ([0; LANES], 0);
        while let Some(&item) = items.get(first) {
            if item as usize >= self.first_unserved {
                self.slide_to(item as usize);
            }
            let mut end = first;
            for &item in items[first..]
                .iter()
                .take_while(|&&item| (item as usize) < self.first_unserved)
            {
                here[end] = self.positions[item as usize] as usize;
                end += 1;
            }
            let (grid, mask) = (&*self.grid, self.grid.len() - 1);
            for (found, &distance) in self.found.iter_mut().zip(&self.distances) {
                for (found, here) in found[first..end].iter_mut().zip(&here[first..end]) {
                    *found = grid[here.wrapping_add(distance) & mask];
                }
            }
            first = end;
        }
        &self.found
    }

    fn slide_to(&mut self, item: usize) {
        let line = u64::from(self.cells[item].line);
        let first_from = |from: usize, line: u64| {
            let earlier = self.cells[from..]
                .iter()
                .take_while(|cell| u64::from(cell.line) < line);
            from + earlier.count()
        };
        let start = first_from(self.held.start, line.saturating_sub(self.lines_back.into()));
        let first_unserved = first_from(item, line + u64::from(STRIDE));
        let end = first_from(first_unserved, line + u64::from(STRIDE + self.lines_ahead));
        let grid = &mut *self.grid;
        for &position in &self.positions[self.held.start..start.min(self.held.end)] {
            grid[position as usize] = NONE;
        }
        let fresh = self.held.end.max(start)..end;
        for (&position, cell) in self.positions[fresh.clone()].iter().zip(fresh) {
            grid[position as usize] = cell as u32;
        }
        (self.held, self.first_unserved) = (start..end, first_unserved);
    }
}

impl Drop for Neighbours<'_> {
    fn drop(&mut self) {
        for &position in &self.positions[self.held.clone()] {
            self.grid[position as usize] = NONE;
        }
    }
}
