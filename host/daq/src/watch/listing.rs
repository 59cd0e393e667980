//! What the watched folder holds.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pulsegate_engine::{Error, Result};

use super::input::{self, Input, TIMES_ENDING};

/// A file that has another ending for less long is only being staged.
const STAGING: Duration = Duration::from_secs(1);

/// The files with an ending that is taken, and the others. Hidden files and ECAL's times are neither.
pub(super) fn list(folder: &Path, has_times: bool) -> Result<(Vec<Input>, Vec<PathBuf>)> {
    let failed = |error| Error::io(folder.display(), error);
    let (mut inputs, mut others) = (Vec::new(), Vec::new());
    for entry in folder.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        match (entry.file_name().as_encoded_bytes(), entry.path()) {
            (name, _) if name.starts_with(b".") || name.ends_with(TIMES_ENDING.as_bytes()) => {}
            (_, path) if input::stem(&path).is_some() => {
                inputs.extend(Input::look(path, has_times))
            }
            (_, path) => others.push(path),
        }
    }
    Ok((inputs, others))
}

/// The files that are not taken, each with the time at which it came, until it has been reported.
#[derive(Default)]
pub(super) struct Strangers(HashMap<PathBuf, Option<Instant>>);

impl Strangers {
    /// Those of the `present` ones that are to be reported now.
    pub fn news(&mut self, present: Vec<PathBuf>) -> Vec<PathBuf> {
        let (mut earlier, mut news) = (std::mem::take(&mut self.0), Vec::new());
        for path in present {
            let mut came = earlier.remove(&path).unwrap_or(Some(Instant::now()));
            news.extend(
                came.take_if(|came| came.elapsed() > STAGING)
                    .map(|_| path.clone()),
            );
            self.0.insert(path, came);
        }
        news
    }
}
