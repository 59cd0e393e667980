//! Seals the binaries that we write with a checksum, since a runtime may crash on a damaged one.

use sha2::{Digest, Sha256};

const MAGIC: &[u8; 16] = b"pulsegate-cl-v1\n";

pub fn seal(binary: &[u8]) -> Vec<u8> {
    [&MAGIC[..], &Sha256::digest(binary), binary].concat()
}

pub fn is_sealed(file: &[u8]) -> bool {
    file.starts_with(MAGIC)
}

/// Whether another version of the seal is on it.
pub fn has_other_seal(file: &[u8]) -> bool {
    file.starts_with(b"pulsegate-cl-v") && !is_sealed(file)
}

/// `None` if the file is not sealed, or is damaged.
pub fn unseal(file: &[u8]) -> Option<&[u8]> {
    let (checksum, binary) = file.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
    (Sha256::digest(binary)[..] == checksum[..]).then_some(binary)
}
