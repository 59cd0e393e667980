//! Finds each cell's neighbours in a sparse image, at a cost that follows the number of cells.

use pulsegate_hdl::{Cell, Contents, Offset};

use super::execute::LANES;

/// A few dense lines that slide over the image. Cells must be asked for in rising order.
pub(super) struct Neighbours<'a> {
    cells: &'a [Cell],
    offsets: &'a [Offset],
    /// Each place's column in `grid`, where rows lie too far apart to see one another.
    columns: Vec<usize>,
    /// Cell numbers by line and column, and `cells.len()` where there is none.
    grid: Vec<u32>,
    width: usize,
    line_mask: u32,
    lines_ahead: u32,
    lines_back: u32,
    /// The cells that are in the grid.
    held: std::ops::Range<usize>,
    found: Vec<[u32; LANES]>,
}

impl<'a> Neighbours<'a> {
    pub fn new(
        cells: &'a [Cell],
        offsets: &'a [Offset],
        contents: &Contents,
        lanes: usize,
    ) -> Self {
        let most = |reach: fn(&Offset) -> i32| offsets.iter().map(reach).fold(0, i32::max) as u32;
        let (lines_ahead, lines_back) = (most(|offset| offset.lines), most(|offset| -offset.lines));
        let gap = most(|offset| offset.cells.abs()) as usize;
        let (mut columns, mut width) = (Vec::new(), 0);
        if !offsets.is_empty() {
            for starts_row in contents.row_starts() {
                width += if starts_row { gap } else { 0 };
                columns.extend(width..width + lanes);
                width += lanes;
            }
        }
        width += gap;
        let lines = (lines_ahead + lines_back + 1).next_power_of_two();
        let grid = vec![cells.len() as u32; width * lines as usize];
        let found = vec![[0; LANES]; offsets.len()];
        Self {
            cells,
            offsets,
            columns,
            grid,
            width,
            line_mask: lines - 1,
            lines_ahead,
            lines_back,
            held: 0..0,
            found,
        }
    }

    /// For each offset, the number of each item's neighbour. Spare lanes repeat the last item.
    pub fn of(&mut self, items: &[u32]) -> &[[u32; LANES]] {
        for lane in (0..LANES).take_while(|_| !self.offsets.is_empty()) {
            let cell = self.cells[items[lane.min(items.len() - 1)] as usize];
            self.slide_to(cell.line);
            for (index, &offset) in self.offsets.iter().enumerate() {
                self.found[index][lane] = self.grid[self.position(cell, offset)];
            }
        }
        &self.found
    }

    fn position(&self, cell: Cell, offset: Offset) -> usize {
        let line = cell.line.wrapping_add_signed(offset.lines) & self.line_mask;
        line as usize * self.width
            + self.columns[cell.place as usize].wrapping_add_signed(offset.cells as isize)
    }

    fn slide_to(&mut self, line: u32) {
        const HERE: Offset = Offset { cells: 0, lines: 0 };
        let (first, last) = (
            line.saturating_sub(self.lines_back),
            line.saturating_add(self.lines_ahead),
        );
        while !self.held.is_empty() && self.cells[self.held.start].line < first {
            let position = self.position(self.cells[self.held.start], HERE);
            self.grid[position] = self.cells.len() as u32;
            self.held.start += 1;
        }
        while let Some(&cell) = self
            .cells
            .get(self.held.end)
            .filter(|cell| cell.line <= last)
        {
            let position = self.position(cell, HERE);
            self.grid[position] = self.held.end as u32;
            self.held.end += 1;
        }
    }
}
