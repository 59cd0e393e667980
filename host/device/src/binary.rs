//! Seals the binaries that we write with a checksum, since a runtime may crash on a damaged one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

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

const XCLBIN: &[u8; 8] = b"xclbin2\0";
/// Where an xclbin's header states its length.
const XCLBIN_LENGTH: usize = 304;

/// Whether this is a program file of AMD's FPGA runtime.
pub fn is_xclbin(path: &Path) -> bool {
    let mut magic = [0; XCLBIN.len()];
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut magic))
            .is_ok()
        && magic == *XCLBIN
}

/// AMD's runtime crashes on any other file.
pub fn is_whole_xclbin(file: &[u8]) -> bool {
    let stated = file
        .get(XCLBIN_LENGTH..)
        .and_then(<[u8]>::first_chunk)
        .map(|bytes| u64::from_le_bytes(*bytes));
    file.starts_with(XCLBIN)
        && stated.is_some_and(|length| (XCLBIN_LENGTH as u64..=file.len() as u64).contains(&length))
}
