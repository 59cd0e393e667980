//! A whole case folder in memory, for tests and benchmarks.

use std::path::Path;
use std::sync::Arc;

use pulsegate_kernels::{Batch, KernelSettings};

use crate::{Folder, Log, Result, read_settings};

/// A folder's `config.toml`, `conditions/` and table of digis, hits or digits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case<S, C, T> {
    pub settings: S,
    pub conditions: Arc<C>,
    pub input: Batch<T>,
}

impl<S: KernelSettings, C, T> Case<S, C, T> {
    pub(crate) fn read(
        path: &Path,
        conditions: fn(&Folder) -> Result<C>,
        input: impl FnOnce(&Folder, &S) -> Result<Batch<T>>,
    ) -> Result<Self> {
        let existing = |name| Some(path.join(name)).filter(|path| path.exists());
        let log = Log::default();
        let settings = read_settings(existing("config.toml").as_deref(), &[])?;
        let folder = Folder::open(existing("conditions").as_deref(), &log)?;
        Ok(Self {
            conditions: Arc::new(conditions(&folder)?),
            input: input(&Folder::open(Some(path), &log)?, &settings)?,
            settings,
        })
    }
}
