//! A page's samples while it is decoded. Each loop takes fixed steps and may write beyond its end, since a
//! branch on a mask's bits or on a block's length would seldom be predicted.

use std::array::from_fn;

use pulp::cast;
use pulsegate_kernels::tpc::{Sample, set_bit_bytes};

use super::cabling::{FECS, LINK_CHANNELS, UNCONNECTED, Wiring};
use super::page::{Flaw, PAGE_BYTES};
use crate::shuffle::Shuffler;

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
    /// For each group that a link has named: its position in the region's [`Wiring`], and its mask.
    numbers: [u8; ROOM + 16],
    masks: [u8; ROOM + 16],
    groups: usize,
    /// Of those with a sample.
    pads: [u16; ROOM + 8],
    count: usize,
    /// Those in blocks that have named all their channels.
    ended: usize,
    adcs: [u16; ROOM + STEP],
    filled: usize,
}

impl Default for Channels {
    fn default() -> Self {
        Self {
            numbers: [0; _],
            masks: [0; _],
            groups: 0,
            pads: [0; _],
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
            self.pads[self.count % ROOM] = pad;
            self.count += 1;
        }
    }

    /// `masks` starts with a byte for each bit of `groups`. Gives how many those are.
    #[inline(always)]
    pub fn add_link(&mut self, fec: u8, groups: usize, masks: &[u8]) -> Result<usize, Flaw> {
        static MEMBERS: [[u8; 16]; 1 << GROUPS] = set_bit_bytes(1);
        /// For each count, so many bytes of ones.
        static FIRST_BYTES: [u128; 16] = {
            let (mut ones, mut count) = ([0; 16], 0);
            while count < 16 {
                ones[count] = (1 << (8 * count)) - 1;
                count += 1;
            }
            ones
        };
        if usize::from(fec) >= FECS {
            return Err(Flaw::NO_PAD);
        }
        let masks: [u8; 16] = *padded(masks, &mut None);
        let (groups, at) = (groups & ALL_GROUPS, self.groups % ROOM);
        let numbers = MEMBERS[groups].map(|group| group.wrapping_add(fec * GROUPS as u8));
        self.numbers[at..][..16].copy_from_slice(&numbers);
        self.masks[at..][..16].copy_from_slice(&masks);
        let named = groups.count_ones() as usize;
        self.groups += named;
        self.count += (u128::from_le_bytes(masks) & FIRST_BYTES[named]).count_ones() as usize;
        Ok(named)
    }

    #[inline(always)]
    fn list_groups(&mut self, shuffler: Shuffler, wiring: &Wiring) {
        static CHANNELS: [[u8; 16]; 256] = set_bit_bytes(2);
        let mut count = 0;
        for (&number, &mask) in self.numbers[..self.groups].iter().zip(&self.masks) {
            let wired = cast(wiring[usize::from(number)]);
            let pads: [u16; 8] = cast(shuffler.pick(wired, CHANNELS[usize::from(mask)]));
            self.pads[count % ROOM..][..8].copy_from_slice(&pads);
            count += mask.count_ones() as usize;
        }
    }

    /// Gives the next `count` channels samples of `WIDTH` bits, as quarters of an ADC count.
    #[inline(always)]
    pub fn fill<const WIDTH: usize>(&mut self, shuffler: Shuffler, packed: &[u8], count: usize) {
        // Each sample lies in two bytes, and eight end on a byte.
        let pairs = from_fn(|byte| (byte / 2 * WIDTH / 8 + byte % 2) as u8);
        let raisers: [u16; 8] = from_fn(|sample| 1 << (16 - WIDTH - sample * WIDTH % 8));
        for step in 0..count.div_ceil(STEP) {
            let spare = &mut None;
            let bytes: &[u8; 2 * STEP] = padded(&packed[step * STEP * WIDTH / 8..], spare);
            let adcs = &mut self.adcs[(self.filled + step * STEP) % ROOM..][..STEP];
            for (index, eight) in adcs.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                let packed = bytes[index * WIDTH..]
                    .first_chunk()
                    .expect("a step has room");
                let words: [u16; 8] = cast(shuffler.pick(*packed, pairs));
                let top = |at: usize| u16::from_le(words[at]).wrapping_mul(raisers[at]);
                *eight = from_fn(|at| top(at) >> (16 - WIDTH) << (12 - WIDTH));
            }
        }
        self.filled += count;
    }

    /// Appends the samples, and is empty again. A channel that `wiring` lacks is a flaw.
    #[inline(always)]
    pub fn move_to(
        &mut self,
        shuffler: Shuffler,
        samples: &mut Vec<Sample>,
        wiring: Option<&Wiring>,
    ) -> Result<(), Flaw> {
        if let Some(wiring) = wiring {
            self.list_groups(shuffler, wiring);
        }
        let count = self.ended;
        self.clear();
        let pads = &self.pads[..count];
        samples.extend((pads.iter().zip(&self.adcs)).map(|(&pad, &adc)| Sample { pad, adc }));
        match pads.iter().fold(0, |last, &pad| pad.max(last)) == UNCONNECTED {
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
