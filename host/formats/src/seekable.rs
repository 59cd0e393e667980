//! A file that is read at any offset, whoever else reads it and whatever becomes of its name.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::{Error, Result};

/// Sees the outcome of every read, and may turn it into a failure.
pub type Watcher = Arc<dyn Fn(io::Result<usize>) -> io::Result<usize> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Seekable {
    name: Arc<str>,
    file: Arc<File>,
    size: u64,
    watcher: Watcher,
    /// It is a temporary copy of a stream, which may have ended early for this cause.
    copy: Option<Option<String>>,
}

impl Seekable {
    pub fn new(name: &str, file: Arc<File>, watcher: Watcher) -> Result<Self> {
        let size = file
            .metadata()
            .map_err(|error| Error::io(name, error))?
            .len();
        Ok(Self {
            name: name.into(),
            file,
            size,
            watcher,
            copy: None,
        })
    }

    pub fn copy(name: &str, file: File, flaw: Option<String>) -> Result<Self> {
        let plain = Self::new(name, Arc::new(file), Arc::new(|read| read))?;
        Ok(Self {
            copy: Some(flaw),
            ..plain
        })
    }

    /// Its watcher goes on seeing each read, but none of their bytes.
    pub fn uncounted(self) -> Self {
        let watcher = self.watcher;
        let watcher: Watcher = Arc::new(move |read| match read {
            Ok(count) => watcher(Ok(0)).and(Ok(count)),
            failed => watcher(failed),
        });
        Self { watcher, ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    pub fn flaw(&self) -> Option<&str> {
        self.copy.as_ref()?.as_deref()
    }

    pub fn reader(&self, position: u64) -> Reader {
        Reader {
            file: self.clone(),
            position,
        }
    }

    /// Fewer bytes where the file ends.
    pub fn read(&self, offset: u64, count: usize) -> Result<Vec<u8>> {
        let count = self.size.saturating_sub(offset).min(count as u64);
        let mut bytes = vec![0; count as usize];
        let read = self.reader(offset).read_exact(&mut bytes);
        read.map(|()| bytes)
            .map_err(|error| Error::io(&self.name, error))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::in_file(&self.name, cause)
    }
}

pub(crate) struct Reader {
    file: Seekable,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The system refuses an offset that no file can have.
        if self.position > i64::MAX as u64 / 2 {
            return Ok(0);
        }
        let count = (self.file.watcher)(self.file.file.read_at(buffer, self.position))?;
        self.position += count as u64;
        Ok(count)
    }
}
