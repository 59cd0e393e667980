//! FED fragments, each between an S-Link header and a trailer that holds its length.

use nom::Parser;
use nom::combinator::verify;

use super::checksum::crc16;
use super::{Word, bits, word};

/// The trailer's flags for a wrong FED id, a link error and a rewritten checksum.
const ERROR_FLAGS: u64 = 1 << 15 | 1 << 14 | 1 << 2;

/// From the top byte of a word.
pub(super) fn begins_fragment(top: u8) -> bool {
    top >> 4 == 0x5
}

pub(super) fn ends_fragment(top: u8) -> bool {
    top >> 4 == 0xa
}

/// What a header says of the event.
#[derive(Clone, Copy)]
pub(crate) struct Trigger {
    pub kind: u32,
    pub counter: u32,
    pub crossing: u32,
}

impl Trigger {
    pub const PHYSICS: u32 = 1;
    pub const CALIBRATION: u32 = 2;

    /// A made-up physics trigger.
    pub fn of_event(number: u64) -> Self {
        Self {
            kind: Self::PHYSICS,
            counter: bits(number, 0, 24),
            crossing: (number % 3564) as u32 + 1,
        }
    }
}

/// The FED id and the trigger.
fn header(input: &Word) -> Option<(u16, Trigger)> {
    let (_, word) = verify(word, |word| word >> 60 == 0x5).parse(input).ok()?;
    let trigger = Trigger {
        kind: bits(word, 56, 4),
        counter: bits(word, 32, 24),
        crossing: bits(word, 20, 12),
    };
    Some((bits(word, 8, 12) as u16, trigger))
}

struct Trailer {
    words: usize,
    checksum: u16,
    has_error: bool,
}

fn trailer(input: &Word) -> Option<Trailer> {
    let (_, word) = verify(word, |word| word >> 60 == 0xa).parse(input).ok()?;
    Some(Trailer {
        words: bits(word, 32, 24) as usize,
        checksum: bits(word, 16, 16) as u16,
        has_error: word & ERROR_FLAGS != 0,
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Fragment<'a> {
    pub fed: u16,
    pub trigger: Trigger,
    /// Header and trailer included.
    pub words: &'a [Word],
    /// Its checksum holds, and its trailer reports no error.
    pub is_verified: bool,
    pub has_right_length: bool,
    /// It is from an intact simulated event, so its packer may have written no valid checksum.
    pub may_be_unsealed: bool,
}

impl Fragment<'_> {
    pub fn stated_checksum(&self) -> Option<u16> {
        Some(trailer(self.words.last()?)?.checksum)
    }
}

/// A stretch of an event that should be one fragment.
pub(crate) struct Piece<'a> {
    /// `None` if it does not even begin like a fragment.
    pub fed: Option<u16>,
    pub bytes: &'a [u8],
    /// From the event's first fragment.
    pub offset: usize,
}

impl<'a> Piece<'a> {
    pub(super) fn of_fed(fed: u16, bytes: &'a [u8]) -> Self {
        Self {
            fed: Some(fed),
            bytes,
            offset: 0,
        }
    }

    pub fn words(&self) -> &'a [Word] {
        self.bytes.as_chunks().0
    }

    /// Its trailer does, or it has none.
    pub(super) fn reports_error(&self) -> bool {
        self.words()
            .last()
            .and_then(trailer)
            .is_none_or(|t| t.has_error)
    }

    /// `None` if it does not even begin like a fragment.
    pub(super) fn fragment(&self, crc_holds: bool, may_be_unsealed: bool) -> Option<Fragment<'a>> {
        let words = self.words();
        let (_, trigger) = header(words.first()?)?;
        Some(Fragment {
            fed: self.fed?,
            trigger,
            words,
            is_verified: crc_holds && !self.reports_error(),
            has_right_length: last_fragment(words) == Some(0)
                && self.bytes.len() == 8 * words.len(),
            may_be_unsealed,
        })
    }
}

pub(super) fn fed_of(first_word: &Word) -> Option<u16> {
    header(first_word).map(|(fed, _)| fed)
}

/// Where the fragment that ends these words begins.
pub(super) fn last_fragment(words: &[Word]) -> Option<usize> {
    let length = Some(trailer(words.last()?)?.words).filter(|&length| length >= 2)?;
    let start = words.len().checked_sub(length)?;
    header(&words[start]).map(|_| start)
}

/// The bytes of the whole fragments with which `bytes` begins.
pub(super) fn leading_fragments(bytes: &[u8]) -> usize {
    let (words, mut start) = (bytes.as_chunks().0, 0);
    for end in 1..=words.len() {
        if last_fragment(&words[..end]) == Some(start) {
            start = end;
        }
    }
    8 * start
}

/// Checks fragments' checksums.
#[derive(Default)]
pub(crate) struct Verifier {
    scratch: Vec<Word>,
}

impl Verifier {
    pub fn crc_holds(&mut self, piece: &Piece) -> bool {
        let trailer = piece.words().last().and_then(trailer);
        trailer.is_some_and(|t| t.checksum == crc16(piece.words(), &mut self.scratch))
    }

    pub fn verifies(&mut self, piece: &Piece) -> bool {
        !piece.reports_error() && self.crc_holds(piece)
    }
}

/// Appends a fragment. `body` gets the header word and appends all up to the trailer.
pub(crate) fn pack_fragment(
    fed: u16,
    trigger: Trigger,
    bytes: &mut Vec<u8>,
    body: impl FnOnce(&mut Vec<Word>),
) {
    let event = u64::from(trigger.kind) << 56
        | u64::from(trigger.counter) << 32
        | u64::from(trigger.crossing) << 20;
    let mut words = vec![(0x5 << 60 | event | u64::from(fed) << 8).to_le_bytes()];
    body(&mut words);
    let trailer = 0xa << 60 | (words.len() as u64 + 1) << 32;
    words.push(trailer.to_le_bytes());
    let checksum = crc16(&words, &mut Vec::new());
    words.pop();
    words.push((trailer | u64::from(checksum) << 16).to_le_bytes());
    bytes.extend(words.as_flattened());
}
