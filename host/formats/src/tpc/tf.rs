//! `.tf` files: time frames, each a series of blocks with a header and a payload.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use nom::bytes::complete::{tag, take};
use nom::combinator::verify;
use nom::number::complete::{le_u32, le_u64};
use nom::{IResult, Parser};
use pulsegate_kernels::Event;

use super::framing::Frame;
use super::pages::Pages;
use super::sorted::Sorted;
use crate::limits::EVENT_BYTES;
use crate::log::Place;
use crate::parts::Cut;
use crate::{Contents, Error, Log, Result, Source, Survey};

const MARK: &[u8] = b"O2O2";
const HEADER: usize = 96;
/// Far more than all of a block's headers take.
const HEADERS_REACH: usize = 4096;
/// The sub-specification of a block that stands for absent data.
const ABSENT: u32 = 0xdead_beef;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    FrameStart,
    Index,
    Pages,
    Other,
}

/// The run, the frame's counter and its first orbit.
type Identity = (u32, u32, u32);

#[derive(Clone, Copy)]
struct Block {
    content: Content,
    identity: Identity,
    /// Bytes before the payload, and in it.
    headers: usize,
    payload: u64,
}

/// A header's size, and whether another follows it.
fn base_header(input: &[u8]) -> IResult<&[u8], (usize, bool), ()> {
    let size = verify(le_u32, |&size| (12..=HEADERS_REACH as u32).contains(&size));
    (tag(MARK), size, le_u32)
        .map(|(_, size, flags)| (size as usize, flags & 1 == 1))
        .parse(input)
}

fn block(input: &[u8]) -> IResult<&[u8], Block, ()> {
    let input = &input[..input.len().min(HEADERS_REACH)];
    let (rest, (mut headers, mut has_more)) =
        verify(base_header, |&(size, _)| size >= HEADER).parse(input)?;
    let (rest, (_, _, _, description, origin)) =
        (le_u32, tag("DataHead"), take(8_u8), take(16_u8), take(4_u8)).parse(rest)?;
    let (_, (_, part, _, payload, first_orbit, counter, run)) =
        (take(12_u8), le_u32, le_u32, le_u64, le_u32, le_u32, le_u32).parse(rest)?;
    while has_more {
        let size;
        (_, (size, has_more)) = base_header(take(headers).parse(input)?.0)?;
        headers += size;
    }
    let is = |field: &[u8], name: &[u8]| field.split(|&byte| byte == 0).next() == Some(name);
    let content = match () {
        _ if is(description, b"FILE_STF_META") => Content::FrameStart,
        _ if is(description, b"FILE_STF_INDEX") => Content::Index,
        _ if is(description, b"RAWDATA") && is(origin, b"TPC") && part != ABSENT => Content::Pages,
        _ => Content::Other,
    };
    let identity = (run, counter, first_orbit);
    take(headers)
        .map(|_| Block {
            content,
            identity,
            headers,
            payload,
        })
        .parse(input)
}

fn begins_block(input: &[u8]) -> bool {
    input.starts_with(MARK) && block(input).is_ok()
}

pub(super) struct TimeFrames {
    pub source: Source,
    log: Log,
}

impl TimeFrames {
    pub fn open(mut source: Source, log: &Log) -> Result<Self> {
        if let Ok((_, (size @ ..HEADER, _))) = base_header(source.peek(HEADER)?) {
            let cause =
                format!("its headers have {size} bytes, and only those of version 3 are read");
            return Err(Error::in_file(source.name(), cause));
        }
        if let Some(start) = source.part().start {
            source.skip_to(start.position)?;
        }
        Ok(Self {
            source,
            log: log.clone(),
        })
    }

