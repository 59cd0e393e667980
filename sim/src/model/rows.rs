//! Finds each lane's own row of a table, or its own neighbour in a store.
//!
//! The loops here are not inlined: the interpreter must keep its accumulator in registers.

use std::hint::select_unpredictable;

use pulsegate_hdl::{Contents, Design};

use super::vector::LANES;

/// Where each lane is in a table.
pub(super) struct Rows<'a> {
    /// From [`Contents::by_rows`].
    words: &'a [i32],
    starts: [u32; LANES],
    width: usize,
    /// Of zeros. It stands for any that the host never set.
    last_row: usize,
}

impl<'a> Rows<'a> {
    pub fn new(design: &Design, contents: &'a Contents, table: usize) -> Self {
        let words = contents.by_rows(table);
        assert!(
            u32::try_from(words.len()).is_ok(),
            "tables are far smaller than 16 GB"
        );
        Self {
            words,
            starts: [0; LANES],
            width: design.tables()[table].words.len(),
            last_row: contents.word(table, 0).len(),
        }
    }

    #[inline(never)]
    pub fn seek(&mut self, rows: &[u64]) {
        for (start, &row) in self.starts.iter_mut().zip(rows) {
            *start = ((row as usize).min(self.last_row) * self.width) as u32;
        }
    }

    /// Four words of a lane's row.
    #[inline(always)]
    pub fn quad(&self, lane: usize, first_word: u32) -> [i32; 4] {
        let (words, start) = (
            &self.words[first_word as usize..],
            self.starts[lane] as usize,
        );
        words[start..start + 4].try_into().expect("these are four")
    }
}

/// A row that the host never set reads as 0, and so does a neighbour that is not there. No branch
/// could tell which are.
#[inline(never)]
pub(super) fn gather(values: &[i64], rows: &[impl Into<u64> + Copy], lanes: &mut [i64]) {
    let Some(last) = values.len().checked_sub(1) else {
        return lanes.fill(0);
    };
    for (lane, &row) in lanes.iter_mut().zip(rows) {
        let row = row.into() as usize;
        *lane = select_unpredictable(row <= last, values[row.min(last)], 0);
    }
}
