//! A page's samples while it is decoded. Each loop takes fixed steps and may write beyond its end, since a
//! branch on a mask's bits or on a block's length would seldom be predicted.

use pulsegate_kernels::tpc::{SET_BITS, Sample};

use super::cabling::{FECS, LINK_CHANNELS, UNCONNECTED, Wiring};
use super::page::{Flaw, PAGE_BYTES};

/// A link's mask has a byte for each group of channels.
pub(super) const GROUPS: usize = LINK_CHANNELS / 8;
/// In one block.
const MOST_LINKS: usize = 15;
pub(super) const ALL_GROUPS: usize = (1 << GROUPS) - 1;
/// A link of a quiet detector seldom names more groups.
const FEW_GROUPS: usize = 3;
/// For a page of 10-bit samples and one more block. A power of two, so that no position has to be checked.
const ROOM: usize = (PAGE_BYTES * 8 / 10 + MOST_LINKS * LINK_CHANNELS).next_power_of_two();
/// Samples that are unpacked at once.
const STEP: usize = 16;

pub(super) struct Channels {
    /// Those with a sample: positions in their region's [`Wiring`], or pads in the versions without links.
    listed: [u16; ROOM + 8],
    count: usize,
    /// Those in blocks that have named all their channels.
    ended: usize,
    adcs: [u16; ROOM + STEP],
    filled: usize,
}

impl Default for Channels {
    fn default() -> Self {
        Self {
            listed: [0; _],
            count: 0,
            ended: 0,
            adcs: [0; _],
            filled: 0,
        }
    }
}

impl Channels {
    pub fn clear(&mut self) {
        (self.count, self.ended, self.filled) = (0, 0, 0);
    }

    /// Gives how many channels the block has named.
    pub fn end_block(&mut self) -> usize {
        self.count - std::mem::replace(&mut self.ended, self.count)
    }

    pub fn add_pads(&mut self, pads: std::ops::Range<u16>) {
        for pad in pads {
            self.listed[self.count % ROOM] = pad;
            self.count += 1;
        }
    }

    /// `masks` starts with a byte for each bit of `groups`. Gives how many those are.
    #[inline(always)]
    pub fn add_link(&mut self, fec: u8, groups: usize, masks: [u8; GROUPS]) -> Result<usize, Flaw> {
        if usize::from(fec) >= FECS {
            return Err(Flaw::NO_PAD);
        }
        let named = usize::from(SET_BITS.1[groups & 0xff] + SET_BITS.1[groups >> 8 & 0xff]);
        match named {
            ..=FEW_GROUPS => self.add_groups::<FEW_GROUPS>(fec, groups, masks),
            _ => self.add_groups::<GROUPS>(fec, groups, masks),
        }
        Ok(named)
    }

    #[inline(always)]
    fn add_groups<const MOST: usize>(&mut self, fec: u8, mut groups: usize, masks: [u8; GROUPS]) {
        let mut count = self.count;
        for &mask in &masks[..MOST] {
            let first = u16::from(fec) * LINK_CHANNELS as u16 + 8 * groups.trailing_zeros() as u16;
            let channels = SET_BITS.0[usize::from(mask)].map(|bit| first + bit);
            self.listed[count % ROOM..][..8].copy_from_slice(&channels);
            count += usize::from(groups != 0) * usize::from(SET_BITS.1[usize::from(mask)]);
            groups &= groups.wrapping_sub(1);
        }
        self.count = count;
    }

    /// Gives the next `count` channels samples of `WIDTH` bits, as quarters of an ADC count.
    #[inline(always)]
    pub fn fill<const WIDTH: usize>(&mut self, packed: &[u8], count: usize) {
        // Four samples end on a byte in both widths.
        let spread = |word: u64| {
            let (two, one) = ((1 << (2 * WIDTH)) - 1, ((1 << WIDTH) - 1) * (1 << 32 | 1));
            let halves = word & two | (word >> (2 * WIDTH) & two) << 32;
            (halves & one | (halves >> WIDTH & one) << 16) << (12 - WIDTH)
        };
        for step in 0..count.div_ceil(STEP) {
            let bytes: [u8; 2 * STEP] = padded(&packed[step * STEP * WIDTH / 8..]);
            let adcs = &mut self.adcs[(self.filled + step * STEP) % ROOM..][..STEP];
            for (index, four) in adcs.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                let word = spread(u64::from_le_bytes(padded(&bytes[index * WIDTH / 2..])));
                *four = [0, 16, 32, 48].map(|shift| (word >> shift) as u16);
            }
        }
        self.filled += count;
    }

    /// Appends the samples, and is empty again. A channel that `wiring` lacks is a flaw.
    pub fn move_to(
        &mut self,
        samples: &mut Vec<Sample>,
        wiring: Option<&Wiring>,
    ) -> Result<(), Flaw> {
        let (listed, first) = (self.listed[..self.ended].iter(), samples.len());
        let pairs = listed.zip(&self.adcs);
        match wiring {
            None => samples.extend(pairs.map(|(&pad, &adc)| Sample { pad, adc })),
            Some(wiring) => samples.extend(pairs.map(|(&channel, &adc)| Sample {
                pad: wiring[usize::from(channel) % wiring.len()],
                adc,
            })),
        }
        self.clear();
        let is_loose = |any, sample: &Sample| any | (sample.pad == UNCONNECTED);
        match samples[first..].iter().fold(false, is_loose) {
            true => Err(Flaw::NO_PAD),
            false => Ok(()),
        }
    }
}

/// The first bytes, with zeros for those that are missing.
#[inline(always)]
pub(super) fn padded<const N: usize>(input: &[u8]) -> [u8; N] {
    match input.first_chunk() {
        Some(&bytes) => bytes,
        None => std::array::from_fn(|index| input.get(index).copied().unwrap_or(0)),
    }
}
