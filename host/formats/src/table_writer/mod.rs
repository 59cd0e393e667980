//! Writes tables field by field: as text, as Parquet, as a ROOT tree, or into memory.

mod arrow;
mod columns;
mod line;
mod records;
mod root;
mod text;

use std::path::Path;

use arrow_array::RecordBatch;
use pulsegate_kernels::{Coordinates, Event, Real, Status};

pub use columns::{Field, status_texts};
pub use records::Results;

use crate::columnar::FORMAT;
use crate::{Error, Output, Result};
use columns::Columns;
use pulsegate_kernels::Mode;
use text::Text;

/// Bytes of text gathered before they are written.
const BUFFERED: usize = 256 << 10;
/// Rows that a file of columns stores together.
const GROUP_ROWS: usize = 1 << 17;

/// The columns that a table may have besides its usual ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// Results have their kernel's extra columns. Of a table of input: it has digis, and not hits.
    pub amplitudes: bool,
    /// TPC digits: `time_frame`.
    pub frames: bool,
    /// `subdetector` and these, of the channel that [`TableWriter::locate`] has named.
    pub coordinates: Option<&'static Coordinates>,
    /// `run` and `lumi`.
    pub runs: bool,
    /// `conditions`, the name of the set that was used.
    pub sets: bool,
    /// No column: a file that has metadata names it there.
    pub mode: Option<Mode>,
}

impl Layout {
    fn metadata(self) -> Vec<(&'static str, String)> {
        let mode = self.mode.map(|mode| ("pulsegate.mode", mode.to_string()));
        [(FORMAT.0, FORMAT.1.to_string())]
            .into_iter()
            .chain(mode)
            .collect()
    }

    fn complete(self, fields: &[Field]) -> Vec<Field> {
        let mut fields = fields.to_vec();
        if let Some(coordinates) = self.coordinates {
            fields.push(Field::label("subdetector"));
            fields.extend(coordinates.columns.iter().copied().map(Field::integer));
        }
        if self.runs {
            fields.extend(["run", "lumi"].map(Field::word));
        }
        fields.extend(self.sets.then_some(Field::label("conditions")));
        fields
    }
}

/// A file that takes columns, a group of rows at a time.
trait ColumnFile: Send {
    fn rows_at_once(&self) -> usize {
        GROUP_ROWS
    }

    fn write(&mut self, group: RecordBatch) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Takes a row's fields in order.
trait Fields {
    fn integer(&mut self, value: impl itoa::Integer + TryInto<i128>);

    fn real(&mut self, value: Real);

    fn status(&mut self, status: Status);

    /// A field without a value.
    fn empty(&mut self);

    #[inline(always)]
    fn integers(&mut self, values: &[u32]) {
        values.iter().for_each(|&value| self.integer(value));
    }

    #[inline(always)]
    fn optional(&mut self, value: Option<impl itoa::Integer + TryInto<i128>>) {
        match value {
            Some(value) => self.integer(value),
            None => self.empty(),
        }
    }
}

/// Rows that are gathered, and where they go. With nowhere to go they stay until they are taken.
enum Rows {
    Text(Text, Option<Output>),
    Columns(Columns, Option<Box<dyn ColumnFile>>),
}

/// A table being written. Numbers read back to the same bits.
pub struct TableWriter {
    layout: Layout,
    rows: Rows,
    /// The channel of the current row.
    detid: u32,
}

/// Hands a field to either kind of rows.
macro_rules! put {
    ($writer:ident.$method:ident($($argument:expr),*)) => {{
        match &mut $writer.rows {
            Rows::Text(text, _) => text.$method($($argument),*),
            Rows::Columns(columns, _) => columns.$method($($argument),*),
        }
        $writer
    }};
}

impl TableWriter {
    /// No path is CSV on standard output. The name picks the format: `.parquet`, `.root`, `.tsv`,
    /// or else CSV; text is compressed if the name ends in `.gz`.
    pub fn create(path: Option<&Path>, fields: &[Field], layout: Layout) -> Result<Self> {
        let name = path.map_or(String::new(), |path| path.display().to_string());
        let lower = name.to_lowercase();
        let unzipped = lower.trim_end_matches(".gz");
        let fields = layout.complete(fields);
        let text = |separator| {
            let output = Output::create(path)?;
            Ok(Rows::Text(Text::new(&fields, separator), Some(output)))
        };
        let columns = |file| Rows::Columns(Columns::new(&fields), Some(file));
        let rows = match unzipped.rsplit_once('.').map_or("", |(_, end)| end) {
            end @ ("parquet" | "root") if unzipped != lower => {
                let cause = format!("a .{end} file is compressed already; leave out .gz");
                return Err(Error::in_file(name, cause));
            }
            "parquet" => columns(arrow::parquet(Output::create(path)?, name, &fields, layout)),
            "root" => columns(root::create(Output::create(path)?, name, &fields, layout)?),
            "tsv" => text(b'\t')?,
            end @ ("json" | "h5" | "hdf5" | "npz" | "npy" | "xlsx" | "feather" | "arrow") => {
                let cause =
                    format!("cannot write .{end}; use .csv, .tsv, .csv.gz, .parquet or .root");
                return Err(Error::in_file(name, cause));
            }
            _ => text(b',')?,
        };
        Ok(Self::new(layout, rows))
    }

