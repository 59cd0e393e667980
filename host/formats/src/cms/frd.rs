//! FRD files: an optional header, then events back to back.

use std::num::NonZeroU64;

use nom::bytes::complete::tag;
use nom::combinator::verify;
use nom::number::complete::{le_u16, le_u32, le_u64};
use nom::{IResult, Parser};
use pulsegate_kernels::Event;

use super::checksum::crc32c;
use super::container::{Container, Fragments, Integrity, RawEvent};
use super::slink;
use crate::kind::TABLES;
use crate::limits::EVENT_BYTES;
use crate::log::Place;
use crate::parts::Cut;
use crate::{Contents, Error, Log, Result, Source, Survey};

const HEADER: usize = 24;
const FILE_MARK: &[u8] = b"RAW_000";

#[derive(Clone, Copy)]
struct EventHeader {
    event: Event,
    is_simulated: bool,
    size: usize,
    checksum: u32,
}

impl EventHeader {
    fn has_possible_size(&self) -> bool {
        self.size <= EVENT_BYTES && self.size.is_multiple_of(8)
    }
}

fn event_header(input: &[u8]) -> IResult<&[u8], EventHeader> {
    let version = verify((le_u16, le_u16), |&pair| matches!(pair, (5, 0) | (6, _)));
    (version, le_u32, le_u32, le_u32, le_u32, le_u32)
        .map(
            |((_, flags), run, lumi, number, size, checksum)| EventHeader {
                is_simulated: flags & 1 == 1,
                event: Event {
                    run: Some(run),
                    lumi: Some(lumi),
                    ..Event::numbered(number.into())
                },
                size: size as usize,
                checksum,
            },
        )
        .parse(input)
}

/// The size of the header, the number of events, and the size of the whole file.
fn file_header(input: &[u8]) -> IResult<&[u8], (u16, u32, u64)> {
    let size = |least| verify(le_u16, move |&size| (least..=256).contains(&size));
    let first = (tag("1"), size(24), le_u16, le_u32, le_u64).map(|h| (h.1, h.2.into(), h.4));
    let second = (tag("2"), size(32), le_u16, le_u32, le_u64, le_u64).map(|h| (h.1, h.3, h.5));
    (tag(FILE_MARK), first.or(second)).map(|h| h.1).parse(input)
}

/// What the header of an FRD event says of it.
pub fn stated_event(bytes: &[u8]) -> Option<Event> {
    event_header(bytes).ok().map(|(_, header)| header.event)
}

/// Hands over each event's bytes, with the damaged ones that follow it.
pub(crate) fn cut_events(mut rest: &[u8], mut take: impl FnMut(Option<Event>, &[u8])) {
    let after_file_header = |bytes| {
        file_header(bytes)
            .ok()
            .and_then(|(_, (size, ..))| bytes.get(size.into()..))
    };
    let is_boundary = |bytes| {
        <[u8]>::is_empty(bytes)
            || stated_event(bytes).is_some()
            || after_file_header(bytes).is_some()
    };
    // Zeros would pass for an empty event.
    let is_sound = |bytes| {
        event_header(bytes).is_ok_and(|(after, header)| {
            header.size > 0 && after.get(..header.size).map(crc32c) == Some(header.checksum)
        })
    };
    while !rest.is_empty() {
        if let Some(after) = after_file_header(rest) {
            rest = after;
            continue;
        }
        let stated = event_header(rest)
            .ok()
            .map(|(_, header)| HEADER + header.size);
        let stated =
            stated.filter(|&size| is_sound(rest) || rest.get(size..).is_some_and(is_boundary));
        let searched = || (1..rest.len()).find(|&at| is_sound(&rest[at..]));
        let (event, after) = rest.split_at(stated.or_else(searched).unwrap_or(rest.len()));
        take(stated_event(event), event);
        rest = after;
    }
}

pub(super) struct FrdReader {
    source: Source,
    log: Log,
    /// Bytes of the event last handed out.
    lent: usize,
    /// Where the latest file header says that the data ends.
    promised_end: u64,
    /// The events that it counts and that have not come.
    promised_events: u32,
    has_events: bool,
    /// The early end has been counted.
    is_cut: bool,
    /// Bytes that were checksummed or searched in vain.
    wasted: u64,
    /// Bytes that were looked at, each time anew.
    #[cfg(test)]
    scanned: usize,
}

