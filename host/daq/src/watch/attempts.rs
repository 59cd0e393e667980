//! Which files were in hand when a service died. An attempt is an empty file, which only a death leaves.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use pulsegate_engine::{Error, Result};

use super::input::Input;

/// After so many deaths a file is set aside. Fewer may be chance.
pub(super) const MOST_DEATHS: u32 = 3;

/// For each death, a file waits this long after a start, so that quick restarts for other causes miss it.
const PROBATION: Duration = Duration::from_secs(1);

pub(super) struct Attempts {
    start: Instant,
    folder: PathBuf,
    deaths: HashMap<String, u32>,
}

impl Attempts {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let failed = |error| Error::io(folder.display(), error);
        let mut deaths = HashMap::new();
        for entry in fs::create_dir_all(&folder)
            .and_then(|()| folder.read_dir())
            .map_err(failed)?
        {
            let path = entry.map_err(failed)?.path();
            let file = path.file_stem().unwrap_or_default().to_string_lossy();
            *deaths.entry(file.into_owned()).or_default() += 1;
        }
        Ok(Self {
            start: Instant::now(),
            folder,
            deaths,
        })
    }

    pub fn deaths(&self, input: &Input) -> u32 {
        self.deaths
            .get(&input.stamp.to_string())
            .copied()
            .unwrap_or(0)
    }

    pub fn is_due(&self, input: &Input) -> bool {
        self.start.elapsed() >= PROBATION * self.deaths(input)
    }

    fn path(&self, input: &Input, number: u32) -> PathBuf {
        self.folder.join(format!("{}.{number}", input.stamp))
    }

    pub fn make<T>(&self, input: &Input, work: impl FnOnce() -> T) -> Result<T> {
        let path = self.path(input, self.deaths(input));
        let failed = |error| Error::io(path.display(), error);
        File::create(&path).map_err(failed)?;
        let outcome = work();
        fs::remove_file(&path).map_err(failed).map(|()| outcome)
    }

    /// For a file that is finished.
    pub fn forget(&mut self, input: &Input) {
        for number in 0..self.deaths.remove(&input.stamp.to_string()).unwrap_or(0) {
            _ = fs::remove_file(self.path(input, number));
        }
    }
}
