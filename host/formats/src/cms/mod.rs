//! What every CMS subdetector's raw data shares: the files that hold events, and S-Link fragments.

mod checksum;
mod container;
mod edm;
mod frd;
mod handed;
mod judge;
mod local_run;
mod open;
mod products;
mod reader;
mod slink;
mod split;
mod streamer;
mod trigger;

pub(crate) use checksum::crc32;
pub use frd::stated_event;
pub(crate) use frd::{cut_events, pack_event};
pub(crate) use judge::{CutEvent, EventFacts};
pub(crate) use open::{Opened, is_raw_root};
pub(crate) use reader::{Decoder, RawEvents, excerpts};
pub(crate) use slink::{Fragment, Piece, Trigger, Verifier, pack_fragment};
pub(crate) use streamer::begins_streamer;

/// The unit of a fragment: 64 bits, little-endian.
pub(crate) type Word = [u8; 8];

/// `width` bits of a word, from bit `low` up.
#[inline]
pub(crate) fn bits(word: u64, low: u32, width: u32) -> u32 {
    (word >> low & ((1 << width) - 1)) as u32
}

/// Parses one word.
pub(crate) fn word(input: &[u8]) -> nom::IResult<&[u8], u64> {
    nom::number::complete::le_u64(input)
}
