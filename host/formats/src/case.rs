//! A whole case folder in memory, for tests and benchmarks.

use std::path::Path;
use std::sync::Arc;

use pulsegate_kernels::{Batch, KernelSettings};

use crate::text::Table;
use crate::{Folder, Log, Result, Source, read_settings};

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

/// One column of numbers, such as `energy` in an `expected.csv`. An empty field gives NaN.
pub fn read_column(path: &Path, name: &str) -> Result<Vec<f64>> {
    let mut table = Table::with_header(Source::open(path)?, &[name])?;
    let ([column], mut values) = (table.columns([name])?, Vec::new());
    while table.advance()? {
        let column = table.filled(Some(column));
        values.push(column.map_or(Ok(f64::NAN), |column| table.float(column))?);
    }
    Ok(values)
}