impl FrdReader {
    /// Refuses a file in which nothing looks like an event.
    pub fn open(source: Source, log: &Log) -> Result<Self> {
        let mut reader = Self {
            source,
            log: log.clone(),
            lent: 0,
            promised_end: 0,
            promised_events: 0,
            has_events: false,
            is_cut: false,
            wasted: 0,
            #[cfg(test)]
            scanned: 0,
        };
        if let Some(start) = reader.source.part().start {
            reader.source.skip_to(start.position)?;
            (reader.promised_end, reader.promised_events) = (start.context, start.awaited);
        }
        reader.find_header()?;
        Ok(reader)
    }

    fn cut(&self) -> Cut {
        Cut {
            position: self.source.offset(),
            context: self.promised_end,
            awaited: self.promised_events,
        }
    }

    /// Refuses a part that does not end as the next one begins.
    fn has_ended_part(&self) -> Result<bool> {
        match self.source.part().end {
            Some(end) if end == self.cut() => Ok(true),
            Some(Cut { position, .. }) if position <= self.source.offset() => {
                let cause = format!("damage prevents a cut at byte {position}; take larger parts");
                Err(Error::in_file(self.source.name(), cause))
            }
            _ => Ok(false),
        }
    }

    fn place(&self, event: Option<Event>) -> Place<'_> {
        Place {
            event: event.map(|event| event.number),
            ..Place::new(self.source.name(), self.source.offset())
        }
    }

    fn count_event(&mut self) {
        self.promised_events = self.promised_events.saturating_sub(1);
    }

    /// Counts the events that the file header promised in vain, unless a cut explains them.
    fn close_file(&mut self) {
        let missing = std::mem::take(&mut self.promised_events);
        if missing > 0 && !self.is_cut {
            let detail =
                format_args!("the file header counts {missing} event(s) more than were found");
            self.log
                .lose_events("event_missing", missing.into(), self.place(None), detail);
        }
    }

    fn ends_early(&mut self, detail: &str) {
        if !std::mem::replace(&mut self.is_cut, true) {
            let detail = format!("the data ends early: {detail}");
            self.log.damage("truncated", self.place(None), detail);
        }
    }

    /// Steps over file headers and whatever is broken.
    fn find_header(&mut self) -> Result<Option<EventHeader>> {
        loop {
            let ahead = self.source.peek(256)?;
            let available = ahead.len();
            if let Ok((_, header)) = event_header(ahead) {
                self.has_events = true;
                return Ok(Some(header));
            }
            let starts_like = |start: &[u8]| start.iter().zip(ahead).all(|(a, b)| a == b);
            let is_cut = (available < HEADER && (starts_like(&[5, 0]) || starts_like(&[6, 0])))
                || (available < 32 && starts_like(FILE_MARK));
            match file_header(ahead) {
                _ if available == 0 => return Ok(None),
                Ok((_, (size, events, total))) if usize::from(size) <= available => {
                    if self.promised_end > self.source.offset() {
                        self.ends_early("another file begins");
                    }
                    self.close_file();
                    self.promised_events = events;
                    self.promised_end = self.source.offset().saturating_add(total);
                    self.is_cut = false;
                    self.source.consume(size.into());
                }
                _ if is_cut => {
                    self.ends_early("a header is cut");
                    self.source.consume(available);
                }
                _ => self.step_over_rubbish()?,
            }
        }
    }

    fn step_over_rubbish(&mut self) -> Result<()> {
        let start = self.source.offset();
        let version = le_u32::<_, ()>(self.source.ahead()).map_or(0, |(_, version)| version);
        self.source.consume(1);
        while !self.source.peek(1)?.is_empty() && !self.is_framed(0)? {
            self.source.consume(1);
        }
        if !self.has_events && self.source.ahead().is_empty() {
            let cause = match version {
                1..=4 | 7..=16 => format!("FRD version {version} is not supported, only 5 and 6"),
                _ => format!(
                    "is neither a table nor CMS raw data: it holds no FRD event, and is no EDM, local-run or \
                    streamer file; {TABLES}"
                ),
            };
            if start == 0 || (1..=16).contains(&version) {
                return Err(Error::in_file(self.source.name(), cause));
            }
        }
        let lost = self.source.offset() - start;
        let place = Place::new(self.source.name(), start);
        let detail = format!("no event header; {lost} bytes are skipped");
        self.log.lose_events("event_header", 1, place, detail);
        self.count_event();
        Ok(())
    }

    /// Whether an event header lies this far ahead, with a payload that begins and ends like one.
    fn is_framed(&mut self, at: usize) -> Result<bool> {
        let Some(header) = self.header_at(at)?.filter(EventHeader::has_possible_size) else {
            return Ok(false);
        };
        let (start, end) = (at + HEADER, at + HEADER + header.size);
        if header.size == 0 {
            // Zeros are common in payloads, so an empty event needs a witness.
            return Ok(header.checksum == 0
                && header.event.run != Some(0)
                && self.is_boundary(end)?);
        }
        let begins = self.source.peek(start + 8)?.get(start + 7);
        Ok(begins.is_some_and(|&top| slink::begins_fragment(top))
            && (self.source.peek(end)?.get(end - 1)).is_none_or(|&top| slink::ends_fragment(top)))
    }

    /// Whether the event whose header lies this far ahead ends by that point.
    fn ends_by(&mut self, at: usize, end: usize) -> Result<bool> {
        Ok(self
            .header_at(at)?
            .is_some_and(|header| at + HEADER + header.size <= end))
    }

    fn header_at(&mut self, at: usize) -> Result<Option<EventHeader>> {
        #[cfg(test)]
        {
            self.scanned += 1;
        }
        let ahead = self.source.peek(at + HEADER)?.get(at..).unwrap_or_default();
        Ok(event_header(ahead).ok().map(|(_, header)| header))
    }

    /// Whether the data ends exactly this far ahead, or a header follows.
    fn is_boundary(&mut self, at: usize) -> Result<bool> {
        let rest = self.source.peek(at + HEADER)?.get(at..);
        let is_end = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(FILE_MARK));
        Ok(is_end || self.header_at(at)?.is_some())
    }

    /// Finds the extent of an event whose checksum fails, or whose length cannot be right.
    fn salvage(&mut self, header: EventHeader) -> Result<(usize, Integrity)> {
        let stated = Some(header.size).filter(|_| header.has_possible_size());
        let is_whole = match stated {
            Some(size) => self.is_boundary(HEADER + size)?,
            None => false,
        };
        // Headers inside each other's payloads must not have the same bytes searched again and again.
        let mut gap = stated.unwrap_or(0).min(self.source.ahead().len() - HEADER);
        self.wasted += gap as u64;
        if self.wasted <= 4 * self.source.offset() + 2 * EVENT_BYTES as u64 {
            let reach = stated.filter(|_| is_whole).unwrap_or(EVENT_BYTES);
            // Lengths that tile the payload are believed, and nothing inside a fragment is searched.
            let is_tiled = is_whole
                && slink::leading_fragments(&self.source.ahead()[HEADER..][..reach]) == reach;
            gap = if is_tiled { reach } else { 0 };
            while gap < reach
                && !(self.is_framed(HEADER + gap)?
                    && (!is_whole || self.ends_by(HEADER + gap, HEADER + reach)?))
                && HEADER + gap < self.source.ahead().len()
            {
                gap += 1;
            }
            self.wasted += gap as u64;
        }
        let is_at_end = self.source.peek(HEADER + gap + 1)?.len() == HEADER + gap;
        let bytes = &self.source.ahead()[HEADER..HEADER + gap];
        #[cfg(test)]
        {
            self.scanned += gap;
        }
        let located = slink::leading_fragments(bytes);
        let (size, integrity) = match stated {
            _ if crc32c(&bytes[..located]) == header.checksum => (located, Integrity::Verified),
            Some(size) if size == gap => return Ok((size, Integrity::ChecksumFailed)),
            Some(size) if size > gap && is_at_end => {
                self.ends_early(&format!("event {} is cut", header.event.number));
                return Ok((gap, Integrity::Cut));
            }
            // The next event's header is broken too, and its fragments must not pass for this one's.
            Some(size) if located <= size && size < gap => {
                return Ok((size, Integrity::ChecksumFailed));
            }
            _ if located + HEADER > gap => (gap, Integrity::Partial),
            _ => (located, Integrity::Partial),
        };
        let detail = format!(
            "the header gives {} bytes, but {size} were found",
            header.size
        );
        self.log
            .damage("event_length", self.place(Some(header.event)), detail);
        Ok((size, integrity))
    }
}

