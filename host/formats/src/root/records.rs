//! How ROOT frames an object.

use nom::bytes::complete::take;
use nom::combinator::{cond, verify};
use nom::multi::length_data;
use nom::number::complete::{be_u8, be_u16, be_u32};
use nom::{IResult, Parser};

pub(crate) type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

/// Marks a count of the bytes that follow.
pub(super) const COUNTED: u32 = 1 << 30;

pub(crate) fn string(input: &[u8]) -> Parsed<'_, &[u8]> {
    match be_u8(input)? {
        (rest, 255) => length_data(be_u32).parse(rest),
        (rest, length) => take(length).parse(rest),
    }
}

/// The version and the contents.
pub(crate) fn versioned_record(input: &[u8]) -> Parsed<'_, (u16, &[u8])> {
    let count = verify(be_u32, |count| count >> 30 == 1).map(|count| count ^ COUNTED);
    let (rest, body) = length_data(count).parse(input)?;
    let (body, version) = be_u16(body)?;
    let (body, _checksum) = cond(version == 0, be_u32).parse(body)?;
    Ok((rest, (version, body)))
}

pub(crate) fn record(input: &[u8]) -> Parsed<'_, &[u8]> {
    versioned_record.map(|(_, body)| body).parse(input)
}
