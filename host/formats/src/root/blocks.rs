//! Packed data, as a series of blocks.

use std::io::{self, Read};

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_u8, le_u24};

use super::Parsed;
use crate::limits::UNPACKED_BYTES;

#[derive(Clone, Copy)]
pub(crate) enum Codec {
    Zlib,
    Xz,
    Zstandard,
    Lz4,
}

impl Codec {
    /// Appends exactly `size` bytes. The error is a clause about the data.
    pub fn unpack(self, packed: &[u8], size: usize, bytes: &mut Vec<u8>) -> Result<(), String> {
        let before = bytes.len();
        let mut read = || {
            let decoder: Box<dyn Read> = match self {
                Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
                Self::Xz => {
                    let stream = xz2::stream::Stream::new_stream_decoder(UNPACKED_BYTES as u64, 0)?;
                    Box::new(xz2::bufread::XzDecoder::new_stream(packed, stream))
                }
                Self::Zstandard => Box::new(zstd::Decoder::with_buffer(packed)?.single_frame()),
                // A checksum stands before the block.
                Self::Lz4 => {
                    let block = packed.get(8..).unwrap_or_default();
                    let plain = lz4::block::decompress(block, Some(size as i32))?;
                    Box::new(io::Cursor::new(plain))
                }
            };
            // Asking for one byte more makes the decoder reach its checksum.
            decoder.take(size as u64 + 1).read_to_end(bytes)
        };
        read().map_err(|error| format!("it cannot be unpacked ({error})"))?;
        match bytes.len() - before == size {
            true => Ok(()),
            false => Err("it unpacks to another size than it states".to_owned()),
        }
    }
}

/// The codec's letters, the unpacked size and the packed bytes.
fn block(input: &[u8]) -> Parsed<'_, (&[u8], usize, &[u8])> {
    let (input, (letters, _, packed, size)) = (take(2_u8), le_u8, le_u24, le_u24).parse(input)?;
    take(packed)
        .map(|data| (letters, size as usize, data))
        .parse(input)
}

/// Data that is as long as its unpacked size is plain. The error is a clause about the data.
pub(crate) fn unpack(stored: Vec<u8>, size: usize) -> Result<Vec<u8>, String> {
    if stored.len() == size {
        return Ok(stored);
    }
    let (mut rest, mut bytes) = (&stored[..], Vec::new());
    while bytes.len() < size {
        let (after, (letters, length, packed)) = block(rest).or(Err("its blocks end early"))?;
        let codec = match letters {
            b"ZL" => Codec::Zlib,
            b"XZ" => Codec::Xz,
            b"ZS" => Codec::Zstandard,
            b"L4" => Codec::Lz4,
            _ => return Err("it is not packed by zlib, xz, Zstandard or LZ4".to_owned()),
        };
        if length > size - bytes.len() {
            return Err("a block is larger than the whole".to_owned());
        }
        codec.unpack(packed, length, &mut bytes)?;
        rest = after;
    }
    Ok(bytes)
}
