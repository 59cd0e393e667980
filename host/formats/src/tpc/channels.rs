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
/// For a page of 10-bit samples and one more block. A power of two, so that no position has to be checked.
const ROOM: usize = (PAGE_BYTES * 8 / 10 + MOST_LINKS * LINK_CHANNELS).next_power_of_two();
/// Samples that are unpacked at once.
const STEP: usize = 16;

pub(super) struct Channels {
    /// For each group that a link has named: its first position in the region's [`Wiring`], and its mask.
    firsts: [u16; ROOM + 16],
    masks: [u8; ROOM + 16],
    groups: usize,
    /// Those with a sample: positions in the wiring, or pads in the versions without links.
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
            firsts: [0; _],
            masks: [0; _],
            groups: 0,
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
        (self.groups, self.count, self.ended, self.filled) = (0, 0, 0, 0);
    }

    /// Gives how many channels the block has named.
    #[inline(always)]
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
    pub fn add_link(&mut self, fec: u8, groups: usize, masks: &[u8]) -> Result<usize, Flaw> {
        /// For each set of groups, their first channels.
        static FIRSTS: [[u8; 16]; 1 << GROUPS] = {
            let (mut firsts, mut step) = ([[0; 16]; 1 << GROUPS], 0);
            while step < GROUPS << GROUPS {
                let (groups, group) = (step / GROUPS, step % GROUPS);
                firsts[groups][(groups % (1 << group)).count_ones() as usize] = 8 * group as u8;
                step += 1;
            }
            firsts
        };
        if usize::from(fec) >= FECS {
            return Err(Flaw::NO_PAD);
        }
        let masks: [u8; 16] = *padded(masks, &mut None);
        let (groups, at) = (groups & ALL_GROUPS, self.groups % ROOM);
        let first = u16::from(fec) * LINK_CHANNELS as u16;
        let firsts = FIRSTS[groups].map(|channel| first + u16::from(channel));
        self.firsts[at..][..16].copy_from_slice(&firsts);
        self.masks[at..][..16].copy_from_slice(&masks);
        let named = groups.count_ones() as usize;
        self.groups += named;
        self.count += (u128::from_le_bytes(masks) & ((1 << (8 * named)) - 1)).count_ones() as usize;
        Ok(named)
    }

    #[inline(always)]
    fn list_groups(&mut self) {
        let mut count = 0;
        for (&first, &mask) in self.firsts[..self.groups].iter().zip(&self.masks) {
            let channels = SET_BITS.0[usize::from(mask)].map(|bit| first + bit);
            self.listed[count % ROOM..][..8].copy_from_slice(&channels);
            count += mask.count_ones() as usize;
        }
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
            let spare = &mut None;
            let bytes: &[u8; 2 * STEP] = padded(&packed[step * STEP * WIDTH / 8..], spare);
            let adcs = &mut self.adcs[(self.filled + step * STEP) % ROOM..][..STEP];
            for (index, four) in adcs.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                let packed = bytes[index * WIDTH / 2..].first_chunk();
                let word = spread(u64::from_le_bytes(*packed.expect("a step has room")));
                *four = [0, 16, 32, 48].map(|shift| (word >> shift) as u16);
            }
        }
        self.filled += count;
    }

    /// Appends the samples, and is empty again. A channel that `wiring` lacks is a flaw.
    #[inline(always)]
    pub fn move_to(
        &mut self,
        samples: &mut Vec<Sample>,
        wiring: Option<&Wiring>,
    ) -> Result<(), Flaw> {
        self.list_groups();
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

/// The first bytes. If some are missing, `spare` has the others and then zeros.
#[inline(always)]
fn padded<'a, const N: usize>(input: &'a [u8], spare: &'a mut Option<[u8; N]>) -> &'a [u8; N] {
    #[cold]
    fn copy<'a, const N: usize>(input: &[u8], spare: &'a mut Option<[u8; N]>) -> &'a [u8; N] {
        let bytes = spare.insert([0; N]);
        bytes[..input.len()].copy_from_slice(input);
        bytes
    }
    match input.first_chunk() {
        Some(bytes) => bytes,
        None => copy(input, spare),
    }
}
