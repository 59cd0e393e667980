//! What the fuzz targets share. Any input may be refused or counted as damage; none may panic or hang.

use std::fs;
use std::io::Cursor;

use crc_fast::{CrcAlgorithm, checksum};
use pulsegate_engine::{BackendName, Job, Kernel, Log, Session, Synthesis};
use pulsegate_formats::{Files, Folder, InputOptions, Opener, Source};
use tempfile::TempDir;

/// The bytes, beginning as a format's files do, so that its parser gets them.
pub fn with_mark(mark: &[u8], bytes: &[u8]) -> Vec<u8> {
    [mark, bytes.get(mark.len()..).unwrap_or_default()].concat()
}

/// A small synthetic case, whose maps the parsers use.
pub struct Case<K: Kernel> {
    pub folder: TempDir,
    opener: Opener<K::Item>,
}

impl<K: Kernel> Case<K> {
    pub fn new(settings: &K::Settings) -> Self {
        let (folder, mut synthesis) = (TempDir::new().unwrap(), Synthesis::new(2, 1));
        (synthesis.recipe.raw, synthesis.recipe.channels) = (true, Some(12));
        synthesis
            .write::<K>(&Job::default(), folder.path())
            .unwrap();
        let tables = Folder::open(
            Some(&folder.path().join("conditions")),
            K::Detector::TABLES,
            &Default::default(),
            &Log::default(),
        );
        let opener = K::opener(&tables.unwrap(), settings, &InputOptions::default()).unwrap();
        Self { folder, opener }
    }

    pub fn read(&self, bytes: &[u8]) {
        let source = Source::new("input", Cursor::new(bytes.to_vec()));
        _ = source.and_then(|source| (self.opener)(source)?.read_all());
    }

    /// Reconstructs one of the case's inputs, with this table among its conditions.
    pub fn run_with(&self, input: &str, name: &str, table: &[u8]) {
        let (folder, mut job) = (self.folder.path(), Job::default());
        let path = folder.join("conditions").join(name);
        let original = fs::read(&path);
        if fs::write(&path, table).is_err() {
            return;
        }
        job.inputs.push(folder.join(input));
        (job.conditions, job.threads) = (Some(folder.join("conditions")), 1.try_into().ok());
        job.input_options.event_times =
            Some(folder.join("events.csv")).filter(|times| times.exists());
        _ = Session::<K>::open(&job)
            .and_then(|s| s.reconstruct(&[BackendName::Reference], |_| Ok(())));
        original
            .map_or_else(|_| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
            .unwrap();
    }

    /// Reads the bytes as they are, and again with valid checksums, so that the inner parsers see them.
    pub fn read_frd(&self, bytes: &[u8]) {
        self.read(bytes);
        let (mut words, _) = bytes.as_chunks::<8>();
        let Some(header) = words.split_off(..3).filter(|_| words.len() >= 2) else {
            return;
        };
        let mut words: Vec<u64> = words.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let last = words.len() - 1;
        words[last] = 0xa << 60 | (words.len() as u64) << 32;
        let reversed: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
        words[last] |= checksum(CrcAlgorithm::Crc16Cms, &reversed) << 16;
        let payload: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let seal = checksum(CrcAlgorithm::Crc32Iscsi, &payload) << 32 | payload.len() as u64;
        self.read(&[header[..2].as_flattened(), &seal.to_le_bytes(), &payload].concat());
    }
}
