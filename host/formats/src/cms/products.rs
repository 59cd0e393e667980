//! The two objects that CMSSW stores for a raw event: its identity, and its collection of fragments.

use nom::Parser;
use nom::combinator::{cond, verify};
use nom::multi::length_data;
use nom::number::complete::{be_u8, be_u16, be_u32};
use pulsegate_kernels::Event;

use super::slink::Piece;
use crate::root::{Parsed, record};

/// FED ids have 12 bits, and one more is allowed for.
const FEDS: u32 = 4097;

/// An `EventAuxiliary`: the event, and whether it is simulated.
pub(super) fn auxiliary(input: &[u8]) -> Parsed<'_, (Event, bool)> {
    let is_recorded = verify(be_u8, |&flag| flag < 2);
    let (rest, (_, id, _, stamp, _, is_recorded)) =
        (record, record, record, record, be_u32, is_recorded).parse(input)?;
    let (number, (run, lumi)) = (be_u32, be_u32).parse(id)?;
    let number = match *number {
        [a, b, c, d] => u32::from_be_bytes([a, b, c, d]).into(),
        _ => u64::from_be_bytes(number.try_into().or(Err(nom::Err::Error(())))?),
    };
    let stamp = stamp.last_chunk().ok_or(nom::Err::Error(()))?;
    let event = Event {
        run: Some(run),
        // Sections count from 1.
        lumi: Some(lumi).filter(|&lumi| lumi != 0),
        number,
        // The microseconds come first.
        time: Some(u64::from_be_bytes(*stamp).rotate_left(32)).filter(|&time| time != 0),
    };
    Ok((rest, (event, is_recorded == 0)))
}

/// A `FEDRawDataCollection`'s fragments, without the empty ones.
pub(super) fn collection(input: &[u8]) -> Parsed<'_, Vec<Piece<'_>>> {
    let (rest, body) = record(input)?;
    let (_, (_, vector)) = (record, record).parse(body)?;
    let (vector, version) = be_u16(vector)?;
    let count = verify(be_u32, |&count| count <= FEDS);
    let (vector, (_, count)) = (cond(version == 0, be_u32), count).parse(vector)?;
    let mut pieces = Vec::new();
    if count > 0 {
        let (_, mut data) = record(vector)?;
        for fed in 0..count as u16 {
            let bytes;
            (data, bytes) = length_data(be_u32).parse(data)?;
            pieces.extend((!bytes.is_empty()).then(|| Piece::of_fed(fed, bytes)));
        }
        nom::combinator::eof(data)?;
    }
    Ok((rest, pieces))
}

pub(super) fn pack_record(version: u16, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let count = (1 << 30 | (body.len() as u32 + 2)).to_be_bytes();
    [&count[..], &version.to_be_bytes(), &body].concat()
}

pub(super) fn pack_auxiliary(event: &Event, is_simulated: bool) -> Vec<u8> {
    let [run, lumi] = [event.run, event.lumi].map(|number| number.unwrap_or(0).to_be_bytes());
    let time = event.time.unwrap_or(0).rotate_left(32).to_be_bytes();
    [
        pack_record(1, &[]),
        pack_record(1, &[&run, &lumi, &event.number.to_be_bytes()]),
        pack_record(1, &[]),
        pack_record(1, &[&time]),
        vec![0, 0, 0, 0, u8::from(!is_simulated)],
    ]
    .concat()
}

/// Of two fragments of one FED, the first is kept.
pub(super) fn pack_collection(pieces: &[Piece]) -> Vec<u8> {
    let mut by_fed = vec![&[][..]; FEDS as usize];
    for piece in pieces.iter().rev() {
        piece
            .fed
            .inspect(|&fed| by_fed[usize::from(fed)] = piece.bytes);
    }
    while by_fed.pop_if(|bytes| bytes.is_empty()).is_some() {}
    let mut data = Vec::new();
    for bytes in &by_fed {
        data.extend((bytes.len() as u32).to_be_bytes());
        data.extend(*bytes);
    }
    let count = (by_fed.len() as u32).to_be_bytes();
    let vector = pack_record(0x4009, &[&[0, 1], &count, &pack_record(9, &[&data])]);
    pack_record(1, &[&pack_record(1, &[]), &vector])
}
