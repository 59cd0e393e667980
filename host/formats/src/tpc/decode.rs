//! From one page to its digits, in each of the four ZS versions.

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_u8, le_u16, le_u128};
use pulsegate_kernels::tpc::{Cell, Digit, MAX_TIME_BIN, Pad, rows_of_region};

use super::cabling::Cabling;
use super::page::{FeeId, Flaw, RDH_BYTES, ZsHeader};
use super::{BC_PER_BIN, BC_PER_ORBIT};
use crate::bits::set_bits;

pub(super) const BLOCK_MAGIC: u8 = 0xfc;

const NO_PAD: Flaw = Flaw(
    "no_such_pad",
    "it names a row, pad or FEC that does not exist",
);

type Decoded<'a> = Result<&'a [u8], Flaw>;

fn bytes(input: &[u8], count: usize) -> Result<(&[u8], &[u8]), Flaw> {
    Ok(take::<_, _, ()>(count).parse(input)?)
}

/// Bits in a sample, and the shift that turns it into quarters of an ADC count.
pub(super) fn sample_format(version: u8) -> (usize, u16) {
    if version == 1 { (10, 2) } else { (12, 0) }
}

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

/// Appends one page's digits. After a flaw, what was appended must be thrown away.
pub(super) struct PageDecoder<'a> {
    pub fee: FeeId,
    pub header: ZsHeader,
    /// Since the start of the time frame.
    pub orbit: u32,
    pub digits: &'a mut Vec<Digit>,
}

impl PageDecoder<'_> {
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

    /// Gives the digits from `first` on their packed samples.
    fn fill<'a>(&mut self, input: &'a [u8], first: usize) -> Decoded<'a> {
        let (digits, (width, shift)) = (
            &mut self.digits[first..],
            sample_format(self.header.version),
        );
        let (rest, packed) = bytes(input, (digits.len() * width).div_ceil(8))?;
        for (index, digit) in digits.iter_mut().enumerate() {
            // Both widths are even and above 8, so a sample lies in exactly two bytes.
            let (byte, bit) = (index * width / 8, index * width % 8);
            let pair = u16::from_le_bytes([packed[byte], packed[byte + 1]]);
            digit.adc = (pair >> bit & ((1 << width) - 1)) << shift;
        }
        Ok(rest)
    }

    /// Appends digits without samples for a link's channels.
    fn push_link(&mut self, cabling: &Cabling, fec: u8, mask: u128, time: u32) -> Result<(), Flaw> {
        let link = cabling.link(self.fee.region(), fec.into()).ok_or(NO_PAD)?;
        let sector = self.fee.sector();
        for channel in set_bits(mask) {
            let pad = link[channel].and_then(|pad| Pad::new(sector, pad.row(), pad.pad()));
            let cell = Cell {
                pad: pad.ok_or(NO_PAD)?,
                time,
            };
            self.digits.push(Digit { cell, adc: 0 });
        }
        Ok(())
    }

    /// Versions 1 and 2.
    pub fn by_row(&mut self, page: &[u8]) -> Result<(), Flaw> {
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
                return Err(NO_PAD);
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
        Ok(())
    }

    fn row<'a>(&mut self, input: &'a [u8], row: usize, time: u32) -> Decoded<'a> {
        let (input, runs) = le_u8::<_, ()>(input)?;
        let (input, runs) = bytes(input, 2 * usize::from(runs))?;
        let (first, sector, mut total) = (self.digits.len(), self.fee.sector(), 0);
        for &[start, new_total] in runs.as_chunks().0 {
            if new_total <= total {
                return Err(Flaw("sample_count", "a row's running total does not rise"));
            }
            for pad in (usize::from(start)..).take((new_total - total).into()) {
                let cell = Cell {
                    pad: Pad::new(sector, row, pad).ok_or(NO_PAD)?,
                    time,
                };
                self.digits.push(Digit { cell, adc: 0 });
            }
            total = new_total;
        }
        self.fill(input, first)
    }

    /// Version 3.
    pub fn by_link(&mut self, page: &[u8], cabling: &Cabling) -> Result<(), Flaw> {
        let skipped = RDH_BYTES + 16 * (1 + usize::from(self.header.first_data));
        let (mut input, _) = bytes(page, skipped)?;
        for _ in 0..self.header.blocks {
            let (rest, header) = le_u128::<_, ()>(input)?;
            if (header >> 120) as u8 != BLOCK_MAGIC {
                return Err(Flaw("page_magic", "a block has a wrong magic byte"));
            }
            let crossing = u64::from(self.header.time_offset) + ((header >> 80) as u64 & 0xfff);
            let (first, time) = (self.digits.len(), self.time(crossing, 0)?);
            self.push_link(
                cabling,
                (header >> 104) as u8,
                header & ((1 << 80) - 1),
                time,
            )?;
            let words;
            (input, words) = bytes(rest, 16 * ((header >> 92) as usize & 0xf))?;
            let mut words = words.as_chunks().0.iter();
            for five in self.digits[first..].chunks_mut(5) {
                let word = u64::from_le_bytes(*words.next().ok_or(Flaw::OVERRUN)?);
                for (index, digit) in five.iter_mut().enumerate() {
                    digit.adc = (word >> (12 * index)) as u16 & 0xfff;
                }
            }
        }
        Ok(())
    }

    /// Version 4. `tail` is the rest of a last block that the page cuts. False if that block is lost.
    pub fn dense(
        &mut self,
        page: &[u8],
        tail: Option<&[u8]>,
        cabling: &Cabling,
    ) -> Result<bool, Flaw> {
        let (_, mut input) = self.header.dense_parts(page)?;
        let is_cut = self.header.flags & ZsHeader::CONTINUES != 0;
        for _ in u16::from(is_cut)..self.header.blocks {
            input = self.block(input, cabling)?;
        }
        let whole = self.digits.len();
        let is_complete = !is_cut
            || tail.is_some_and(|tail| self.block(&[input, tail].concat(), cabling).is_ok());
        if !is_complete {
            self.digits.truncate(whole);
        }
        Ok(is_complete)
    }

    fn block<'a>(&mut self, input: &'a [u8], cabling: &Cabling) -> Decoded<'a> {
        let (mut input, header) = le_u16::<_, ()>(input)?;
        let (first, time) = (self.digits.len(), self.time((header >> 4).into(), 0)?);
        for _ in 0..header & 0xf {
            let (rest, id) = le_u8::<_, ()>(input)?;
            let (rest, groups) = match id & 0x20 {
                0 => le_u8::<_, ()>
                    .map(|low| u16::from(id >> 6) << 8 | u16::from(low))
                    .parse(rest)?,
                _ => (rest, 0x3ff),
            };
            let masks;
            (input, masks) = bytes(rest, groups.count_ones() as usize)?;
            let mut mask = [0; 16];
            set_bits(groups)
                .zip(masks)
                .for_each(|(group, &byte)| mask[group] = byte);
            self.push_link(cabling, id & 0x1f, u128::from_le_bytes(mask), time)?;
        }
        self.fill(input, first)
    }
}
