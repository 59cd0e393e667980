//! The byte encoding behind every hash. Bitstreams and binaries carry those, so it must not change.
//!
//! A digest is the SHA-256 of a sequence of items. A number is 8 bytes of two's complement, lowest
//! first. A text is its length in bytes, as a number, and its UTF-8. A list is its length and its
//! items. A width is two numbers: 1 if it is signed, then its bits. A format is its width and its
//! fraction bits. Another digest is its 32 bytes.

use sha2::{Digest as _, Sha256};

use crate::{Format, Width};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Digest([u8; 32]);

#[derive(Default)]
pub(crate) struct Encoder(Sha256);

impl Digest {
    /// The first 8 bytes, highest first.
    pub fn hash(self) -> u64 {
        let bytes = self.0[..8].iter();
        bytes.fold(0, |hash, &byte| hash << 8 | u64::from(byte))
    }
}

impl Encoder {
    pub fn number(mut self, number: i64) -> Self {
        self.0.update(number.to_le_bytes());
        self
    }

    pub fn size(self, size: usize) -> Self {
        self.number(size as i64)
    }

    pub fn text(mut self, text: &str) -> Self {
        self = self.size(text.len());
        self.0.update(text);
        self
    }

    /// Each as 4 bytes, lowest first.
    pub fn words(mut self, words: &[u32]) -> Self {
        for block in words.chunks(1024) {
            self.0
                .update(Vec::from_iter(block.iter().map(|word| word.to_le_bytes())).as_flattened());
        }
        self
    }

    pub fn list<T>(self, items: &[T], item: impl FnMut(Self, &T) -> Self) -> Self {
        items.iter().fold(self.size(items.len()), item)
    }

    pub fn width(self, width: Width) -> Self {
        self.number(width.signed.into()).number(width.bits.into())
    }

    pub fn format(self, format: Format) -> Self {
        self.width(format.width).number(format.fraction.into())
    }

    pub fn digest(mut self, digest: Digest) -> Self {
        self.0.update(digest.0);
        self
    }

    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}
