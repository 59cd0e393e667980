//! Finds each cell's neighbours in a sparse image, at a cost that follows the number of cells.

use pulsegate_hdl::{Cell, Contents, Offset};

use super::vector::LANES;

const NONE: u32 = u32::MAX;
/// Lines enter the grid this many at a time, since sparse ones cost more to start than to fill.
const STRIDE: u32 = 16;

/// A few dense lines that slide over the image. Cells must be asked for in rising order.
pub(super) struct Neighbours<'a> {
    cells: &'a [Cell],
    /// Each place's column in a line, where rows lie too far apart to see one another.
    columns: Vec<usize>,
    width: usize,
    /// A ring of lines, whose size is a power of two. It holds cell numbers, or `NONE`.
    grid: Vec<u32>,
    /// For each offset, its distance in the grid.
    distances: Vec<usize>,
    lines_ahead: u32,
    lines_back: u32,
    /// The cells that are in the grid. They serve the lines before `served`.
    held: std::ops::Range<usize>,
    served: u64,
    found: Vec<[u32; LANES]>,
}

impl<'a> Neighbours<'a> {
    pub fn new(cells: &'a [Cell], offsets: &[Offset], contents: &Contents, lanes: usize) -> Self {
        let most = |reach: fn(&Offset) -> i32| offsets.iter().map(reach).fold(0, i32::max) as u32;
        let (lines_ahead, lines_back) = (most(|offset| offset.lines), most(|offset| -offset.lines));
        let gap = most(|offset| offset.cells.abs()) as usize;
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
        Self {
            cells,
            columns,
            width,
            grid: vec![NONE; size.next_power_of_two()],
            distances: offsets.iter().map(distance).collect(),
            lines_ahead,
            lines_back,
            held: 0..0,
            served: 0,
            found: vec![[NONE; LANES]; offsets.len()],
        }
    }

    /// For each offset, the number of each item's neighbour. Spare lanes hold anything.
    pub fn of(&mut self, items: &[u32]) -> &[[u32; LANES]] {
        if self.distances.is_empty() {
            return &[];
        }
        for (lane, &item) in (0..LANES).zip(items) {
            let cell = self.cells[item as usize];
            if u64::from(cell.line) >= self.served {
                self.slide_to(cell.line);
            }
            let (here, mask) = (self.position(cell), self.grid.len() - 1);
            for (found, distance) in self.found.iter_mut().zip(&self.distances) {
                found[lane] = self.grid[here.wrapping_add(*distance) & mask];
            }
        }
        &self.found
    }

    fn position(&self, cell: Cell) -> usize {
        let line_start = (cell.line as usize).wrapping_mul(self.width);
        line_start.wrapping_add(self.columns[cell.place as usize]) & (self.grid.len() - 1)
    }

    fn slide_to(&mut self, line: u32) {
        let first = line.saturating_sub(self.lines_back);
        let last = line.saturating_add(STRIDE - 1 + self.lines_ahead);
        let (mut start, mut end) = (self.held.start, self.held.end);
        for &cell in self.cells[start..]
            .iter()
            .take_while(|cell| cell.line < first)
        {
            let position = self.position(cell);
            if start < end {
                self.grid[position] = NONE;
            }
            start += 1;
        }
        end = end.max(start);
        for &cell in self.cells[end..]
            .iter()
            .take_while(|cell| cell.line <= last)
        {
            let position = self.position(cell);
            self.grid[position] = end as u32;
            end += 1;
        }
        (self.held, self.served) = (start..end, u64::from(line) + u64::from(STRIDE));
    }
}
