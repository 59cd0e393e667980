//! A kernel's conditions and settings, laid out for gathers.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

/// The unit of a gather: one 16-byte load for each lane.
pub(crate) type Quad = [u32; 4];

/// In a cache line.
const LINE_QUADS: usize = 4;
const SECOND_CACHE_BYTES: usize = 1 << 20;

/// A row that starts a cache line takes the fewest.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Quad; LINE_QUADS]);

/// Rows of floats and integers, back to back. Each starts on a quad.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    lines: Vec<Line>,
    quads: usize,
}

impl Tables {
    /// The quad at which the next row will start.
    pub fn end(&self) -> u32 {
        let bytes = u32::try_from(self.quads * size_of::<Quad>());
        bytes.expect("a gather reaches 4 GB, and tables are far smaller") / size_of::<Quad>() as u32
    }

    /// Appends a row and gives its first quad. An integer goes in through [`f32::from_bits`].
    pub fn push(&mut self, row: &[f32]) -> u32 {
        let start = self.end();
        self.quads += row.len().div_ceil(4);
        self.lines
            .resize(self.quads.div_ceil(LINE_QUADS), Line::default());
        cast_slice_mut(&mut self.lines)[4 * start as usize..][..row.len()].copy_from_slice(row);
        start
    }

    /// For a word that depends on later rows.
    pub fn set(&mut self, word: usize, value: u32) {
        cast_slice_mut(&mut self.lines)[word] = value;
    }

    pub fn reserve(&mut self, quads: usize) {
        self.lines.reserve_exact(quads.div_ceil(LINE_QUADS));
    }

    /// If not, a prefetch only takes time.
    pub fn exceed_cache(&self) -> bool {
        size_of_val(&self.lines[..]) > SECOND_CACHE_BYTES
    }

    /// Asks for the cache lines of so many `quads`, which a gather is soon to read. They need not exist.
    #[inline(always)]
    pub fn prefetch(&self, first: u32, quads: usize) {
        let first = (self.lines.as_ptr()).wrapping_add(first as usize / LINE_QUADS);
        (0..quads.div_ceil(LINE_QUADS)).for_each(|line| super::prefetch(first.wrapping_add(line)));
    }

    /// Has the next row start a cache line.
    pub fn align(&mut self) {
        self.quads = self.lines.len() * LINE_QUADS;
    }

    pub fn quads(&self) -> &[Quad] {
        &cast_slice(&self.lines)[..self.quads]
    }
}
