//! Streamer files: messages back to back, each with one packed event.

use std::num::{NonZeroU64, NonZeroUsize};

use memchr::memmem;
use nom::Parser;
use nom::bytes::complete::{tag, take};
use nom::combinator::verify;
use nom::multi::length_data;
use nom::number::complete::{le_u8, le_u32};
use pulsegate_kernels::Event;

use super::container::{Container, RawEvent};
use super::products::{auxiliary, collection, pack_auxiliary, pack_collection, pack_record};
use super::slink::Piece;
use crate::limits::EVENT_BYTES;
use crate::log::Place;
use crate::parts::Cut;
use crate::root::{Codec, Parsed, record};
use crate::{Contents, Error, Log, Result, Source, Survey};

const OPENING: u8 = 1;
const EVENT: u8 = 2;
const VERSION: u8 = 11;
/// The code and the size.
const PREFIX: usize = 5;
/// Far more than an event's header takes, with all its trigger bits.
const HEADER_REACH: usize = 16 << 10;
const EVENT_CLASS: &[u8] = b"edm::SendEvent\0";
const COLLECTION_CLASS: &[u8] = b"edm::Wrapper<FEDRawDataCollection>\0";

#[derive(Clone, Copy)]
struct Header {
    run: u32,
    /// 0 if the data is plain.
    unpacked: usize,
    checksum: u32,
    /// Where the data begins, and where the message ends.
    data: (usize, usize),
}

/// Fails unless the two lengths in it agree.
fn event_header(input: &[u8]) -> Parsed<'_, Header> {
    let size = verify(le_u32, |&size| size as usize <= EVENT_BYTES);
    let (rest, (_, size, _version, run, _, unpacked, _)) = (
        tag(&[EVENT][..]),
        size,
        le_u8,
        le_u32,
        take(12_u8),
        le_u32,
        take(8_u8),
    )
        .parse(input)?;
    let bits = |per_byte: u32| length_data(le_u32.map(move |count: u32| count.div_ceil(per_byte)));
    let (rest, (_, _, checksum, _host, length)) =
        (bits(8), bits(4), le_u32, length_data(le_u8), le_u32).parse(rest)?;
    let data = (input.len() - rest.len(), size as usize);
    let header = Header {
        run,
        unpacked: unpacked as usize,
        checksum,
        data,
    };
    match data.0 + length as usize == data.1 && length > 0 {
        true => Ok((rest, header)),
        false => Err(nom::Err::Error(())),
    }
}

/// The size of a message that holds no event: an opening, an ending or padding.
fn other_size(input: &[u8]) -> Option<usize> {
    let (_, (code, size)) = (le_u8::<_, ()>, le_u32).parse(input).ok()?;
    let size = size as usize;
    (matches!(code, OPENING | 3 | 4 | 255) && (PREFIX..=EVENT_BYTES).contains(&size))
        .then_some(size)
}

fn header_at(source: &mut Source, at: usize) -> Result<Option<Header>> {
    let ahead = source
        .peek(at + HEADER_REACH)?
        .get(at..)
        .unwrap_or_default();
    Ok(event_header(&ahead[..ahead.len().min(HEADER_REACH)])
        .ok()
        .map(|(_, header)| header))
}

/// Whether the data ends exactly this far ahead, or a message follows.
fn is_boundary(source: &mut Source, at: usize) -> Result<bool> {
    let is_event = header_at(source, at)?.is_some();
    let rest = source.ahead().get(at..);
    Ok(is_event || rest.is_some_and(|rest| rest.is_empty() || other_size(rest).is_some()))
}

pub(crate) fn begins_streamer(source: &mut Source) -> Result<bool> {
    match *source.peek(PREFIX + 1)? {
        [OPENING, _, _, _, _, VERSION, ..] => Ok(true),
        [OPENING, ..] => {
            other_size(source.ahead()).map_or(Ok(false), |size| is_boundary(source, size))
        }
        _ => Ok(header_at(source, 0)?.is_some()),
    }
}

pub(super) struct Streamer {
    source: Source,
    /// The position of the collection that is read.
    chosen: Option<NonZeroUsize>,
    log: Log,
    unpacked: Vec<u8>,
    /// Whether the events so far have had a raw collection, once there has been one.
    has_collection: Option<bool>,
    /// Bytes that were checksummed in vain.
    wasted: u64,
}

impl Streamer {
    pub fn open(mut source: Source, chosen: Option<&str>, log: &Log) -> Result<Self> {
        let chosen = chosen.map(str::parse).transpose().map_err(|_| {
            let cause = "a streamer file gives no labels, so --collection is a position from 1";
            Error::in_file(source.name(), cause)
        })?;
        if let Some(start) = source.part().start {
            source.skip_to(start.position)?;
        }
        Ok(Self {
            source,
            chosen,
            log: log.clone(),
            unpacked: Vec::new(),
            has_collection: None,
            wasted: 0,
        })
    }

