//! A page's two headers: the raw data header (RDH) and that of the zero suppression (ZS).

use std::collections::BTreeMap;

use nom::bytes::complete::{tag, take};
use nom::combinator::verify;
use nom::number::complete::{le_u8, le_u16, le_u32};
use nom::{IResult, Parser};
use pulsegate_kernels::tpc::{REGIONS, SECTORS};

pub(super) const RDH_BYTES: usize = 64;
pub(super) const PAGE_BYTES: usize = 8192;
pub(super) const ZS_MAGIC: u8 = 0xfd;
/// The detector field of zero-suppressed data.
const ZERO_SUPPRESSED: u32 = 2;
const TPC_SOURCE: u8 = 3;

/// Why a page is dropped: the cause under which it is counted, and the details.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flaw(pub &'static str, pub &'static str);

impl Flaw {
    pub const OVERRUN: Self = Self("page_length", "its data runs past its end");
    pub const NO_PAD: Self = Self(
        "no_such_pad",
        "it names a row, pad or FEC that does not exist",
    );
}

impl<E> From<nom::Err<E>> for Flaw {
    fn from(_: nom::Err<E>) -> Self {
        Self::OVERRUN
    }
}

/// Names a stream of pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FeeId(pub u16);

impl FeeId {
    pub fn new(cru: usize, endpoint: usize, version: u8) -> Self {
        Self((cru << 7 | endpoint << 6) as u16 | Self::link_of(version).unwrap_or(0))
    }

    /// The link that carries a ZS version.
    fn link_of(version: u8) -> Option<u16> {
        [15, 15, 21, 22]
            .get(usize::from(version).wrapping_sub(1))
            .copied()
    }

    fn link(self) -> u16 {
        self.0 & 0x3f
    }

    pub fn endpoint(self) -> usize {
        usize::from(self.0 >> 6 & 1)
    }

    pub fn cru(self) -> u16 {
        self.0 >> 7
    }

    pub fn sector(self) -> usize {
        usize::from(self.cru()) / REGIONS
    }

    pub fn region(self) -> usize {
        usize::from(self.cru()) % REGIONS
    }
}

#[derive(Clone, Copy)]
pub(super) struct Rdh {
    pub fee: FeeId,
    /// Bytes to the next page.
    pub stride: usize,
    /// Bytes in use, with this header.
    pub size: usize,
    pub orbit: u32,
    pub counter: u16,
    trigger: u32,
    detector_field: u32,
}

/// Each frame's pages, by its number. Damaged bytes stay with the page before them.
pub(crate) fn cut_frames(mut rest: &[u8], frame_of: impl Fn(u32) -> u32) -> BTreeMap<u32, Vec<u8>> {
    let mut frames = BTreeMap::<u32, Vec<u8>>::new();
    while !rest.is_empty() {
        let is_boundary = |at: &usize| {
            rest.get(*at..)
                .is_some_and(|next| next.is_empty() || Rdh::parse(next).is_ok())
        };
        let header = Rdh::parse(rest).ok().map(|(_, header)| header);
        let stated = header.map(|header| header.stride).filter(is_boundary);
        let end = stated.or_else(|| (1..rest.len()).find(is_boundary));
        let (page, after) = rest.split_at(end.unwrap_or(rest.len()));
        frames
            .entry(header.map_or(0, |header| frame_of(header.orbit)))
            .or_default()
            .extend(page);
        rest = after;
    }
    frames
}

impl Rdh {
    /// Fails on a header whose version or sizes cannot be right.
    pub fn parse(input: &[u8]) -> IResult<&[u8], Self> {
        let skip = |bytes: usize| take(bytes);
        let start = (
            verify(le_u8, |v| matches!(v, 6 | 7)),
            tag(&[RDH_BYTES as u8][..]),
        );
        let sizes = verify((le_u16, le_u16), |&(stride, size)| {
            (RDH_BYTES..=usize::from(stride)).contains(&usize::from(size))
                && usize::from(stride) <= PAGE_BYTES
        });
        let rest = (
            skip(8),
            le_u32,
            skip(8),
            le_u32,
            le_u16,
            skip(10),
            le_u32,
            skip(12),
        );
        (start, le_u16, skip(4), sizes, rest)
            .map(
                |(
                    _,
                    fee,
                    _,
                    (stride, size),
                    (_, orbit, _, trigger, counter, _, detector_field, _),
                )| Self {
                    fee: FeeId(fee),
                    stride: stride.into(),
                    size: size.into(),
                    orbit,
                    counter,
                    trigger,
                    detector_field,
                },
            )
            .parse(input)
    }

