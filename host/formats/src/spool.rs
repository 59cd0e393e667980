//! Groups records by key without holding them in memory.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::{Error, Result};

/// Bytes gathered before they go to the temporary file.
const GATHERED: usize = 1 << 20;

/// Some whole records of one key.
pub enum Span {
    Written(Extent),
    Gathered(Vec<u8>),
}

/// An offset and a length in the file. The key's extent before it is written behind those bytes, so that
/// memory follows the keys and not the records.
type Extent = [u64; 2];

/// Takes records under keys in any order, and gives back each key's records in the order that they came.
pub struct Spool<K = u64> {
    file: SpooledTempFile,
    written: u64,
    latest: BTreeMap<K, Extent>,
    gathered: BTreeMap<K, Vec<u8>>,
    gathered_bytes: usize,
}

impl<K> Default for Spool<K> {
    fn default() -> Self {
        Self {
            file: SpooledTempFile::new(GATHERED),
            written: 0,
            latest: BTreeMap::new(),
            gathered: BTreeMap::new(),
            gathered_bytes: 0,
        }
    }
}

impl<K: Ord + Copy> Spool<K> {
    pub fn append(&mut self, key: K, record: &[u8]) -> Result<()> {
        self.append_with(key, |bytes| bytes.extend(record))
    }

    pub(crate) fn append_with(&mut self, key: K, append: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let bytes = self.gathered.entry(key).or_default();
        let before = bytes.len();
        append(bytes);
        self.gathered_bytes += bytes.len() - before;
        match self.gathered_bytes >= GATHERED {
            true => self.flush().map_err(Error::temporary),
            false => Ok(()),
        }
    }

    /// The lowest key that has not been taken.
    pub fn first_key(&self) -> Option<K> {
        let firsts = [self.latest.keys().next(), self.gathered.keys().next()];
        firsts.into_iter().flatten().min().copied()
    }

    /// Removes a key and gives its bytes.
    pub fn take(&mut self, key: K) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for span in self.remove(&key)? {
            bytes.extend(self.read(span)?);
        }
        Ok(bytes)
    }

    /// Like [`Self::take`], for a reader that holds only a span at a time.
    pub(crate) fn remove(&mut self, key: &K) -> Result<Vec<Span>> {
        let mut spans = Vec::from_iter(self.gathered.remove(key).map(Span::Gathered));
        let mut extent = self.latest.remove(key).unwrap_or_default();
        while let [offset, length @ (1..)] = extent {
            spans.push(Span::Written(extent));
            let link = self.read(Span::Written([offset + length, 16]))?;
            extent = [0, 1].map(|half| u64::from_le_bytes(link.as_chunks().0[half]));
        }
        spans.reverse();
        Ok(spans)
    }

    pub(crate) fn read(&mut self, span: Span) -> Result<Vec<u8>> {
        let [offset, length] = match span {
            Span::Gathered(bytes) => return Ok(bytes),
            Span::Written(extent) => extent,
        };
        let mut bytes = vec![0; length as usize];
        let read = (self.file.seek(SeekFrom::Start(offset)))
            .and_then(|_| self.file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(Error::temporary)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.written))?;
        self.gathered_bytes = 0;
        for (key, mut bytes) in std::mem::take(&mut self.gathered) {
            let earlier = self.latest.insert(key, [self.written, bytes.len() as u64]);
            bytes.extend(
                earlier
                    .unwrap_or_default()
                    .map(u64::to_le_bytes)
                    .as_flattened(),
            );
            self.file.write_all(&bytes)?;
            self.written += bytes.len() as u64;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_records_come_back_by_key_in_order() {
        let mut spool = Spool::<u64>::default();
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