    fn place(&self, offset: u64) -> Place<'_> {
        Place::new(self.source.name(), offset)
    }

    /// Searches past whatever is broken.
    fn find_block(&mut self) -> Result<Option<Block>> {
        let start = self.source.offset();
        let found = loop {
            let ahead = self.source.peek(HEADERS_REACH)?;
            let step = match block(ahead) {
                Ok((_, block)) => break Some(block),
                Err(_) if ahead.is_empty() => break None,
                Err(_) => memchr::memchr(MARK[0], &ahead[1..]).map_or(ahead.len(), |at| at + 1),
            };
            self.source.consume(step);
        };
        if let lost @ 1.. = self.source.offset() - start {
            let detail = format_args!("no valid block header; {lost} bytes are skipped");
            self.log.damage("block_header", self.place(start), detail);
        }
        Ok(found)
    }

    /// Whether the data ends exactly this far ahead, or a block follows.
    fn is_boundary(&mut self, at: usize) -> Result<bool> {
        let rest = self.source.peek(at + HEADERS_REACH)?.get(at..);
        Ok(rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(MARK)))
    }

    /// Steps through one frame, and hands `take` the pages of each of the TPC's blocks.
    fn walk_frame(
        &mut self,
        mut take: impl FnMut(Pages, &str) -> Result<()>,
    ) -> Result<Option<Identity>> {
        let (file, mut stated_end) = (self.source.name().to_owned(), None);
        // Blocks by whether they are the TPC's and what they say, since no checksum guards a header.
        let mut votes = BTreeMap::<(bool, Identity), u64>::new();
        let mut latest = None;
        while self
            .source
            .part()
            .positions()
            .contains(&self.source.offset())
            && let Some(block) = self.find_block()?
        {
            let start = self.source.offset();
            let is_past = stated_end.is_none_or(|end| start >= end);
            let is_next = match block.content {
                Content::FrameStart => true,
                Content::Index => false,
                Content::Pages => is_past && latest.is_some_and(|latest| latest != block.identity),
                Content::Other => false,
            };
            if is_next && !votes.is_empty() {
                break;
            }
            self.source.consume(block.headers);
            let end = self.source.offset().saturating_add(block.payload);
            match block.content {
                Content::FrameStart => {
                    let size = (le_u64::<_, ()>, le_u64).parse(self.source.peek(16)?).ok();
                    stated_end = size.map(|(_, (_, size))| start.saturating_add(size));
                }
                Content::Index => {}
                content => {
                    *votes
                        .entry((content == Content::Pages, block.identity))
                        .or_default() += 1
                }
            }
            if block.content == Content::Pages {
                latest = Some(block.identity);
                take(
                    Pages::of_block(&mut self.source, &self.log, end, begins_block),
                    &file,
                )?;
            }
            // A wrong size must not hide the blocks that it would step over.
            let left = end - self.source.offset();
            let is_believed = match usize::try_from(left)
                .ok()
                .filter(|&left| left <= EVENT_BYTES)
            {
                Some(0) => true,
                Some(_) if begins_block(self.source.peek(HEADERS_REACH)?) => false,
                Some(left) => self.is_boundary(left)?,
                None => stated_end.is_some_and(|stated| end <= stated),
            };
            if is_believed {
                self.source.skip_to(end)?;
            } else if self.source.peek(1)?.is_empty() || begins_block(self.source.ahead()) {
                self.log.damage(
                    "block_length",
                    self.place(start),
                    "the block ends before its size says",
                );
            }
        }
        if let Some(end) = stated_end.filter(|&end| self.source.offset() < end) {
            let detail = format_args!("the time frame should end at byte {end}");
            self.log
                .damage("truncated", self.place(self.source.offset()), detail);
        }
        let usual = votes
            .into_iter()
            .max_by_key(|&((is_tpc, _), count)| (is_tpc, count));
        Ok(usual.map(|((_, identity), _)| identity))
    }

    /// The next frame, with its pages.
    pub fn next(&mut self) -> Result<Option<(Frame, Sorted)>> {
        let (mut sorted, log) = (Sorted::default(), self.log.clone());
        let Some(identity) = self.walk_frame(|pages, file| sorted.add(pages, file, &log))? else {
            if let Some(flaw) = self
                .source
                .take_flaw()
                .filter(|_| self.source.ahead().is_empty())
            {
                log.damage("truncated", self.place(self.source.offset()), flaw);
            }
            return Ok(None);
        };
        let frame = Frame::new(event(identity), identity.2, sorted.orbits.iter().copied());
        Ok(Some((frame, sorted)))
    }

    /// Each frame, with the offset at which the next begins.
    pub fn list(&mut self) -> Result<Vec<(Event, u64)>> {
        let mut frames = Vec::new();
        while let Some(identity) = self.walk_frame(|_, _| Ok(()))? {
            frames.push((event(identity), self.source.offset()));
        }
        Ok(frames)
    }

    pub fn survey(&mut self, contents: Contents, part_bytes: NonZeroU64) -> Result<Survey> {
        self.log = Log::default();
        let (frames, mut cuts) = (self.list()?, Vec::<Cut>::new());
        for &(_, position) in frames.split_last().map_or(&[][..], |(_, earlier)| earlier) {
            if position - cuts.last().map_or(0, |cut| cut.position) >= part_bytes.get() {
                cuts.push(Cut {
                    position,
                    ..Cut::default()
                });
            }
        }
        let last = frames.iter().map(|(event, _)| event.number).max();
        Ok(Survey::of_bytes(contents, cuts, self.source.can_seek()).numbered_up_to(last))
    }
}

fn event((run, counter, _): Identity) -> Event {
    Event {
        run: Some(run).filter(|&run| run != 0),
        ..Event::numbered(counter.into())
    }
}

/// Each frame of a `.tf` file, as a file of its own.
pub(crate) fn excerpts(source: Source, take: &mut dyn FnMut(Event, Vec<u8>)) -> Result<()> {
    let mut file = TimeFrames::open(source, &Log::default())?;
    let (bytes, mut start) = (file.source.seekable()?, 0);
    for (event, end) in file.list()? {
        take(event, bytes.read(start, (end - start) as usize)?);
        start = end;
    }
    Ok(())
}