    /// For a search through data, where the fields that a parser needs are too few to go by.
    pub fn is_at(input: &[u8]) -> bool {
        Self::parse(input).is_ok() && input[5] == TPC_SOURCE && input[6..8] == [0, 0]
    }

    /// Whether its orbit is a time frame's first.
    pub fn begins_frame(&self) -> bool {
        self.trigger >> 11 & 1 == 1
    }

    pub fn is_zero_suppressed(&self) -> bool {
        self.detector_field == ZERO_SUPPRESSED && matches!(self.fee.link(), 15 | 21 | 22)
    }

    /// Appends a version 7 header for a page without padding.
    pub fn pack(fee: FeeId, size: usize, orbit: u32, counter: u16, bytes: &mut Vec<u8>) {
        let mut header = [0; RDH_BYTES];
        let mut put = |at: usize, field: &[u8]| header[at..at + field.len()].copy_from_slice(field);
        put(0, &[7, RDH_BYTES as u8]);
        put(2, &fee.0.to_le_bytes());
        put(5, &[TPC_SOURCE]);
        put(8, [(size as u16).to_le_bytes(); 2].as_flattened());
        put(
            14,
            &(fee.cru() | (fee.endpoint() as u16) << 12).to_le_bytes(),
        );
        put(20, &orbit.to_le_bytes());
        put(36, &counter.to_le_bytes());
        put(48, &ZERO_SUPPRESSED.to_le_bytes());
        bytes.extend(header);
    }
}

/// The last three fields are those of versions 3 and 4.
#[derive(Clone, Copy, Default)]
pub(super) struct ZsHeader {
    pub version: u8,
    pub span: u8,
    pub cru: u16,
    pub time_offset: u16,
    pub samples: u16,
    pub first_data: u16,
    pub blocks: u16,
    pub flags: u8,
}

impl ZsHeader {
    pub const LONG_BYTES: usize = 16;
    pub const HAS_TRIGGER: u8 = 1;
    pub const CONTINUES: u8 = 4;
    pub const UNSUPPORTED: Flaw = Flaw("zs_version", "its ZS version is not from 1 to 4");

    /// From a page's bytes in use.
    pub fn of_page(rdh: &Rdh, page: &[u8]) -> Result<Self, Flaw> {
        let body = &page[RDH_BYTES..];
        let input = match rdh.fee.link() {
            22 => &body[body.len().saturating_sub(Self::LONG_BYTES)..],
            _ => body,
        };
        let (rest, (version, span, cru, time_offset, samples)) =
            (le_u8::<_, ()>, le_u8, le_u16, le_u16, le_u16).parse(input)?;
        if FeeId::link_of(version).ok_or(Self::UNSUPPORTED)? != rdh.fee.link() {
            return Err(Flaw(
                "zs_version",
                "its ZS version does not go with its link",
            ));
        }
        if cru != rdh.fee.cru() || rdh.fee.sector() >= SECTORS {
            return Err(Flaw(
                "page_source",
                "its CRU does not exist, or is given two ways",
            ));
        }
        let (first_data, blocks, flags, _, magic) = match version {
            1 | 2 => (0, 0, 0, 0, ZS_MAGIC),
            _ => {
                (le_u16::<_, ()>, le_u16, le_u8, le_u16, le_u8)
                    .parse(rest)?
                    .1
            }
        };
        if magic != ZS_MAGIC {
            return Err(Flaw("page_magic", "its ZS header has a wrong magic byte"));
        }
        Ok(Self {
            version,
            span,
            cru,
            time_offset,
            samples,
            first_data,
            blocks,
            flags,
        })
    }

    pub fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.extend([self.version, self.span]);
        bytes.extend(
            [self.cru, self.time_offset, self.samples]
                .map(u16::to_le_bytes)
                .as_flattened(),
        );
        if self.version > 2 {
            bytes.extend(
                [self.first_data, self.blocks]
                    .map(u16::to_le_bytes)
                    .as_flattened(),
            );
            bytes.extend([self.flags, 0, 0, ZS_MAGIC]);
        }
    }

    /// Version 4: the end of the previous page's last block, and this page's own blocks.
    pub fn dense_parts<'a>(&self, page: &'a [u8]) -> Result<(&'a [u8], &'a [u8]), Flaw> {
        let trailers = Self::LONG_BYTES * usize::from(1 + (self.flags & Self::HAS_TRIGGER));
        let payload = page.get(RDH_BYTES..page.len() - trailers);
        let first = usize::from(self.first_data).checked_sub(RDH_BYTES);
        (payload
            .zip(first)
            .and_then(|(payload, first)| payload.split_at_checked(first)))
        .ok_or(Flaw("page_length", "its first block lies outside it"))
    }
}
