//! How far a job has read.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pulsegate_formats::Source;

use crate::Result;

/// Counts the bytes read from input files, as they are on disk. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    pub fn bytes(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Source> {
        let is_file = path != Path::new("-") && path.is_file();
        match is_file.then(|| File::open(path)) {
            Some(Ok(file)) => Source::new(path.display().to_string(), Counted(file, self.clone())),
            _ => Source::open(path),
        }
    }
}

struct Counted(File, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
