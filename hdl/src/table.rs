//! Tables: run-time conditions and settings, and the constants of library functions.

use std::sync::OnceLock;

use crate::{Design, Error, Format, Layout, Source};

/// The control bus carries this many bits, so a wider column takes two words.
pub(crate) const WORD_BITS: u32 = 32;

/// The two tables that every image design starts with.
pub(crate) const LINE_BEATS: usize = 0;
pub(crate) const ROW_STARTS: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    /// One row, held in registers.
    Settings,
    /// Rows that the graph addresses.
    Indexed,
    /// One row for each cell of an image's line: row `beat * lanes + lane`.
    PerCell,
    /// Rows that are fixed at generation.
    Constant,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    pub name: String,
    pub kind: TableKind,
    pub rows: usize,
    /// With one, a write takes effect at once. Settings always wait for a swap.
    pub banks: usize,
    pub words: Vec<Word>,
}

/// A column of a table, or half of a wide one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Word {
    pub name: String,
    pub format: Format,
    pub description: String,
    pub(crate) constants: Vec<i64>,
}

/// Names a table of a design under construction.
#[derive(Clone, Copy, Debug)]
pub struct TableId(pub(crate) usize);

/// Names a column, for the graph to read and for the host to fill.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub(crate) table: usize,
    pub(crate) word: usize,
    pub(crate) format: Format,
}

impl Column {
    pub fn format(self) -> Format {
        self.format
    }

    /// The column's word in `design`; for a wide column, the low one.
    pub fn word(self, design: &Design) -> &Word {
        &design.tables[self.table].words[self.word]
    }

    /// Of the nodes that read a column of one word.
    pub(crate) fn source(self) -> Source {
        let Self { table, word, .. } = self;
        Source::Read { table, word }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.format.width.bits > WORD_BITS
    }
}

/// The values of a design's tables. Each table holds the rows up to the last one set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    tables: Vec<TableContents>,
}

#[derive(Clone, Debug, Eq)]
struct TableContents {
    capacity: usize,
    words: Vec<Vec<i64>>,
    by_rows: OnceLock<Vec<i32>>,
}

impl PartialEq for TableContents {
    fn eq(&self, other: &Self) -> bool {
        (self.capacity, &self.words) == (other.capacity, &other.words)
    }
}

impl TableContents {
    fn words_mut(&mut self) -> &mut [Vec<i64>] {
        self.by_rows.take();
        &mut self.words
    }
}

impl Contents {
    /// Every table with one row of zeros, apart from the constant ones.
    pub fn new(design: &Design) -> Self {
        let initial = |word: &Word| match word.constants.as_slice() {
            [] => vec![0],
            constants => constants.to_vec(),
        };
        let tables = design.tables.iter().map(|table| TableContents {
            capacity: table.rows,
            words: table.words.iter().map(initial).collect(),
            by_rows: OnceLock::new(),
        });
        Self {
            tables: tables.collect(),
        }
    }

    /// Stores the nearest value that the column holds, and says whether `number` was in range.
    /// Nothing is stored beyond the table's rows, which also counts as out of range.
    #[must_use = "a value that was out of range has been changed"]
    pub fn set(&mut self, column: Column, row: usize, number: impl Into<f64>) -> bool {
        let encoded = column.format.encode(number.into());
        let (Ok(integer) | Err(integer)) = encoded;
        let table = &mut self.tables[column.table];
        if row >= table.capacity {
            return false;
        }
        let words = table.words_mut();
        if row >= words[0].len() {
            words.iter_mut().for_each(|word| word.resize(row + 1, 0));
        }
        if column.is_wide() {
            words[column.word][row] = integer & i64::from(u32::MAX);
            words[column.word + 1][row] = integer >> WORD_BITS;
        } else {
            words[column.word][row] = integer;
        }
        encoded.is_ok()
    }

    /// Stores a raw value that is known to fit a column of one word, in a row that it has.
    pub(crate) fn put(&mut self, column: Column, row: usize, value: i64) {
        self.tables[column.table].words_mut()[column.word][row] = value;
    }

    pub(crate) fn column(&self, column: Column) -> &[i64] {
        self.word(column.table, column.word)
    }

    /// Lays out an image's line as rows of these lengths, and gives each row's first cell.
    pub fn set_rows(&mut self, design: &Design, lengths: &[usize]) -> Result<Vec<usize>, Error> {
        let Layout::Image { lanes, beats } = design.layout else {
            return Err(Error::Hardware(format!(
                "{} takes items, not an image",
                design.name
            )));
        };
        let mut starts = Vec::new();
        let mut first_cells = Vec::new();
        for length in lengths {
            first_cells.push(starts.len() * lanes);
            starts.extend((0..length.div_ceil(lanes)).map(|beat| i64::from(beat == 0)));
        }
        // A line buffer is written one cycle after it is read, so one beat is too few. A screen's
        // verdict takes longer.
        let fewest = if design.screen.is_some() { 3 } else { 2 };
        if !(fewest..=beats).contains(&starts.len()) {
            let (name, needed) = (&design.name, starts.len());
            return Err(Error::Hardware(format!(
                "these rows take {needed} beats a line, and {name} holds {fewest} to {beats}"
            )));
        }
        for (table, contents) in design.tables.iter().zip(&mut self.tables) {
            if table.kind == TableKind::PerCell {
                contents
                    .words_mut()
                    .iter_mut()
                    .for_each(|word| word.resize(starts.len() * lanes, 0));
            }
        }
        self.tables[LINE_BEATS].words_mut()[0] = vec![starts.len() as i64 - 1];
        self.tables[ROW_STARTS].words_mut()[0] = starts;
        if let Some(shuffle) = &design.shuffle {
            let places = self.row_starts().len() * lanes;
            shuffle.load(self, &Vec::from_iter(0..places));
        }
        if let Some(screen) = &design.screen {
            screen.switch_off(self);
        }
        Ok(first_cells)
    }

    pub(crate) fn only(&self, tables: &[usize]) -> Self {
        let tables = Vec::from_iter(tables.iter().map(|&table| self.tables[table].clone()));
        Self { tables }
    }

    pub(crate) fn has_shape_of(&self, design: &Design) -> bool {
        let own = self
            .tables
            .iter()
            .map(|table| (table.capacity, table.words.len()));
        own.eq(design
            .tables
            .iter()
            .map(|table| (table.rows, table.words.len())))
    }

    /// For each beat of an image's line, whether a row starts there.
    pub fn row_starts(&self) -> impl ExactSizeIterator<Item = bool> {
        self.word(ROW_STARTS, 0).iter().map(|&start| start != 0)
    }

    /// The rows of one word, as [`crate::Source::Read`] names it.
    pub fn word(&self, table: usize, word: usize) -> &[i64] {
        &self.tables[table].words[word]
    }

    /// The low halves of a table's words, row by row, so that a row takes few lines of a cache.
    /// A row of zeros follows, and three more zeros, so that any word can start a load of four.
    pub fn by_rows(&self, table: usize) -> &[i32] {
        let TableContents { words, by_rows, .. } = &self.tables[table];
        by_rows.get_or_init(|| {
            let rows = 0..=words.first().map_or(0, Vec::len);
            let row = |row| {
                words
                    .iter()
                    .map(move |word| *word.get(row).unwrap_or(&0) as i32)
            };
            rows.flat_map(row).chain([0; 3]).collect()
        })
    }
}
