//! A stream of input bytes, unzipped, with room to look ahead.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::RecordBatch;
use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::limits::XML_BYTES;
use crate::seekable::{Seekable, Watcher};
use crate::{Error, Handed, Log, Part, Result};

const CHUNK: usize = 128 << 10;

/// The key of a field's metadata that completes a sentence about why the column cannot be read.
pub const UNUSABLE: &str = "unusable";

/// What stands in for a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum InMemory {
    /// The file's bytes.
    Bytes(Arc<[u8]>),
    /// The file's columns: 64-bit integers, floats, dictionaries of text with 32-bit keys, or large
    /// lists of 16-bit words.
    Table(RecordBatch),
}

/// A file, standard input or any other reader, plain or gzipped.
pub struct Source {
    name: String,
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// The part of `buffer` that was read and not yet consumed.
    start: usize,
    end: usize,
    offset: u64,
    zipped: bool,
    ended: bool,
    /// Why a gzip stream ended early.
    flaw: Option<String>,
    /// The file under `reader`, if no decoder lies between them.
    file: Option<Seekable>,
    /// All the bytes under `reader`, if they are in memory and no decoder lies between them.
    memory: Option<Bytes>,
    /// Whatever would unpack to more than its own size is refused.
    is_bounded: bool,
    /// A table that stands in for the bytes.
    arrays: Option<RecordBatch>,
    /// It stands in for the headers of a file.
    handed: Option<Handed>,
    rows: RowCounter,
    part: Part,
    log: Option<Log>,
}

