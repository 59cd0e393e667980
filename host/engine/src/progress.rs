//! How far a job has read, and whether it should go on.

use std::io;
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
        let progress = self.clone();
        let watch = move |read: io::Result<usize>| {
            progress.check().map_err(io::Error::other)?;
            read.inspect(|&count| _ = progress.bytes.fetch_add(count as u64, Relaxed))
        };
        Source::open_watched(path, Arc::new(watch))
    }
}
