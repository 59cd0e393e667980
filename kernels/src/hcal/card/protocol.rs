//! What a card takes and gives: *packets* in, and *entries* of 16 bytes out.

use pulsegate_hdl::rtl::{Sketch, Wire};

use crate::hcal::Hit;
use crate::hcal::design::ShortOutput;

pub const BEAT_BYTES: usize = 64;
pub const ENTRY_BYTES: usize = 16;
/// Of a usual digi in a fragment.
pub const DIGI_BYTES: usize = 2 + 2 * crate::hcal::SAMPLES;
/// The 64-bit words of a fragment.
pub const MOST_WORDS: usize = (1 << header::WORDS.bits) - 1;
/// In 64-bit words. Where a fragment's lengths do not add up, a payload may be read twice, so a longer one is not read.
pub const MOST_DOUBTFUL_WORDS: usize = 4000;

pub type Entry = [u8; ENTRY_BYTES];

/// Bits of a packet's header, or of an entry.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub low: u32,
    pub bits: u32,
    pub meaning: &'static str,
}

impl Field {
    #[inline]
    pub fn of(self, number: u128) -> u64 {
        (number >> self.low) as u64 & u64::MAX >> (64 - self.bits)
    }

    /// For a field within one 32-bit word. Loading that is quicker than shifting it out of 128 bits.
    #[inline]
    fn in_word_of(self, entry: &Entry) -> u32 {
        let word = u32::from_le_bytes(entry.as_chunks().0[self.low as usize / 32]);
        word >> (self.low % 32) & u32::MAX >> (32 - self.bits)
    }

    #[inline]
    pub fn is_set(self, number: u128) -> bool {
        self.of(number) != 0
    }