impl Container for FrdReader {
    fn next(&mut self) -> Result<Option<RawEvent<'_>>> {
        self.source.consume(std::mem::take(&mut self.lent));
        let header = self.find_header()?;
        if self.has_ended_part()? {
            return Ok(None);
        }
        let Some(header) = header else {
            let size = self.source.offset();
            if self.promised_end > size {
                let detail = format!("the file header gives {} bytes", self.promised_end);
                self.ends_early(&detail);
            } else if let Some(flaw) = self.source.flaw() {
                self.ends_early(&String::from(flaw));
            }
            self.close_file();
            return Ok(None);
        };
        let is_verified = header.has_possible_size() && {
            let ahead = self.source.peek(HEADER + header.size)?;
            let payload = ahead.get(HEADER..HEADER + header.size);
            #[cfg(test)]
            {
                self.scanned += payload.map_or(0, <[u8]>::len);
            }
            payload.is_some_and(|payload| crc32c(payload) == header.checksum)
        };
        let (size, integrity) = match is_verified {
            true => (header.size, Integrity::Verified),
            false => self.salvage(header)?,
        };
        self.lent = HEADER + size;
        self.count_event();
        Ok(Some(RawEvent {
            is_simulated: header.is_simulated,
            event: header.event,
            fragments: Fragments::Joined(&self.source.ahead()[HEADER..HEADER + size]),
            place: self.place(Some(header.event)).after(HEADER),
            integrity,
        }))
    }

    /// Steps from header to header, without the payloads. What follows a step that misses stays in one
    /// part, since only a reader that checks everything knows where it goes on.
    fn survey(&mut self, contents: Contents, part_bytes: NonZeroU64) -> Result<Survey> {
        let (mut cuts, mut start) = (Vec::new(), self.source.offset());
        while self.is_boundary(0)?
            && let Some(header) = self.find_header()?.filter(EventHeader::has_possible_size)
        {
            let offset = self.source.offset();
            // A search after damage stops at a framed event, so every reader comes by here.
            if offset - start >= part_bytes.get() && self.is_framed(0)? {
                cuts.push(self.cut());
                start = offset;
            }
            self.count_event();
            self.source
                .skip_to(offset + (HEADER + header.size) as u64)?;
        }
        Ok(Survey::of_bytes(contents, cuts, self.source.can_seek()))
    }
}

