//! A stream of input bytes, unzipped, with room to look ahead.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;

use crate::{Arrays, Error, InMemory, Log, Part, Result};

const CHUNK: usize = 128 << 10;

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
    file: Option<File>,
    /// A table that stands in for the bytes.
    arrays: Option<Arc<Arrays>>,
    part: Part,
    log: Option<Log>,
}

impl Source {
    /// The path `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_watched(path, |file| file)
    }

    /// Reads a file through `watcher`, which must hand on its bytes as they are.
    pub fn open_watched<W: Read + Send + 'static>(
        path: &Path,
        watcher: impl FnOnce(File) -> W,
    ) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        if path.is_dir() {
            return Err(Error::in_file(path.display(), "is a folder, not a file"));
        }
        let file = File::open(path).map_err(|error| Error::in_file(path.display(), error))?;
        let handle = file.try_clone().ok().filter(|_| path.is_file());
        let mut source = Self::new(path.display().to_string(), watcher(file))?;
        source.file = handle.filter(|_| !source.zipped);
        Ok(source)
    }

    /// `name` is for messages.
    pub fn in_memory(name: impl Into<String>, input: &InMemory) -> Result<Self> {
        match input {
            InMemory::Bytes(bytes) => Self::new(name, io::Cursor::new(bytes.clone())),
            InMemory::Table(arrays) => Ok(Self {
                arrays: Some(arrays.clone()),
                ..Self::new(name, io::empty())?
            }),
        }
    }

    /// Has a reader of events take only this part.
    pub fn confined_to(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// Has a reader of events count its damage here, and not in the log of its conditions folder.
    pub fn reporting_to(self, log: &Log) -> Self {
        let log = Some(log.clone());
        Self { log, ..self }
    }

    /// For a conditions table. One of nothing but blanks is a failed export, and not a table without rows.
    pub(crate) fn open_table(path: &Path) -> Result<Self> {
        let mut source = Self::open(path)?;
        let ahead = source.peek(CHUNK)?;
        let text = ahead.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ahead);
        match text.trim_ascii().is_empty() && ahead.len() < CHUNK {
            true => Err(Error::in_file(path.display(), "is empty")),
            false => Ok(source),
        }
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
            arrays: None,
            part: Part::default(),
            log: None,
        }
    }

    /// What a decoder makes of the bytes that are left.
    pub(crate) fn through<D: Read + Send + 'static>(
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
            arrays: self.arrays,
            part: self.part,
            log: self.log,
            ..Self::plain(self.name, Box::new(decoder(rest)))
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn arrays(&self) -> Option<Arc<Arrays>> {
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

    /// Bytes consumed so far.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Why the data ended before its end, once that point has been looked at.
    pub(crate) fn flaw(&self) -> Option<&str> {
        self.flaw.as_deref()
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

    /// Goes on to this offset, or to the end. A plain file's bytes before it are not read.
    pub(crate) fn skip_to(&mut self, offset: u64) -> Result<()> {
        while let Some(beyond @ 1..) = offset.checked_sub(self.offset + self.ahead().len() as u64) {
            self.consume(self.ahead().len());
            if let Some(file) = &mut self.file {
                let moved = file.seek_relative(beyond.try_into().unwrap_or(i64::MAX));
                moved.map_err(|error| Error::io(&self.name, error))?;
                self.offset = offset;
            } else if self.peek(1)?.is_empty() {
                return Ok(());
            }
        }
        self.consume(offset.saturating_sub(self.offset) as usize);
        Ok(())
    }

    /// Raw data has control characters all over, and text has next to none.
    pub(crate) fn is_text(&mut self) -> Result<bool> {
        const SAMPLE: usize = 4096;
        let ahead = self.peek(SAMPLE)?;
        let sample = &ahead[..ahead.len().min(SAMPLE)];
        if sample.is_empty() {
            return Ok(self.flaw.is_none());
        }
        if let [0xff, 0xfe, 1..=255, 0, 1..=255, 0, ..] | [0xfe, 0xff, 0, 1..=255, 0, 1..=255, ..] =
            sample
        {
            return Ok(true);
        }
        let controls = sample
            .iter()
            .filter(|byte| matches!(byte, 0..9 | 14..26 | 0xff));
        let is_frd = b"RAW_000".iter().zip(sample).all(|(a, b)| a == b);
        Ok(!is_frd && controls.count() * 50 < sample.len())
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

#[cfg(test)]
impl Source {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::new("test", io::Cursor::new(bytes.as_ref().to_vec())).unwrap()
    }
}
