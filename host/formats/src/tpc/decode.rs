//! From one page to its samples, in each of the four ZS versions.

use std::hint::select_unpredictable;

use nom::number::complete::{le_u8, le_u16, le_u128};
use pulsegate_kernels::tpc::{MAX_TIME_BIN, Pad, rows_of_region};

use super::cabling::Wiring;
use super::channels::{ALL_GROUPS, Channels};
use super::page::{FeeId, Flaw, RDH_BYTES, ZsHeader};
use super::samples::{Origin, Samples};
use super::{BC_PER_BIN, BC_PER_ORBIT};
use crate::bits::set_bits;
use crate::shuffle::Shuffler;

pub(super) const BLOCK_MAGIC: u8 = 0xfc;

type Decoded<'a> = Result<&'a [u8], Flaw>;

#[inline(always)]
fn bytes(input: &[u8], count: usize) -> Result<(&[u8], &[u8]), Flaw> {
    let (taken, rest) = input.split_at_checked(count).ok_or(Flaw::OVERRUN)?;
    Ok((rest, taken))
}

/// Bits in a sample: quarters of an ADC count, or in version 1 whole counts.
pub(super) const FINE_BITS: usize = 12;
pub(super) const COARSE_BITS: usize = 10;

/// The rows that an endpoint carries in versions 1 and 2.
pub(super) fn rows_of_endpoint(region: usize, endpoint: usize) -> std::ops::Range<usize> {
    let rows = rows_of_region(region);
    let middle = rows.start + rows.len() / 2;
    if endpoint == 0 {
        rows.start..middle
    } else {
        middle..rows.end
    }
}

/// Appends one page's samples. After a flaw, what was appended must be thrown away.
pub(super) struct PageDecoder<'a> {
    pub shuffler: Shuffler,
    pub fee: FeeId,
    pub header: ZsHeader,
    /// Since the start of the time frame.
    pub orbit: u32,
    pub origin: Origin,
    pub samples: &'a mut Samples,
    /// Empty at first.
    pub channels: &'a mut Channels,
}

