//! A watched file, which is only ever read.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::stamp::Stamp;

/// `NAME.raw` as it was seen, with ECAL's `NAME.times.csv`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Input {
    pub stamp: Stamp,
    pub path: PathBuf,
    pub times: Option<Stamp>,
    /// When it was made, where the file system tells.
    pub born: Option<SystemTime>,
    /// Its bytes have another name too.
    pub is_link: bool,
}

impl Input {
    pub fn look(path: PathBuf, has_times: bool) -> Option<Self> {
        let times = has_times
            .then(|| Stamp::of_path(&times_path(&path)))
            .flatten();
        let own = path.symlink_metadata().ok()?;
        Some(Self {
            born: path.metadata().and_then(|file| file.created()).ok(),
            is_link: own.is_symlink() || own.nlink() > 1,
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

/// The endings of the files that are taken, each also with `.gz`.
pub(super) const ENDINGS: [&str; 4] = ["raw", "root", "dat", "tf"];
pub(super) const TIMES_ENDING: &str = ".times.csv";

/// A file's name without its endings, if it has one that is taken.
pub(super) fn stem(path: &Path) -> Option<&OsStr> {
    let plain = match path.extension()? == "gz" {
        true => Path::new(path.file_stem()?),
        false => path,
    };
    let ending = plain.extension()?;
    plain
        .file_stem()
        .filter(|_| ENDINGS.iter().any(|&known| ending == known))
}

pub(crate) fn times_path(raw: &Path) -> PathBuf {
    let mut name = stem(raw).or(raw.file_stem()).unwrap_or_default().to_owned();
    name.push(TIMES_ENDING);
    raw.with_file_name(name)
}