/// Appends an event of version 6, marked as simulated, around what `fragments` appends.
pub(crate) fn pack_event(
    event: &Event,
    bytes: &mut Vec<u8>,
    fragments: impl FnOnce(&mut Vec<u8>),
) -> Result<()> {
    let number = u32::try_from(event.number)
        .map_err(|_| Error::refused("raw data has event numbers of 32 bits"))?;
    let start = bytes.len();
    bytes.resize(start + HEADER, 0);
    fragments(bytes);
    let (header, payload) = bytes[start..].split_at_mut(HEADER);
    let (run, lumi) = (event.run.unwrap_or(1), event.lumi.unwrap_or(1));
    let fields = [
        1 << 16 | 6,
        run,
        lumi,
        number,
        payload.len() as u32,
        crc32c(payload),
    ];
    header.copy_from_slice(fields.map(u32::to_le_bytes).as_flattened());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four times the input may cost six times the work, where a quadratic search would cost sixteen.
    fn assert_linear(input: impl Fn(u32) -> Vec<u8>) {
        let [short, long] = [100_000, 400_000].map(|count| {
            let log = Log::default();
            let mut reader = FrdReader::open(Source::of(input(count)), &log).unwrap();
            while reader.next().unwrap().is_some() {}
            assert!(!log.damaged().is_empty());
            reader.scanned
        });
        assert!(0 < short && long <= 6 * short, "{short}, then {long}");
    }

    /// Each header claims half the file, begins and ends like a payload, and fails its checksum.
    #[test]
    fn headers_inside_each_other_take_linear_time() {
        assert_linear(|count| {
            let header = [
                6,
                1,
                1,
                1,
                20 * count + 16,
                1,
                0,
                0x5000_0000,
                0,
                0xa000_0000,
            ];
            let header = header.map(u32::to_le_bytes);
            header.as_flattened().repeat(count as usize)
        });
    }

    /// No header has a possible length, and no search for the next event finds one.
    #[test]
    fn a_run_of_broken_headers_takes_linear_time() {
        let header = [6, 1, 1, 1, u32::MAX, 1].map(u32::to_le_bytes);
        assert_linear(|count| header.as_flattened().repeat(count as usize));
    }
}
