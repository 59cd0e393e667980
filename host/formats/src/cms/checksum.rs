//! The three checksums of CMS raw data.

use crc_fast::{CrcAlgorithm, checksum};

use super::Word;
use crate::shuffle::with_shuffler;

/// Of an FRD event's payload.
pub(super) fn crc32c(bytes: &[u8]) -> u32 {
    checksum(CrcAlgorithm::Crc32Iscsi, bytes) as u32
}

/// Of an AMC13 block and of a uHTR payload.
pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    checksum(CrcAlgorithm::Crc32IsoHdlc, bytes) as u32
}

/// Of a fragment, whose words are fed high byte first, with the trailer's own CRC field as zero.
pub(super) fn crc16(fragment: &[Word], scratch: &mut Vec<Word>) -> u16 {
    scratch.resize(scratch.len().max(fragment.len()), [0; 8]);
    let scratch = &mut scratch[..fragment.len()];
    // Reversing bytes is one instruction for many words, in any set but x86's oldest.
    with_shuffler(
        #[inline(always)]
        |_| {
            for (reversed, &word) in scratch.iter_mut().zip(fragment) {
                *reversed = u64::from_le_bytes(word).to_be_bytes();
            }
        },
    );
    if let Some(trailer) = scratch.last_mut() {
        trailer[4..6].fill(0);
    }
    checksum(CrcAlgorithm::Crc16Cms, scratch.as_flattened()) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_check_values_hold() {
        assert_eq!(crc32c(b"123456789"), 0xe306_9283);
        assert_eq!(crc32(b"123456789"), 0xcbf4_3926);
        assert_eq!(crc32c(b""), 0);
    }
}
