//! A basket: some consecutive entries of one branch.

use super::RootFile;
use crate::Result;

#[derive(Default)]
pub(crate) struct Basket {
    bytes: Vec<u8>,
    entries: usize,
    /// The bytes of all entries. What follows them is the table of their starts.
    filled: usize,
    /// Starts count from the beginning of the key.
    key_length: usize,
}

impl Basket {
    /// The outer error is the file's, and the inner a clause about the damaged basket.
    pub fn read(file: &RootFile, offset: u64) -> Result<Result<Self, String>> {
        let key = file.key_at(offset)?;
        let Some((key, (entries, filled))) = key.and_then(|key| Some((key.clone(), key.entries?)))
        else {
            return Ok(Err("its key is broken".to_owned()));
        };
        Ok(file.data(&key)?.and_then(|bytes| {
            let basket = Self {
                bytes,
                entries: entries as usize,
                filled: filled as usize,
                key_length: key.length.into(),
            };
            match (0..=basket.entries)
                .map(|index| basket.start(index))
                .is_sorted()
            {
                true => Ok(basket),
                false => Err("its entries' starts are out of order".to_owned()),
            }
        }))
    }

    pub fn entries(&self) -> usize {
        self.entries
    }

    pub fn entry(&self, index: usize) -> &[u8] {
        &self.bytes[self.start(index)..self.start(index + 1)]
    }

    fn start(&self, index: usize) -> usize {
        match self.bytes[self.filled..].as_chunks().0 {
            _ if index == self.entries => self.filled,
            [] => index * (self.filled / self.entries),
            table => (u32::from_be_bytes(table[1 + index]) as usize).wrapping_sub(self.key_length),
        }
    }
}
