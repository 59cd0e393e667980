//! Where a design's ports and tables lie in a program's buffers.

use super::packing::Packing;
use crate::digest::Encoder;
use crate::{Contents, Design, Layout, Offset, TableKind};

/// An image's items start with their line, and their column above the number of their tables.
pub(super) const IMAGE_WORDS: usize = 2;

/// A set of tables starts with a digest of the rest, so that hardware loads it only when it has changed.
pub(super) const STAMP_WORDS: usize = 2;

pub(super) struct TableLayout {
    pub start: usize,
    /// A per-cell table has one for each column.
    pub rows: usize,
    pub row: Packing,
}

/// An image's rows are set apart by empty columns, so that no neighbour lies in another row.
#[derive(Clone, Copy)]
pub(super) struct ImageLayout {
    lanes: usize,
    pub gap: usize,
    columns: usize,
    pub column_shift: u32,
    /// How many lines either way a result depends on.
    pub reach: u32,
}

pub(super) struct Buffers {
    pub inputs: Packing,
    pub outputs: Packing,
    pub tables: Vec<TableLayout>,
    /// Of one set of contents.
    pub table_words: usize,
    pub image: Option<ImageLayout>,
}

pub(super) fn offsets(design: &Design, stage: usize) -> impl Iterator<Item = Offset> {
    design.neighbours(stage).map(|(_, offset)| offset)
}

impl Buffers {
    pub fn new(design: &Design) -> Self {
        let image = match design.layout() {
            Layout::Items { .. } => None,
            Layout::Image { lanes, beats } => Some(ImageLayout::new(design, lanes, beats)),
        };
        let mut table_words = STAMP_WORDS;
        let tables = design.tables().iter().map(|table| {
            let row = Packing::new(table.words.iter().map(|word| word.format.width));
            let by_column = image.filter(|_| table.kind == TableKind::PerCell);
            let rows = by_column.map_or(table.rows, |image| image.columns);
            let start = table_words;
            table_words += row.words * rows;
            TableLayout { start, rows, row }
        });
        Self {
            inputs: Packing::new(design.inputs().iter().map(|port| port.format.width)),
            outputs: Packing::new(design.outputs().iter().map(|port| port.format.width)),
            tables: tables.collect(),
            table_words,
            image,
        }
    }

    /// Of the design's hash, and of where each field lies.
    pub fn hash_with(&self, design: &Design) -> u64 {
        let out = Encoder::default().number(design.hash() as i64);
        (self.outputs.encode(self.inputs.encode(out)))
            .list(&self.tables, |out, table| {
                table.row.encode(out.size(table.start))
            })
            .list(self.image.as_slice(), |out, image| {
                (out.size(image.gap).size(image.columns))
                    .number(image.column_shift.into())
                    .number(image.reach.into())
            })
            .finish()
            .hash()
    }

    /// The input column at which the ports start.
    pub fn first_port(&self) -> usize {
        self.image.map_or(0, |_| IMAGE_WORDS)
    }

    /// `columns` are those of [`ImageLayout::columns`]. A row that was never set reads as 0.
    pub fn words(&self, design: &Design, contents: &Contents, columns: &[u32]) -> Vec<u32> {
        let mut words = vec![0; self.table_words];
        for (index, (table, layout)) in design.tables().iter().zip(&self.tables).enumerate() {
            for (word, field) in layout.row.fields.iter().enumerate() {
                for (row, &value) in contents.word(index, word).iter().enumerate() {
                    let row = match table.kind {
                        TableKind::PerCell => columns.get(row).map(|&column| column as usize),
                        _ => Some(row),
                    };
                    let Some(row) = row else { break };
                    field.put(value, |word, bits| {
                        words[layout.start + row * layout.row.words + word] |= bits
                    });
                }
            }
        }
        let stamp = Encoder::default().words(&words).finish().hash();
        words[..STAMP_WORDS].copy_from_slice(&[stamp as u32, (stamp >> 32) as u32]);
        words
    }
}

impl ImageLayout {
    fn new(design: &Design, lanes: usize, beats: usize) -> Self {
        let furthest = |distance: fn(Offset) -> i32| {
            let size = move |at| distance(at).unsigned_abs();
            let stages = 0..design.stages().len();
            stages.map(move |stage| offsets(design, stage).map(size).max().unwrap_or(0))
        };
        let gap = furthest(|at| at.cells).max().unwrap_or(0) as usize;
        let columns = (lanes + gap) * beats + gap;
        Self {
            lanes,
            gap,
            columns,
            column_shift: (columns as u32).leading_zeros(),
            reach: furthest(|at| at.lines).sum(),
        }
    }

    /// The column of each place of a line.
    pub fn columns(self, contents: &Contents) -> Vec<u32> {
        let mut next = 0;
        let beats = contents.row_starts().flat_map(|starts_row| {
            next += self.lanes + if starts_row { self.gap } else { 0 };
            (next - self.lanes) as u32..next as u32
        });
        beats.collect()
    }
}
