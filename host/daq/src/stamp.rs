//! Tells a file from another of the same name, and from itself before a change.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use derive_more::Display;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display,
)]
#[display("{inode}-{bytes}-{}-{}", modified.0, modified.1)]
pub(crate) struct Stamp {
    /// Seconds and nanoseconds. First, so that the oldest file sorts first.
    modified: (i64, i64),
    bytes: u64,
    inode: u64,
}

impl Stamp {
    pub fn is_empty(self) -> bool {
        self.bytes == 0
    }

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