impl PageDecoder<'_> {
    #[inline(always)]
    fn time(&self, crossing: u64, later_bins: u8) -> Result<u32, Flaw> {
        let bin = (u64::from(self.orbit) * BC_PER_ORBIT + crossing) / BC_PER_BIN;
        match bin + u64::from(later_bins) {
            bin if bin <= u64::from(MAX_TIME_BIN) => Ok(bin as u32),
            _ => Err(Flaw(
                "orbit",
                "it lies past a frame's last time bin; set orbits_per_frame",
            )),
        }
    }

    /// Gives the channels that wait for them their packed samples.
    #[inline(always)]
    fn fill<'a, const WIDTH: usize>(&mut self, input: &'a [u8], time: u32) -> Decoded<'a> {
        let count = self.channels.end_block();
        let (rest, _) = bytes(input, (count * WIDTH).div_ceil(8))?;
        self.channels.fill::<WIDTH>(self.shuffler, input, count);
        self.samples.add_block(count, time, self.origin);
        Ok(rest)
    }

    /// Ends the blocks that were `decoded`. A channel without a pad came before any other flaw.
    #[inline(always)]
    fn close<T>(&mut self, decoded: Result<T, Flaw>, wiring: &Wiring) -> Result<T, Flaw> {
        let values = &mut self.samples.values;
        self.channels
            .move_to(self.shuffler, values, Some(wiring))
            .and(decoded)
    }

    /// `tail` is the rest of a last block that the page cuts. False if that block is lost. The versions
    /// with links have a `wiring`.
    #[inline(always)]
    pub fn page(
        &mut self,
        page: &[u8],
        tail: Option<&[u8]>,
        wiring: Option<&Wiring>,
    ) -> Result<bool, Flaw> {
        match wiring {
            None => self.by_row(page).map(|()| true),
            Some(wiring) if self.header.version == 3 => {
                let decoded = self.by_link(page);
                self.close(decoded, wiring).map(|()| true)
            }
            Some(wiring) => self.dense(page, tail, wiring),
        }
    }

    /// Versions 1 and 2.
    #[inline(always)]
    fn by_row(&mut self, page: &[u8]) -> Result<(), Flaw> {
        let rows = rows_of_endpoint(self.fee.region(), self.fee.endpoint());
        let (mut input, _) = bytes(page, RDH_BYTES + 8)?;
        for record in 0..self.header.span {
            let time = self.time(self.header.time_offset.into(), record)?;
            let (aligned, _) = bytes(input, (page.len() - input.len()) % 2)?;
            let mask;
            (input, mask) = le_u16::<_, ()>(aligned)?;
            let (endpoint, mask) = (usize::from(mask >> 15), mask & 0x7fff);
            if mask == 0 {
                continue;
            } else if mask >> rows.len() != 0 || endpoint != self.fee.endpoint() {
                return Err(Flaw::NO_PAD);
            }
            let offsets;
            (input, offsets) = bytes(input, 2 * (mask.count_ones() as usize - 1))?;
            for (index, row) in set_bits(mask).enumerate() {
                let stated = offsets.as_chunks().0.get(index.wrapping_sub(1));
                let here = ((page.len() - input.len()) as u16).to_le_bytes();
                if stated.is_some_and(|&stated| stated != here) {
                    return Err(Flaw("page_length", "a row is not where its offset says"));
                }
                input = self.row(input, rows.start + row, time)?;
            }
        }
        self.channels
            .move_to(self.shuffler, &mut self.samples.values, None)
    }

    #[inline(always)]
    fn row<'a>(&mut self, input: &'a [u8], row: usize, time: u32) -> Decoded<'a> {
        let (input, runs) = le_u8::<_, ()>(input)?;
        let (input, runs) = bytes(input, 2 * usize::from(runs))?;
        let mut total = 0;
        for &[start, new_total] in runs.as_chunks().0 {
            if new_total <= total {
                return Err(Flaw("sample_count", "a row's running total does not rise"));
            }
            let length = u16::from(new_total - total);
            let last = Pad::new(0, row, usize::from(start) + usize::from(length) - 1);
            let end = last.ok_or(Flaw::NO_PAD)?.index_in_sector() as u16 + 1;
            self.channels.add_pads(end - length..end);
            total = new_total;
        }
        match self.header.version {
            1 => self.fill::<COARSE_BITS>(input, time),
            _ => self.fill::<FINE_BITS>(input, time),
        }
    }

    /// Version 3.
    #[inline(always)]
    fn by_link(&mut self, page: &[u8]) -> Result<(), Flaw> {
        let skipped = RDH_BYTES + 16 * (1 + usize::from(self.header.first_data));
        let (mut input, _) = bytes(page, skipped)?;
        for _ in 0..self.header.blocks {
            let (rest, header) = le_u128::<_, ()>(input)?;
            if (header >> 120) as u8 != BLOCK_MAGIC {
                return Err(Flaw("page_magic", "a block has a wrong magic byte"));
            }
            let crossing = u64::from(self.header.time_offset) + ((header >> 80) as u64 & 0xfff);
            let time = self.time(crossing, 0)?;
            self.channels
                .add_link((header >> 104) as u8, ALL_GROUPS, &header.to_le_bytes())?;
            let count = self.channels.end_block();
            let words;
            (input, words) = bytes(rest, 16 * ((header >> 92) as usize & 0xf))?;
            let words = words.as_chunks::<8>().0.get(..count.div_ceil(5));
            for (index, word) in words.ok_or(Flaw::OVERRUN)?.iter().enumerate() {
                self.channels
                    .fill::<FINE_BITS>(self.shuffler, word, 5.min(count - 5 * index));
            }
            self.samples.add_block(count, time, self.origin);
        }
        Ok(())
    }

    /// Version 4.
    #[inline(always)]
    fn dense(&mut self, page: &[u8], tail: Option<&[u8]>, wiring: &Wiring) -> Result<bool, Flaw> {
        let (_, input) = self.header.dense_parts(page)?;
        let is_cut = self.header.flags & ZsHeader::CONTINUES != 0;
        let rest = self.blocks(input, self.header.blocks.saturating_sub(is_cut.into()));
        let (rest, whole) = (self.close(rest, wiring)?, self.samples.count());
        let is_complete = match tail {
            Some(tail) if is_cut => {
                let decoded = self.blocks(&[rest, tail].concat(), 1).map(drop);
                self.close(decoded, wiring).is_ok()
            }
            _ => !is_cut,
        };
        if !is_complete {
            self.samples.truncate(whole);
        }
        Ok(is_complete)
    }

    #[inline(always)]
    fn blocks<'a>(&mut self, mut input: &'a [u8], count: u16) -> Decoded<'a> {
        for _ in 0..count {
            input = self.block(input)?;
        }
        Ok(input)
    }

    #[inline(always)]
    fn block<'a>(&mut self, input: &'a [u8]) -> Decoded<'a> {
        let (&header, mut input) = input.split_first_chunk().ok_or(Flaw::OVERRUN)?;
        let header = u16::from_le_bytes(header);
        let time = self.time((header >> 4).into(), 0)?;
        for _ in 0..header & 0xf {
            // A link without a mask of groups has a mask for each, so every one has two bytes.
            let &[id, low] = input.first_chunk().ok_or(Flaw::OVERRUN)?;
            let some = (usize::from(id >> 6) << 8 | usize::from(low), 2);
            let (groups, length) = select_unpredictable(id & 0x20 != 0, (ALL_GROUPS, 1), some);
            let rest = &input[length..];
            let used = self.channels.add_link(id & 0x1f, groups, rest)?;
            (input, _) = bytes(rest, used)?;
        }
        self.fill::<FINE_BITS>(input, time)
    }
}
