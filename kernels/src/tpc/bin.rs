//! Puts one time bin's samples in cell order.
//!
//! A comparison sort would cost more than unpacking them. So they pass through an array of the sector's
//! pads, and no branch depends on where they lie, since few would be predicted.

use std::array::from_fn;
use std::mem::take;

use super::geometry::{PLACES, PadInSector, pads_by_place};
use super::{Cell, Digit, MAX_ADC, PADS_PER_SECTOR, SECTORS};
use crate::lanes::{Compress, STEP, Simd, step_at, with_set};

/// A group is a step of pads, and is skipped if none of them has a sample.
const GROUPS: usize = PLACES / STEP;
/// Above a sample.
const PRESENT: u16 = 1 << 15;

static PADS: [PadInSector; PLACES] = pads_by_place(0);
static NUMBERS: [u32; GROUPS] = {
    let (mut numbers, mut group) = ([0; GROUPS], 0);
    while group < GROUPS {
        numbers[group] = group as u32;
        group += 1;
    }
    numbers
};

/// A digit within its sector and its time bin.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(4))]
pub struct Sample {
    /// [`Pad::index_in_sector`](super::Pad::index_in_sector).
    pub pad: u16,
    /// Quarters of an ADC count, up to [`MAX_ADC`].
    pub adc: u16,
}

/// The lists have room to write beyond their ends.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Places {
    adcs: [[u16; STEP]; GROUPS],
    /// Bytes, since setting a bit would wait for the bit before it.
    has_any: [[u8; STEP]; GROUPS / STEP],
    /// Those with a sample, in order.
    groups: [u32; GROUPS + STEP],
    /// Each has its pad above its sample.
    sorted: [u32; PLACES + STEP],
}

/// The room in which a bin is sorted.
pub struct BinSorter {
    simd: Simd,
    places: Box<Places>,
}

impl BinSorter {
    pub fn new(simd: Simd) -> Self {
        let places = bytemuck::zeroed_box();
        Self { simd, places }
    }

    /// Appends the digits. A cell keeps its first sample.
    pub(super) fn sort(&mut self, bin: (usize, u32), samples: &[Sample], digits: &mut Vec<Digit>) {
        with_set!(self.simd, |set| self.places.sort(set, bin, samples, digits));
    }
}

impl Default for BinSorter {
    fn default() -> Self {
        Self::new(Simd::default())
    }
}

impl Places {
    #[inline(always)]
    fn sort(
        &mut self,
        set: impl Compress,
        (sector, time): (usize, u32),
        samples: &[Sample],
        digits: &mut Vec<Digit>,
    ) {
        let (mut all_adcs, mut last_pad) = (0, 0);
        for sample in samples {
            (all_adcs, last_pad) = (all_adcs | sample.adc, last_pad.max(sample.pad));
        }
        assert!(all_adcs <= MAX_ADC && usize::from(last_pad) < PADS_PER_SECTOR && sector < SECTORS);
        for &Sample { pad, adc } in samples.iter().rev() {
            let index = usize::from(pad) % PLACES;
            self.adcs.as_flattened_mut()[index] = adc | PRESENT;
            self.has_any.as_flattened_mut()[index / STEP] = 1;
        }

        let mut groups = 0;
        let flags = &mut self.has_any[..=usize::from(last_pad) / STEP / STEP];
        for (flags, &numbers) in flags.iter_mut().zip(NUMBERS.as_chunks().0) {
            let room = step_at(&mut self.groups, groups % GROUPS);
            groups += set.compress(numbers, take(flags).map(u32::from), room);
        }
        let mut count = 0;
        for &group in &self.groups[..groups] {
            let group = group as usize % GROUPS;
            let adcs = take(&mut self.adcs[group]).map(u32::from);
            let pads: &[_; STEP] = &PADS.as_chunks().0[group];
            let words = from_fn(|lane| u32::from(pads[lane].0) << 16 | adcs[lane]);
            count += set.compress(words, adcs, step_at(&mut self.sorted, count % PLACES));
        }
        let digit = |&word: &u32| {
            let pad = PadInSector((word >> 16) as u16).of_sector(sector);
            let (cell, adc) = (Cell { pad, time }, word as u16 & !PRESENT);
            Digit { cell, adc }
        };
        extend_whole_words(digits, self.sorted[..count].iter().map(digit));
    }
}

/// Also writes each digit's padding, without which the compiler would use no vectors.
#[inline(always)]
#[allow(unsafe_code)]
fn extend_whole_words(digits: &mut Vec<Digit>, new: impl ExactSizeIterator<Item = Digit>) {
    #[repr(C)]
    struct Whole(Cell, u32);
    const { assert!(size_of::<Whole>() == size_of::<Digit>()) };
    digits.reserve(new.len());
    let mut count = digits.len();
    for (room, Digit { cell, adc }) in digits.spare_capacity_mut().iter_mut().zip(new) {
        // SAFETY: both types are `repr(C)`, and the word starts with the bytes of `adc`.
        unsafe {
            room.as_mut_ptr()
                .cast::<Whole>()
                .write(Whole(cell, u32::from(adc.to_le()).to_le()))
        };
        count += 1;
    }
    // SAFETY: so many have been written.
    unsafe { digits.set_len(count) };
}