    fn place(&self, offset: u64) -> Place<'_> {
        Place::new(self.source.name(), offset).packed()
    }

    fn is_in_part(&self) -> bool {
        self.source
            .part()
            .positions()
            .contains(&self.source.offset())
    }

    /// Steps over other messages and whatever is broken.
    fn find_event(&mut self) -> Result<Option<Header>> {
        while self.is_in_part() && !self.source.peek(1)?.is_empty() {
            let start = self.source.offset();
            if let Some(header) = header_at(&mut self.source, 0)? {
                return Ok(Some(header));
            }
            let size = other_size(self.source.ahead());
            if let Some(size) =
                size.filter(|&size| self.source.ahead()[0] == OPENING || size <= HEADER_REACH)
                && is_boundary(&mut self.source, size)?
            {
                self.source.consume(size);
                continue;
            }
            let is_event = self.source.ahead()[0] != OPENING;
            self.search()?;
            let detail = format!(
                "no valid message; {} bytes are skipped",
                self.source.offset() - start
            );
            let is_at_end = self.source.peek(1)?.is_empty();
            let place = self.place(start);
            match is_at_end {
                false if is_event => self.log.lose_events("message", 1, place, detail),
                false => self.log.damage("opening_message", place, detail),
                true => self.log.damage("truncated", place, detail),
            }
        }
        if let Some(flaw) = self
            .source
            .take_flaw()
            .filter(|_| self.source.ahead().is_empty())
        {
            self.log
                .damage("truncated", self.place(self.source.offset()), flaw);
        }
        Ok(None)
    }

    /// Goes on to the next event's header, or to the end.
    fn search(&mut self) -> Result<()> {
        self.source.consume(1);
        while header_at(&mut self.source, 0)?.is_none() && !self.source.ahead().is_empty() {
            let ahead = self.source.ahead();
            self.source
                .consume(memchr::memchr(EVENT, &ahead[1..]).map_or(ahead.len(), |at| at + 1));
        }
        Ok(())
    }

    /// Unpacks the next event that is whole, and gives its message's offset.
    fn unpack_next(&mut self) -> Result<Option<u64>> {
        while let Some(header) = self.find_event()? {
            let (start, (first, end)) = (self.source.offset(), header.data);
            if header.unpacked > 0 {
                self.source.refuse_if_bounded("a packed streamer message")?;
            }
            let Some(data) = self.source.peek(end)?.get(first..end) else {
                self.search()?;
                self.source.take_flaw();
                let (place, detail) = (self.place(start), "the data ends inside a message");
                self.log.lose_events("truncated", 1, place, detail);
                continue;
            };
            let is_intact = simd_adler32::adler32(&data) == header.checksum;
            let outcome = match is_intact {
                true if header.run == 0 => Ok(()),
                true => unpack(data, header.unpacked, &mut self.unpacked),
                false => Err("its Adler-32 fails".to_owned()),
            };
            // Bytes may be missing from it, so that the next begins early. Headers inside each other must
            // not have the same bytes summed again and again.
            self.wasted += if is_intact { 0 } else { end as u64 };
            let may_search = self.wasted <= 4 * start + 2 * EVENT_BYTES as u64;
            match is_intact || !may_search || is_boundary(&mut self.source, end)? {
                true => self.source.consume(end),
                false => self.search()?,
            }
            match outcome {
                Ok(()) if header.run == 0 => {}
                Ok(()) => return Ok(Some(start)),
                Err(cause) => self.drop_event(start, &cause),
            }
        }
        Ok(None)
    }

    fn drop_event(&self, offset: u64, cause: &str) {
        let detail = format_args!("the event is dropped: {cause}");
        self.log
            .lose_events("message", 1, self.place(offset), detail);
    }

    /// The chosen collection's fragments, if the event has it.
    fn fragments(&self) -> Result<Result<Option<Vec<Piece<'_>>>, &'static str>> {
        let starts = collections(&self.unpacked);
        if starts.len() > 1 && self.chosen.is_none() {
            let cause = format!(
                "an event has several raw collections; choose one with --collection 1 to {}",
                starts.len()
            );
            return Err(Error::in_file(self.source.name(), cause));
        }
        let start = starts.get(self.chosen.map_or(0, |position| position.get() - 1));
        let read = |&start: &usize| wrapped(&self.unpacked[start..]).map(|(_, pieces)| pieces);
        Ok(start
            .map(read)
            .transpose()
            .or(Err("its collection of fragments is broken")))
    }
}

fn unpack(data: &[u8], size: usize, bytes: &mut Vec<u8>) -> Result<(), String> {
    bytes.clear();
    match data {
        _ if size == 0 => bytes.extend_from_slice(data),
        _ if size > EVENT_BYTES => return Err(format!("it has more than {EVENT_BYTES} bytes")),
        [b'Z', b'S', 0, 0, frame @ ..] => Codec::Zstandard.unpack(frame, size, bytes)?,
        [b'X', b'Z', 0, 0, stream @ ..] => Codec::Xz.unpack(stream, size, bytes)?,
        _ => Codec::Zlib.unpack(data, size, bytes)?,
    }
    Ok(())
}