    pub(super) fn wire(self, whole: Wire<'_>) -> Wire<'_> {
        whole.slice(self.low, self.bits)
    }
}

/// An entry with these fields, in rising order, and zeros between them.
pub(super) fn entry<'s>(m: &'s Sketch, fields: &[(Field, Wire<'s>)]) -> Wire<'s> {
    let (mut parts, mut end) = (Vec::new(), 0);
    for &(field, wire) in fields {
        parts.extend((field.low > end).then(|| m.constant(0, field.low - end)));
        parts.push(wire.resize(field.bits));
        end = field.low + field.bits;
    }
    m.join(parts).resize(8 * ENTRY_BYTES as u32)
}

macro_rules! fields {
    ($($(#[$doc:meta])* mod $module:ident { $(#[doc = $meaning:literal] $name:ident = $low:literal, $bits:literal;)* })*) => {$(
        $(#[$doc])*
        pub mod $module {
            use super::Field;
            $(#[doc = $meaning] pub const $name: Field = Field { name: stringify!($name), low: $low, bits: $bits, meaning: $meaning };)*
            pub const ALL: &[Field] = &[$($name),*];
        }
    )*};
}

fields! {
    /// The first beat of a packet.
    mod header {
        /// The 64-bit words of the body, which follows in whole beats
        WORDS = 0, 24;
        /// 0: a fragment. 1: a mark, without a body. 2: rows of a table, one in each beat
        KIND = 24, 2;
        /// The fragment is from an intact simulated event, whose packer writes no checksums
        MAY_BE_UNSEALED = 26, 1;
        /// Which table
        TABLE = 28, 4;
        /// A bit for each tile that takes the rows
        TILES = 32, 8;
        /// The first row
        ROW = 40, 16;
    }

    /// The entry of a digi.
    mod hit {
        /// The channel's row in `channels.csv`. 0xfffe: this is a note. 0xffff: it is blank
        CHANNEL = 0, 16;
        /// Method 0 time in 1/128 ns, signed
        TIME_M0 = 16, 16;
        /// Bit 0 below_threshold, 1 bad_channel, 2 bad_soi, 4 no_conditions, 5 invalid, 6 imprecise, 7 readout_error
        STATUS = 32, 8;
        /// The upper 24 bits of a float32; -9999 if not fitted
        CHI2 = 40, 24;
        /// GeV, as a float32
        ENERGY = 64, 32;
        /// Method 0 energy, likewise
        ENERGY_M0 = 96, 32;
    }

    /// The entry that follows the hits of a payload, and those that end a fragment or answer a mark.
    mod note {
        /// 0: a payload at its descriptor's length. 1: the same at its own length. 2: a fragment's end. 3: a mark
        KIND = 16, 2;
        /// The descriptor's top bits
        FLAGS = 18, 7;
        /// The payload was read. If not, it has no hits and its checks mean nothing
        IS_READ = 25, 1;
        /// It ends before the fragment's two trailers
        IS_INSIDE = 26, 1;
        /// It ends with the fragment
        IS_FLUSH = 27, 1;
        /// The fragment is too short for its descriptors
        IS_SHORT = 28, 1;
        /// The descriptors' lengths fill the fragment
        ADDS_UP = 29, 1;
        /// The descriptor's crate
        CRATE = 32, 8;
        /// Its slot
        SLOT = 40, 4;
        /// The payload's first word in the fragment
        OFFSET = 44, 24;
        /// The CRC-32 of the payload, or at a fragment's end that of its AMC13 block, holds
        CRC32_HOLDS = 68, 1;
        /// That CRC is 0, as if there were none
        CRC32_IS_ZERO = 69, 1;
        /// The payload's header names its descriptor's crate and slot; at a fragment's end, its CRC-16 holds
        IS_CONFIRMED = 70, 1;
        /// Channels that the map lacks
        UNMAPPED = 72, 28;
        /// Channels that Mahi does not fit
        FOREIGN = 100, 28;
    }
}

/// In the note that answers a mark.
pub const HASH: Field = Field {
    name: "HASH",
    low: 64,
    bits: 64,
    meaning: "In place of those bits, a mark has the card's hash",
};
pub const NOTE: u64 = 0xfffe;
pub const BLANK: u64 = 0xffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packet {
    Fragment,
    Mark,
    Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    Payload,
    AtOwnLength,
    FragmentEnd,
    Mark,
}

impl Note {
    pub fn of(entry: u128) -> Self {
        [
            Self::Payload,
            Self::AtOwnLength,
            Self::FragmentEnd,
            Self::Mark,
        ][note::KIND.of(entry) as usize]
    }
}

pub(super) fn push_packet(stream: &mut Vec<u8>, fields: &[(Field, u64)], body: &[u8]) {
    let words = (header::WORDS, body.len() as u64 / 8);
    let header = fields
        .iter()
        .chain([&words])
        .fold(0, |all, (field, value)| all | value << field.low);
    for part in [&header.to_le_bytes(), body] {
        stream.extend_from_slice(part);
        stream.resize(stream.len().next_multiple_of(BEAT_BYTES), 0);
    }
}

/// A fragment is at most [`MOST_WORDS`] whole words.
pub fn push_fragment(stream: &mut Vec<u8>, fragment: &[u8], may_be_unsealed: bool) {
    push_packet(
        stream,
        &[
            (header::KIND, Packet::Fragment as u64),
            (header::MAY_BE_UNSEALED, may_be_unsealed.into()),
        ],
        fragment,
    );
}

/// The card answers it with `tlast`, once all before it is answered.
pub fn push_mark(stream: &mut Vec<u8>) {
    push_packet(stream, &[(header::KIND, Packet::Mark as u64)], &[]);
}

fn ends_launch(beat: &[Entry; 4]) -> bool {
    let last = u128::from_le_bytes(beat[3]);
    hit::CHANNEL.of(last) == NOTE && Note::of(last) == Note::Mark
}

/// The bytes up to the end of the first answer to a mark.
pub fn answer_bytes(output: &[u8]) -> Option<usize> {
    let mut beats = output.as_chunks().0.as_chunks().0.iter();
    beats
        .position(ends_launch)
        .map(|beat| (beat + 1) * BEAT_BYTES)
}

/// Parts the answer to a launch from the note that ends it, which has the card's hash.
pub fn before_mark(output: &[u8]) -> Option<(&[Entry], u64)> {
    let (entries, last) = output.as_chunks().0.split_last_chunk()?;
    ends_launch(last).then(|| (entries, HASH.of(u128::from_le_bytes(last[3]))))
}

#[inline]
pub fn hit_of(entry: &Entry) -> Hit {
    let read = |field: Field| field.in_word_of(entry);
    Hit::from(ShortOutput {
        time_m0: fixed::FixedI16::from_bits(read(hit::TIME_M0) as i16),
        status: read(hit::STATUS) as u8,
        chi2: read(hit::CHI2),
        energy: read(hit::ENERGY),
        energy_m0: read(hit::ENERGY_M0),
    })
}
