//! A watched file, which is only ever read.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

/// Tells a file from another of the same name, and from itself before a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// Seconds and nanoseconds. First, so that the oldest file sorts first.
    modified: (i64, i64),
    bytes: u64,
    inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            bytes: metadata.len(),
            inode: metadata.ino(),
        }
    }

    /// Of the link itself, if it leads nowhere.
    pub fn of_path(path: &Path) -> Option<Self> {
        let metadata = path.metadata().or_else(|_| path.symlink_metadata());
        Some(Self::of(&metadata.ok()?))
    }
}

/// `NAME.raw` as it was seen, with ECAL's `NAME.times.csv`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Input {
    pub stamp: Stamp,
    pub path: PathBuf,
    pub times: Option<Stamp>,
}

impl Input {
    pub fn look(path: PathBuf, has_times: bool) -> Option<Self> {
        let times = has_times
            .then(|| Stamp::of_path(&times_path(&path)))
            .flatten();
        Some(Self {
            stamp: Stamp::of_path(&path)?,
            path,
            times,
        })
    }

    /// Bytes that are not UTF-8 are escaped.
    pub fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default();
        let escaped = || name.as_encoded_bytes().escape_ascii().to_string();
        name.to_str().map_or_else(escaped, str::to_owned)
    }

    pub fn times_path(&self) -> Option<PathBuf> {
        self.times.map(|_| times_path(&self.path))
    }
}

pub(crate) fn times_path(raw: &Path) -> PathBuf {
    raw.with_extension("times.csv")
}

/// Reads an open file from its start, whoever else reads it and whatever becomes of its name.
pub(crate) struct FileReader {
    file: Arc<File>,
    position: u64,
    pub(super) has_failed: Arc<AtomicBool>,
}

impl FileReader {
    pub fn new(file: Arc<File>) -> Self {
        Self {
            file,
            position: 0,
            has_failed: Arc::default(),
        }
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(buffer, self.position);
        let count = read.inspect_err(|_| self.has_failed.store(true, Relaxed))?;
        self.position += count as u64;
        Ok(count)
    }
}