fn identity(unpacked: &[u8]) -> Parsed<'_, (Event, bool)> {
    let (_, (_, _, body)) = (take(8_u8), tag(EVENT_CLASS), record).parse(unpacked)?;
    auxiliary(record(body)?.1)
}

fn wrapped(input: &[u8]) -> Parsed<'_, Vec<Piece<'_>>> {
    collection(record(record(input)?.1)?.0)
}

/// Where each raw collection's wrapper begins. Only the first has its class's name; the others point at it.
fn collections(unpacked: &[u8]) -> Vec<usize> {
    let Some(name) = memmem::find(unpacked, COLLECTION_CLASS) else {
        return Vec::new();
    };
    let pointer = (1 << 31 | (name as u32).saturating_sub(2)).to_be_bytes();
    let mut starts = vec![name + COLLECTION_CLASS.len()];
    while let Ok((rest, _)) = record(&unpacked[starts[starts.len() - 1]..]) {
        let after = |mark: &[u8]| {
            let mut ends = memmem::find_iter(rest, mark).map(|at| at + mark.len());
            ends.find(|&end| wrapped(&rest[end..]).is_ok())
        };
        match after(&pointer).or_else(|| after(COLLECTION_CLASS)) {
            Some(end) => starts.push(unpacked.len() - rest.len() + end),
            None => break,
        }
    }
    starts
}

impl Container for Streamer {
    fn next(&mut self) -> Result<Option<RawEvent<'_>>> {
        while let Some(offset) = self.unpack_next()? {
            let is_there = self.fragments()?.map(|pieces| pieces.is_some());
            let identity = identity(&self.unpacked).or(Err("its EventAuxiliary is broken"));
            let (is_there, (_, (event, is_simulated))) = match (is_there, identity) {
                (Ok(is_there), Ok(identity)) => (is_there, identity),
                (Err(cause), _) | (_, Err(cause)) => {
                    self.drop_event(offset, cause);
                    continue;
                }
            };
            *self.has_collection.get_or_insert(false) |= is_there;
            self.log.skip("absent_collection", (!is_there).into());
            let pieces = self.fragments()?.ok().flatten().unwrap_or_default();
            let place = self.place(offset);
            return Ok(Some(RawEvent::apart(event, is_simulated, pieces, place)));
        }
        if self.has_collection == Some(false) && self.source.part().is_first() {
            let position = self
                .chosen
                .map_or(String::new(), |n| format!(" number {n}"));
            let cause =
                format!("no event has a FEDRawDataCollection{position}; give a stream of RAW data");
            return Err(Error::in_file(self.source.name(), cause));
        }
        Ok(None)
    }

    /// What follows a step that misses stays in one part.
    fn survey(&mut self, contents: Contents, part_bytes: NonZeroU64) -> Result<Survey> {
        let (mut cuts, mut start) = (Vec::new(), 0);
        loop {
            let (position, header) = (self.source.offset(), header_at(&mut self.source, 0)?);
            let Some(size) = header
                .map(|header| header.data.1)
                .or(other_size(self.source.ahead()))
            else {
                return Ok(Survey::of_bytes(contents, cuts, self.source.can_seek()));
            };
            // The first part must have an event, since it alone refuses a file without raw data.
            if header.is_some_and(|header| header.run != 0) {
                if start > 0 && position - start >= part_bytes.get() {
                    cuts.push(Cut::at(position));
                    start = position;
                }
                start = if start == 0 { position.max(1) } else { start };
            }
            self.source.skip_to(position + size as u64)?;
        }
    }
}

/// An event as one plain message, which needs no opening one.
pub(super) fn pack_message(event: &Event, is_simulated: bool, pieces: &[Piece]) -> Vec<u8> {
    let identity = pack_record(1, &[&pack_auxiliary(event, is_simulated)]);
    let wrapper = pack_record(1, &[&pack_record(1, &[]), &pack_collection(pieces)]);
    let body = pack_record(1, &[&identity, COLLECTION_CLASS, &wrapper]);
    let data = [&[0; 8], EVENT_CLASS, &body].concat();
    let header = [
        &[VERSION][..],
        // Run 0 would mark metadata.
        &event.run.unwrap_or(0).max(1).to_le_bytes(),
        &event.number.to_le_bytes(),
        &event.lumi.unwrap_or(0).to_le_bytes(),
        &[0; 20],
        &simd_adler32::adler32(&&data[..]).to_le_bytes(),
        &[0],
        &(data.len() as u32).to_le_bytes(),
    ]
    .concat();
    let size = (PREFIX + header.len() + data.len()) as u32;
    [&[EVENT][..], &size.to_le_bytes(), &header, &data].concat()
}