    fn new(layout: Layout, rows: Rows) -> Self {
        Self {
            layout,
            rows,
            detid: 0,
        }
    }

    /// A CSV file with just these columns.
    pub fn plain(path: &Path, names: &[&'static str]) -> Result<Self> {
        let fields: Vec<_> = names.iter().copied().map(Field::label).collect();
        let output = Output::create(Some(path))?;
        let rows = Rows::Text(Text::new(&fields, b','), Some(output));
        Ok(Self::new(Layout::default(), rows))
    }

    /// CSV for [`Self::into_bytes`].
    pub fn text_in_memory(fields: &[Field], layout: Layout) -> Self {
        let rows = Rows::Text(Text::new(&layout.complete(fields), b','), None);
        Self::new(layout, rows)
    }

    /// For [`Self::take_columns`], or for an Arrow IPC stream from [`Self::into_bytes`].
    pub fn columns_in_memory(fields: &[Field], layout: Layout) -> Self {
        let rows = Rows::Columns(Columns::new(&layout.complete(fields)), None);
        Self::new(layout, rows)
    }

    /// Of a table in memory.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        match self.rows {
            Rows::Text(text, _) => Ok(text.into_bytes()),
            Rows::Columns(mut columns, _) => arrow::stream(&columns.take()),
        }
    }

    /// The rows written since the last call to a writer from [`Self::columns_in_memory`].
    pub fn take_columns(&mut self) -> RecordBatch {
        match &mut self.rows {
            Rows::Columns(columns, None) => columns.take(),
            _ => unreachable!("only columns in memory are taken"),
        }
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// Sets what the layout adds to the coming rows. `set` names their conditions.
    pub fn begin_event(&mut self, event: &Event, set: &str) {
        let runs = self.layout.runs.then_some([event.run, event.lumi]);
        let set = self.layout.sets.then_some(set);
        let _ = put!(self.end_rows_with(runs, set));
    }

    /// Names the channel whose coordinates end the coming rows, if the layout has those.
    #[inline]
    pub fn locate(&mut self, detid: u32) {
        self.detid = detid;
    }

    fn put_coordinates(&mut self, coordinates: &Coordinates) {
        let location = (coordinates.locate)(self.detid);
        self.text(location.map_or("", |location| location.subdetector));
        for column in 0..coordinates.columns.len() {
            self.optional(location.and_then(|location| location.values[column]));
        }
    }

    /// Text that needs no quotes.
    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        put!(self.text(text))
    }

    #[inline(always)]
    pub fn integer(&mut self, value: impl itoa::Integer + TryInto<i128>) -> &mut Self {
        put!(self.integer(value))
    }

    #[inline(always)]
    pub(crate) fn integers(&mut self, values: &[u32]) -> &mut Self {
        put!(self.integers(values))
    }

    pub(crate) fn optional(
        &mut self,
        value: Option<impl itoa::Integer + TryInto<i128>>,
    ) -> &mut Self {
        put!(self.optional(value))
    }

    #[inline(always)]
    pub(crate) fn real(&mut self, value: impl Into<Real>) -> &mut Self {
        put!(self.real(value.into()))
    }

    pub(crate) fn reals(&mut self, values: impl IntoIterator<Item: Into<Real>>) -> &mut Self {
        values.into_iter().fold(self, Self::real)
    }

    pub(crate) fn words(&mut self, words: &[u16]) -> &mut Self {
        put!(self.words(words))
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        if let Some(coordinates) = self.layout.coordinates {
            self.put_coordinates(coordinates);
        }
        match &mut self.rows {
            Rows::Text(text, output) => {
                text.end_row();
                if let Some(output) = output.as_mut().filter(|_| text.length() >= BUFFERED) {
                    output.write(text.take())?;
                }
            }
            Rows::Columns(columns, file) => {
                columns.end_row()?;
                if let Some(file) = file
                    .as_mut()
                    .filter(|file| columns.rows() >= file.rows_at_once())
                {
                    file.write(columns.take())?;
                }
            }
        }
        Ok(())
    }

    /// Without this, no file appears.
    pub fn finish(self) -> Result<()> {
        match self.rows {
            Rows::Text(mut text, Some(mut output)) => {
                output.write(text.take())?;
                output.finish()
            }
            Rows::Columns(mut columns, Some(mut file)) => {
                if columns.rows() > 0 {
                    file.write(columns.take())?;
                }
                file.finish()
            }
            _ => Ok(()),
        }
    }
}
