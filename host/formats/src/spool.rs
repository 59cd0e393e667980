//! Groups records by key without holding them in memory.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;

use crate::{Error, Result};

/// Bytes gathered before they go to the temporary file.
const GATHERED: usize = 1 << 20;

/// Takes bytes under keys in any order, and gives back each key's bytes in the order that they came.
pub struct Spool {
    file: SpooledTempFile,
    written: u64,
    groups: BTreeMap<u64, Vec<Range<u64>>>,
    gathered: BTreeMap<u64, Vec<u8>>,
    gathered_bytes: usize,
}

impl Default for Spool {
    fn default() -> Self {
        Self {
            file: SpooledTempFile::new(GATHERED),
            written: 0,
            groups: BTreeMap::new(),
            gathered: BTreeMap::new(),
            gathered_bytes: 0,
        }
    }
}

impl Spool {
    pub fn append(&mut self, key: u64, bytes: &[u8]) -> Result<()> {
        self.gathered.entry(key).or_default().extend(bytes);
        self.gathered_bytes += bytes.len();
        match self.gathered_bytes >= GATHERED {
            true => self.flush().map_err(failed),
            false => Ok(()),
        }
    }

    /// The lowest key that has not been taken.
    pub fn first_key(&self) -> Option<u64> {
        let firsts = [self.groups.keys().next(), self.gathered.keys().next()];
        firsts.into_iter().flatten().min().copied()
    }

    /// Removes a key and gives its bytes.
    pub fn take(&mut self, key: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for span in self.groups.remove(&key).unwrap_or_default() {
            let start = bytes.len();
            bytes.resize(start + (span.end - span.start) as usize, 0);
            self.file
                .seek(SeekFrom::Start(span.start))
                .map_err(failed)?;
            self.file.read_exact(&mut bytes[start..]).map_err(failed)?;
        }
        bytes.extend(self.gathered.remove(&key).unwrap_or_default());
        Ok(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.written))?;
        self.gathered_bytes = 0;
        for (key, bytes) in std::mem::take(&mut self.gathered) {
            self.file.write_all(&bytes)?;
            let span = self.written..self.written + bytes.len() as u64;
            self.written = span.end;
            self.groups.entry(key).or_default().push(span);
        }
        Ok(())
    }
}

fn failed(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::io(format!("a temporary file in {}", folder.display()), error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_records_come_back_by_key_in_order() {
        let mut spool = Spool::default();
        for number in 0..900_000_u32 {
            spool
                .append((number % 3).into(), &number.to_le_bytes())
                .unwrap();
        }
        for key in 0..3 {
            assert_eq!(spool.first_key(), Some(key.into()));
            let expected = (key..900_000_u32).step_by(3).flat_map(u32::to_le_bytes);
            assert!(spool.take(key.into()).unwrap().into_iter().eq(expected));
        }
        assert_eq!(spool.first_key(), None);
    }
}
