//! Declaring tables and reading them.

use super::{Builder, Value};
use crate::Format;
use crate::design::{Layout, NodeId, Source};
use crate::range::Range;
use crate::table::{Column, Table, TableId, TableKind, WORD_BITS, Word};

impl Builder {
    /// A table that the host loads and the graph addresses by row.
    #[track_caller]
    pub fn table(&self, name: &str, rows: usize) -> TableId {
        self.add_table(name, TableKind::Indexed, rows)
    }

    /// Leaves out a table's spare bank, so that it may be written only while the pipeline is empty.
    pub fn keep_one_bank(&self, table: TableId) {
        self.design_mut().tables[table.0].banks = 1;
    }

    /// A table of one row, which the host loads.
    #[track_caller]
    pub fn settings(&self, name: &str) -> TableId {
        self.add_table(name, TableKind::Settings, 1)
    }

    /// A table with a row for each cell of an image's line, which the host loads.
    #[track_caller]
    pub fn cell_table(&self, name: &str) -> TableId {
        let rows = match self.layout() {
            Layout::Image { lanes, beats } => lanes * beats,
            Layout::Items { .. } => 0,
        };
        self.add_table(name, TableKind::PerCell, rows)
    }

    #[track_caller]
    pub fn column(&self, table: TableId, name: &str, format: Format, description: &str) -> Column {
        self.range_of(format);
        let word = |name: String, format| Word {
            name,
            format,
            description: description.into(),
            constants: Vec::new(),
        };
        let words = &mut self.design_mut().tables[table.0].words;
        let column = Column {
            table: table.0,
            word: words.len(),
            format,
        };
        if column.is_wide() {
            let (low, mut high) = (Format::unsigned(WORD_BITS, format.fraction), format);
            high.width.bits -= WORD_BITS;
            high.fraction -= WORD_BITS as i32;
            words.push(word(format!("{name}_low"), low));
            words.push(word(format!("{name}_high"), high));
        } else {
            words.push(word(name.into(), format));
        }
        column
    }

    /// The value of a setting, or of a per-cell table at this cell.
    #[track_caller]
    pub fn get(&self, column: Column) -> Value<'_> {
        let kind = self.design().tables[column.table].kind;
        self.require(kind != TableKind::Indexed, || {
            "this column needs a row: use `read`".into()
        });
        self.read_words(column, &[])
    }

    /// The value of a column at `row`, which must be proven to exist.
    #[track_caller]
    pub fn read<'g>(&'g self, column: Column, row: Value<'g>) -> Value<'g> {
        let kind = self.design().tables[column.table].kind;
        self.require(kind == TableKind::Indexed, || {
            "this column has no rows: use `get`".into()
        });
        self.read_words(column, &[self.row_of(column.table, row)])
    }

    /// `values[index]`, each rounded to `fraction` bits, from a table fixed at generation.
    #[track_caller]
    pub fn lookup<'g>(
        &'g self,
        name: &str,
        values: &[f64],
        fraction: i32,
        index: Value<'g>,
    ) -> Value<'g> {
        let encode = |&value| Format::signed(64, fraction).encode(value);
        let encoded: Result<Vec<_>, _> = values.iter().map(encode).collect();
        let Some(constants) = encoded.ok().filter(|constants| !constants.is_empty()) else {
            self.require(false, || {
                format!("table `{name}` is empty or does not fit 64 bits")
            });
            return index;
        };
        let range = Range::hull(constants.iter().map(|&value| value.into()));
        let same =
            |table: &Table| table.words.first().map(|word| &word.constants) == Some(&constants);
        let existing = self.design().tables.iter().position(same);
        let table = existing.unwrap_or_else(|| {
            let table = self.add_table(name, TableKind::Constant, values.len()).0;
            let format = Format {
                width: range.width(),
                fraction,
            };
            let word = Word {
                name: "rom".into(),
                format,
                description: String::new(),
                constants,
            };
            self.design_mut().tables[table].words.push(word);
            table
        });
        let row = self.row_of(table, index);
        self.leaf(Source::Read { table, word: 0 }, &[row], range, fraction)
            .or_named(name)
    }

    #[track_caller]
    pub(super) fn add_table(&self, name: &str, kind: TableKind, rows: usize) -> TableId {
        self.require(rows > 0, || format!("table `{name}` has no rows"));
        let tables = &mut self.design_mut().tables;
        tables.push(Table {
            name: name.into(),
            kind,
            rows,
            banks: 2,
            words: Vec::new(),
        });
        TableId(tables.len() - 1)
    }

    #[track_caller]
    fn row_of(&self, table: usize, row: Value) -> NodeId {
        let rows = self.design().tables[table].rows;
        let row = row.whole();
        let Range { min, max } = row.range();
        self.require(min >= 0 && max < rows as i128, || {
            let name = &self.design().tables[table].name;
            format!("this row may be {min} to {max}, and table `{name}` has {rows} rows")
        });
        self.here(row.node)
    }

    #[track_caller]
    fn read_words(&self, column: Column, row: &[NodeId]) -> Value<'_> {
        let read = |word: usize| {
            let table = column.table;
            let Word { name, format, .. } = self.design().tables[table].words[word].clone();
            let (source, range) = (Source::Read { table, word }, self.range_of(format));
            self.leaf(source, row, range, format.fraction).named(name)
        };
        if column.is_wide() {
            read(column.word + 1) | read(column.word)
        } else {
            read(column.word)
        }
    }
}
