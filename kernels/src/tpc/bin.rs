//! Puts one time bin's samples in cell order.
//!
//! A comparison sort would cost more than unpacking them. So each sets a bit for its pad, and the bits
//! before that one give its rank. No branch depends on where they lie, since few would be predicted.

use std::array::from_fn;

use super::geometry::{PLACES, PadInSector, pads_by_place};
use super::{Cell, Digit, MAX_ADC, PADS_PER_SECTOR, SECTORS};
use crate::lanes::{Simd, prefetch, with_set};

const WORD_BITS: usize = u64::BITS as usize;
const WORDS: usize = PLACES / WORD_BITS;
/// Samples that are loaded at once, since a load may have to wait until the stores before it have their addresses.
const BATCH: usize = 4;

static PADS: [PadInSector; PLACES] = pads_by_place(0);

/// A digit within its sector and its time bin.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(4))]
pub struct Sample {
    /// [`Pad::index_in_sector`](super::Pad::index_in_sector).
    pub pad: u16,
    /// Quarters of an ADC count, up to [`MAX_ADC`].
    pub adc: u16,
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Places {
    /// A bit for each pad that has a sample.
    present: [u64; WORDS],
    /// The set bits before each word.
    before: [u32; WORDS],
    /// Each has its sample above its pad.
    sorted: [u32; PLACES],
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
        with_set!(self.simd, |_set| self.places.sort(bin, samples, digits));
    }
}

impl Default for BinSorter {
    fn default() -> Self {
        Self::new(Simd::default())
    }
}

impl Places {
    /// Fills `present` and `before`, and gives how many pads have a sample.
    #[inline(always)]
    fn mark(&mut self, samples: &[Sample]) -> usize {
        // A pad between the last one and `PLACES` shows below, among the bits.
        let joined = |sample: &Sample| u32::from(sample.adc) << 16 | u32::from(sample.pad);
        let all = samples.iter().fold(0, |all, sample| all | joined(sample));
        assert!((all >> 16) as u16 <= MAX_ADC && usize::from(all as u16) < PLACES);
        let mut mark = |pad: u16| {
            let index = usize::from(pad) % PLACES;
            self.present[index / WORD_BITS] |= 1 << (index % WORD_BITS);
        };
        // Neighbours often share a word, and would wait for each other.
        let part = samples.len() / BATCH;
        let parts: [_; BATCH] = from_fn(|number| &samples[number * part..][..part]);
        let pads_at = |at: usize| -> [_; BATCH] { from_fn(|number| parts[number][at].pad) };
        for pads in (0..part).map(pads_at) {
            pads.into_iter().for_each(&mut mark);
        }
        samples[BATCH * part..]
            .iter()
            .for_each(|sample| mark(sample.pad));
        let (used, beyond) = self.present.split_at(PADS_PER_SECTOR.div_ceil(WORD_BITS));
        let spare = used[used.len() - 1] >> (PADS_PER_SECTOR % WORD_BITS);
        assert_eq!(beyond.iter().fold(spare, |all, word| all | word), 0);
        let mut count = 0;
        for (before, word) in self.before.iter_mut().zip(used) {
            *before = count;
            count += word.count_ones();
        }
        count as usize
    }

    #[inline(always)]
    fn sort(&mut self, (sector, time): (usize, u32), samples: &[Sample], digits: &mut Vec<Digit>) {
        assert!(sector < SECTORS);
        let count = self.mark(samples);
        digits.reserve(count);
        let ranked = |Sample { pad, adc }| {
            let index = usize::from(pad) % PLACES;
            let (word, lower) = (index / WORD_BITS, (1 << (index % WORD_BITS)) - 1);
            let rank = self.before[word] + (self.present[word] & lower).count_ones();
            (
                rank as usize % PLACES,
                u32::from(adc) << 16 | u32::from(PADS[index].0),
            )
        };
        // Backwards, so that a cell keeps its first.
        let (batches, rest) = samples.as_chunks::<BATCH>();
        for (rank, word) in rest.iter().rev().map(|&sample| ranked(sample)) {
            self.sorted[rank] = word;
        }
        let mut coming = digits.spare_capacity_mut().as_ptr();
        for &batch in batches.iter().rev() {
            // The digits will go to memory that is not in the cache.
            prefetch(coming);
            coming = coming.wrapping_add(BATCH);
            let batch: [_; BATCH] = from_fn(|at| ranked(batch[at]));
            for (rank, word) in batch.into_iter().rev() {
                self.sorted[rank] = word;
            }
        }
        self.present.fill(0);
        let digit = |&word: &u32| {
            let pad = PadInSector(word as u16).of_sector(sector);
            let (cell, adc) = (Cell { pad, time }, (word >> 16) as u16);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_samples_in_range_become_digits() {
        let is_taken = |pad: usize, adc| {
            let (samples, mut digits) = (
                [Sample {
                    pad: pad as u16,
                    adc,
                }],
                Vec::new(),
            );
            let sort = move || BinSorter::default().sort((0, 0), &samples, &mut digits);
            std::panic::catch_unwind(sort).is_ok()
        };
        assert!(is_taken(PADS_PER_SECTOR - 1, MAX_ADC) && !is_taken(0, MAX_ADC + 1));
        for pad in [PADS_PER_SECTOR, PLACES - 1, PLACES] {
            assert!(!is_taken(pad, 0), "{pad}");
        }
    }
}
