//! SHA-256 of files and streams.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

use crate::{Error, Result};

fn hex(hasher: Sha256) -> String {
    hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub fn of_reader(mut reader: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), [0; 1 << 16]);
    while let count @ 1.. = reader.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hex(hasher))
}

pub fn of_file(path: &Path) -> Result<String> {
    (File::open(path).and_then(of_reader)).map_err(|error| Error::io(path.display(), error))
}

/// Hashes inputs that can be read only once, as they pass. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct StreamHashes(Arc<Mutex<BTreeMap<PathBuf, Sha256>>>);

impl StreamHashes {
    fn all(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Sha256>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch<R: Read>(&self, name: &Path, reader: R) -> impl Read + use<R> {
        self.all().insert(name.to_owned(), Sha256::new());
        Hashed(reader, self.clone(), name.to_owned())
    }

    pub fn get(&self, name: &Path) -> Option<String> {
        self.all().get(name).cloned().map(hex)
    }
}

struct Hashed<R>(R, StreamHashes, PathBuf);

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1
            .all()
            .entry(self.2.clone())
            .or_default()
            .update(&buffer[..count]);
        Ok(count)
    }
}
