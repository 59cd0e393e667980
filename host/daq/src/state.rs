//! The files in which a service keeps its state through a restart.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use pulsegate_engine::{Error, Result};
use pulsegate_formats::unknown_version;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The service's own files lie in a hidden folder, which clearing away the results leaves alone.
pub(crate) const PRIVATE: &str = ".pulsegate";

/// Opens or makes a file that no other service may use while this one has it.
pub(crate) fn open_alone(path: &Path) -> Result<File> {
    let refuse = |error: io::Error| match error.kind() {
        io::ErrorKind::StorageFull => Error::io(path.display(), error),
        _ => Error::in_file(path.display(), error),
    };
    (path
        .parent()
        .into_iter()
        .try_for_each(std::fs::create_dir_all))
    .map_err(refuse)?;
    let mut options = File::options();
    let options = options.read(true).write(true).create(true).truncate(false);
    let file = options.open(path).map_err(refuse)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(refuse(error)),
        Err(TryLockError::WouldBlock) => Err(Error::refused(format!(
            "{} is in use by another service; each needs a folder of its own",
            path.display()
        ))),
    }
}

/// The version is read first, so that a newer record is not taken for a damaged one.
pub(crate) fn parse<T: DeserializeOwned>(json: &[u8], known: u32) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let damaged = |error| format!("is damaged: {error}");
    match serde_json::from_slice(json).map_err(damaged)? {
        Versioned { version } if version != known => Err(unknown_version(version, known)),
        _ => serde_json::from_slice(json).map_err(damaged),
    }
}
