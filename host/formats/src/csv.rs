//! Writes rows, with numbers that read back to the same bits.

use std::path::Path;

use pulsegate_kernels::{Event, Real, Status};

use crate::{Error, Output, Result};

const BUFFERED: usize = 256 << 10;

/// The columns that a table may have besides its usual ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// HCAL: each pulse's amplitude. ECAL: the input is digis, so results have the weights method's.
    pub amplitudes: bool,
    /// TPC digits: `time_frame`.
    pub frames: bool,
    /// `run` and `lumi`.
    pub runs: bool,
    /// `conditions`, the name of the set that was used.
    pub sets: bool,
}

/// A table being written, field by field.
pub struct Csv {
    output: Output,
    layout: Layout,
    separator: u8,
    buffer: Vec<u8>,
    /// The fields that end every row of the current event.
    tail: Vec<u8>,
}

impl Csv {
    /// No path is standard output. `.tsv` gives tabs, and `.gz` compression.
    pub fn create(path: Option<&Path>, columns: &[&str], layout: Layout) -> Result<Self> {
        let name = path.map_or(String::new(), |path| path.display().to_string());
        let lower = name.to_lowercase();
        let separator = match lower.trim_end_matches(".gz").rsplit_once('.') {
            Some((_, "tsv")) => b'\t',
            Some((_, end @ ("parquet" | "root" | "json" | "h5" | "npz" | "xlsx"))) => {
                let cause = format!("cannot write .{end}; use .csv, .tsv or .csv.gz");
                return Err(Error::in_file(name, cause));
            }
            _ => b',',
        };
        let mut csv = Self {
            output: Output::create(path)?,
            layout,
            separator,
            buffer: Vec::new(),
            tail: Vec::new(),
        };
        let optional = [
            ("run", layout.runs),
            ("lumi", layout.runs),
            ("conditions", layout.sets),
        ];
        let optional = optional
            .iter()
            .filter_map(|(name, is_on)| is_on.then_some(name));
        for name in columns.iter().chain(optional) {
            csv.text(name);
        }
        csv.end_row()?;
        Ok(csv)
    }

    /// A file with just these columns.
    pub fn plain(path: &Path, columns: &[&str]) -> Result<Self> {
        Self::create(Some(path), columns, Layout::default())
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Sets what the layout adds to the coming rows. `set` names their conditions.
    pub fn begin_event(&mut self, event: &Event, set: &str) {
        let start = self.buffer.len();
        if self.layout.runs {
            self.optional(event.run).optional(event.lumi);
        }
        if self.layout.sets {
            match set.contains([',', '\t', '"', '\n', '\r']) {
                true => self.text(&format!("\"{}\"", set.replace('"', "\"\""))),
                false => self.text(set),
            };
        }
        self.tail.clear();
        self.tail.extend(self.buffer.drain(start..));
    }

    /// Text that needs no quotes.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.buffer.extend_from_slice(text.as_bytes());
        self.buffer.push(self.separator);
        self
    }

    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(value))
    }

    pub(crate) fn optional(&mut self, value: Option<impl itoa::Integer>) -> &mut Self {
        match value {
            Some(value) => self.integer(value),
            None => self.text(""),
        }
    }

    #[inline]
    pub fn real(&mut self, value: impl Into<Real>) -> &mut Self {
        let mut digits = zmij::Buffer::new();
        let text = match value.into() {
            Real::Single(value) => digits.format(value),
            Real::Exact(value) => digits.format(value),
        };
        self.text(text.strip_suffix(".0").unwrap_or(text))
    }

    pub(crate) fn reals(&mut self, values: impl IntoIterator<Item: Into<Real>>) -> &mut Self {
        values.into_iter().fold(self, Self::real)
    }

    pub(crate) fn status(&mut self, status: Status) -> &mut Self {
        for name in status.names() {
            self.buffer.extend_from_slice(name.as_bytes());
            self.buffer.push(b'|');
        }
        self.buffer.pop();
        self.text("")
    }

    /// Four hex digits each, separated by blanks.
    pub(crate) fn words(&mut self, words: &[u16]) -> &mut Self {
        for word in words {
            let digit = |shift: u16| b"0123456789abcdef"[usize::from(word >> shift & 0xf)];
            self.buffer
                .extend([digit(12), digit(8), digit(4), digit(0), b' ']);
        }
        self.buffer.truncate(self.buffer.len() - words.len().min(1));
        self.text("")
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        self.buffer.extend_from_slice(&self.tail);
        self.buffer.pop();
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFERED {
            self.output.write(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Without this, no file appears.
    pub fn finish(mut self) -> Result<()> {
        self.output.write(&self.buffer)?;
        self.output.finish()
    }
}