impl Source {
    /// The path `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_watched(path, Arc::new(|read| read))
    }

    pub fn open_watched(path: &Path, watcher: Watcher) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        if path.is_dir() {
            return Err(Error::in_file(path.display(), "is a folder, not a file"));
        }
        let file = File::open(path).map_err(|error| Error::in_file(path.display(), error))?;
        match path.is_file() {
            true => Self::of_file(&path.display().to_string(), file.into(), watcher),
            false => Self::new(path.display().to_string(), Watched(file, watcher)),
        }
    }

    /// Reads a regular file from its start. `name` is for messages.
    pub fn of_file(name: &str, file: Arc<File>, watcher: Watcher) -> Result<Self> {
        let file = Seekable::new(name, file, watcher)?;
        let mut source = Self::new(name, file.reader(0))?;
        source.file = Some(file).filter(|_| !source.zipped);
        Ok(source)
    }

    /// `name` is for messages.
    pub fn in_memory(name: impl Into<String>, input: &InMemory) -> Result<Self> {
        match input {
            InMemory::Bytes(bytes) => Self::of_bytes(name, Bytes::from_owner(bytes.clone())),
            InMemory::Table(arrays) => Ok(Self {
                arrays: Some(arrays.clone()),
                ..Self::new(name, io::empty())?
            }),
        }
    }

    /// A file's bytes. `name` is for messages.
    pub fn of_bytes(name: impl Into<String>, bytes: Bytes) -> Result<Self> {
        let mut source = Self::new(name, io::Cursor::new(bytes.clone()))?;
        source.memory = Some(bytes).filter(|_| !source.zipped);
        Ok(source)
    }

    pub fn handed(mut handed: Handed) -> Self {
        let bytes = Bytes::from(std::mem::take(&mut handed.bytes));
        let reader = Box::new(io::Cursor::new(bytes.clone()));
        Self {
            memory: Some(bytes),
            handed: Some(handed),
            ..Self::plain("the caller's memory".into(), reader)
        }
    }

    pub(crate) fn take_handed(&mut self) -> Option<Handed> {
        self.handed.take()
    }

    pub(crate) fn is_handed(&self) -> bool {
        self.handed.is_some()
    }

    /// Has a reader of events take only this part.
    pub fn confined_to(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// Refuses packed data, here and in every reader, so that the size of the bytes bounds the work.
    pub fn bounded(self) -> Result<Self> {
        let source = Self {
            is_bounded: true,
            ..self
        };
        match source.zipped {
            true => source.refuse_if_bounded("gzipped").map(|()| source),
            false => Ok(source),
        }
    }

    pub(crate) fn refuse_if_bounded(&self, what: &str) -> Result<()> {
        match self.is_bounded {
            true => Err(Error::in_file(
                &self.name,
                format!("is {what}; send the raw bytes"),
            )),
            false => Ok(()),
        }
    }

    /// The whole data, for a reader that jumps about. A stream is copied to a temporary file.
    pub(crate) fn seekable(&mut self) -> Result<Seekable> {
        self.refuse_if_bounded("a ROOT or Parquet file")?;
        if let Some(file) = &self.file {
            return Ok(file.clone());
        }
        let mut copy = tempfile::tempfile().map_err(Error::temporary)?;
        while let ahead @ [_, ..] = self.peek(1)? {
            copy.write_all(ahead).map_err(Error::temporary)?;
            self.consume(self.ahead().len());
        }
        let file = Seekable::copy(&self.name, copy, self.flaw.take())?;
        (self.reader, self.offset, self.ended) = (Box::new(file.reader(0)), 0, false);
        Ok(self.file.insert(file).clone())
    }

    /// Has a reader of events count its damage here, and not in the log of its conditions folder.
    pub fn reporting_to(self, log: &Log) -> Self {
        let log = Some(log.clone());
        Self { log, ..self }
    }

    pub(crate) fn refuse_if_blank(mut self) -> Result<Self> {
        let ahead = self.peek(CHUNK)?;
        let text = ahead.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ahead);
        match text.trim_ascii().is_empty() && ahead.len() < CHUNK {
            true => Err(Error::in_file(&self.name, "is empty")),
            false => Ok(self),
        }
    }

    /// Has the reader of a table count its rows here.
    pub(crate) fn counting_rows_in(self, rows: RowCounter) -> Self {
        Self { rows, ..self }
    }

    pub(crate) fn row_counter(&self) -> RowCounter {
        self.rows.clone()
    }

    /// What is left, as UTF-8.
    pub(crate) fn decoded(self) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.utf8_passthru(true).strip_bom(true);
        self.through(|bytes| decoder.build(bytes))
    }

    /// A whole text that is not read by lines.
    pub(crate) fn read_text(self) -> Result<String> {
        let mut source = self.decoded();
        if source.peek(XML_BYTES + 1)?.len() > XML_BYTES {
            return Err(Error::in_file(
                &source.name,
                format!("has more than {XML_BYTES} bytes"),
            ));
        }
        Ok(String::from_utf8_lossy(&source.read_to_end()?).into_owned())
    }

    /// `name` is for messages.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'static) -> Result<Self> {
        let mut source = Self::plain(name.into(), Box::new(reader));
        if source.peek(3)?.starts_with(&[0x1f, 0x8b, 8]) {
            source = source.through(MultiGzDecoder::new);
            source.zipped = true;
        }
        Ok(source)
    }

    fn plain(name: String, reader: Box<dyn Read + Send>) -> Self {
        Self {
            name,
            reader,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            offset: 0,
            zipped: false,
            ended: false,
            flaw: None,
            file: None,
            memory: None,
            is_bounded: false,
            arrays: None,
            handed: None,
            rows: RowCounter::default(),
            part: Part::default(),
            log: None,
        }
    }

    /// What a decoder makes of the bytes that are left.
    fn through<D: Read + Send + 'static>(
        self,
        decoder: impl FnOnce(Box<dyn Read + Send>) -> D,
    ) -> Self {
        let ahead = io::Cursor::new(self.ahead().to_vec());
        let rest: Box<dyn Read + Send> = match self.ended {
            true => Box::new(ahead),
            false => Box::new(ahead.chain(self.reader)),
        };
        Self {
            zipped: self.zipped,
            flaw: self.flaw,
            is_bounded: self.is_bounded,
            arrays: self.arrays,
            rows: self.rows,
            part: self.part,
            log: self.log,
            ..Self::plain(self.name, Box::new(decoder(rest)))
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn arrays(&self) -> Option<RecordBatch> {
        self.arrays.clone()
    }

    pub(crate) fn part(&self) -> Part {
        self.part
    }

    pub(crate) fn log_or(&self, usual: &Log) -> Log {
        self.log.as_ref().unwrap_or(usual).clone()
    }

    pub(crate) fn can_seek(&self) -> bool {
        self.file.is_some()
    }

    /// The file whose offsets these are, if there is one.
    pub(crate) fn to_read_again(&self) -> Option<Seekable> {
        self.file.clone().map(Seekable::uncounted)
    }

    /// The memory whose offsets these are, if there is any.
    pub(crate) fn memory(&self) -> Option<&Bytes> {
        self.memory.as_ref()
    }

    /// Bytes consumed so far.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Why the data ended before its end, once that point has been looked at.
    pub(crate) fn flaw(&self) -> Option<&str> {
        self.flaw.as_deref()
    }

    /// Like [`Self::flaw`], but only once.
    pub(crate) fn take_flaw(&mut self) -> Option<String> {
        self.flaw.take()
    }

    /// The bytes that earlier calls of [`Self::peek`] have brought in.
    pub(crate) fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// At least `count` bytes, or all that are left. Memory grows only as data arrives.
    pub(crate) fn peek(&mut self, count: usize) -> Result<&[u8]> {
        while self.end - self.start < count && !self.ended {
            self.read_more()?;
        }
        Ok(self.ahead())
    }

    pub(crate) fn consume(&mut self, count: usize) {
        assert!(count <= self.end - self.start, "only peeked bytes can go");
        self.start += count;
        self.offset += count as u64;
    }

    /// All the bytes that are left.
    pub fn read_to_end(mut self) -> Result<Vec<u8>> {
        self.peek(usize::MAX)?;
        if let Some(flaw) = &self.flaw {
            return Err(Error::in_file(&self.name, flaw));
        }
        self.buffer.truncate(self.end);
        self.buffer.drain(..self.start);
        Ok(self.buffer)
    }

    /// Goes on to this offset, or to the end. A plain file's bytes before it are not read.
    pub(crate) fn skip_to(&mut self, offset: u64) -> Result<()> {
        while offset > self.offset + self.ahead().len() as u64 {
            self.consume(self.ahead().len());
            if let Some(file) = &self.file {
                (self.reader, self.offset) = (Box::new(file.reader(offset)), offset);
            } else if self.peek(1)?.is_empty() {
                return Ok(());
            }
        }
        self.consume(offset.saturating_sub(self.offset) as usize);
        Ok(())
    }

    fn read_more(&mut self) -> Result<()> {
        // Moving no more than was consumed keeps a search through a long look-ahead linear.
        if self.start >= self.end - self.start {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() < self.end + CHUNK {
            self.buffer.resize(self.end + CHUNK, 0);
        }
        match self.reader.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if self.zipped && error.raw_os_error().is_none() => {
                self.flaw = Some(format!("the gzip stream is cut or corrupt ({error})"));
                self.ended = true;
            }
            Err(error) => return Err(Error::io(&self.name, error)),
        }
        Ok(())
    }
}

/// The rows that a table was last seen to have. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowCounter(Arc<AtomicU64>);

impl RowCounter {
    pub fn set(&self, rows: u64) {
        self.0.store(rows, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

struct Watched(File, Watcher);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1(self.0.read(buffer))
    }
}

#[cfg(test)]
impl Source {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::new("test", io::Cursor::new(bytes.as_ref().to_vec())).unwrap()
    }
}
