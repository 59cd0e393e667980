//! Tells the files of a cross-check apart by their content.

use std::fs::File;
use std::io;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use crate::{Job, Result, hashes};

/// A file that was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub name: String,
    /// `None` for what was never hashed, such as arrays.
    pub sha256: Option<String>,
    /// Of what a gzipped file holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unzipped_sha256: Option<String>,
}

impl Fingerprint {
    pub fn new(path: &Path, job: &Job) -> Result<Self> {
        let is_file = path != "-" && path.is_file();
        let unzipped = || hashes::of_reader(MultiGzDecoder::new(File::open(path).ok()?)).ok();
        Ok(Self {
            name: path.display().to_string(),
            sha256: match is_file {
                true => Some(hashes::of_file(path)?),
                false => job
                    .stream_hashes
                    .as_ref()
                    .and_then(|streams| streams.get(path)),
            },
            unzipped_sha256: is_file.then(unzipped).flatten(),
        })
    }

    /// Two files are the same if they share one of these. A file of no bytes is like no other.
    pub fn contents(&self) -> impl Iterator<Item = &String> {
        let nothing = hashes::of_reader(io::empty()).ok();
        let is_empty = self.unzipped_sha256 == nothing || self.sha256 == nothing;
        (self.sha256.iter().chain(&self.unzipped_sha256)).filter(move |_| !is_empty)
    }
}
