//! How far a job has read, and whether it should go on.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use pulsegate_formats::Source;

use crate::{Error, Result};

const CANCELLED: &str = "the job was cancelled";

/// A handle on a running job, for another thread. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    bytes: Arc<AtomicU64>,
    is_cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// Read from input files, as they are on disk.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Has the job end with [`Error::Stopped`] within a batch, and leave no output file.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.is_cancelled.load(Relaxed) {
            true => Err(Error::stopped(CANCELLED)),
            false => Ok(()),
        }
    }

    /// Lets a cancel reach the simulations on this thread, where one batch can take minutes.
    pub(crate) fn govern_thread(&self) {
        pulsegate_sim::stop_simulations_on(self.is_cancelled.clone());
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Source> {
        Source::open_watched(path, |file| Watched(file, self.clone()))
    }
}

struct Watched(File, Progress);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        let count = self.0.read(buffer)?;
        self.1.bytes.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
