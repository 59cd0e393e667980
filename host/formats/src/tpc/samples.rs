//! One sector's samples as its pages give them, and their way into cell order.
//!
//! A comparison sort of the samples would cost more than unpacking them. So only their blocks are
//! sorted, and each time bin's samples pass through an array of the sector's pads.

use std::collections::HashSet;
use std::ops::Range;

use pulsegate_kernels::tpc::{Cell, Digit, PADS_PER_SECTOR, Pad, SECTORS};

use crate::bits::set_bits;

/// A power of two, so that an index needs no check.
const PLACES: usize = PADS_PER_SECTOR.next_power_of_two();

/// With more samples than this in a bin, looking at every pad costs less than noting where they are.
const DENSE: usize = 600;

/// The page that some samples came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub offset: u64,
    pub cru: u16,
}

/// Samples of one time bin from one page.
struct Block {
    time: u32,
    origin: Origin,
    span: Range<usize>,
}

#[derive(Default)]
pub(super) struct Samples {
    /// Each sample's pad, as its index in the sector.
    pub pads: Vec<u16>,
    /// Quarters of an ADC count.
    pub adcs: Vec<u16>,
    blocks: Vec<Block>,
}

impl Samples {
    /// The samples in blocks.
    pub fn count(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.span.end)
    }

    /// Makes a block of the samples that are in none yet.
    #[inline]
    pub fn close_block(&mut self, time: u32, origin: Origin) {
        let span = self.count()..self.pads.len();
        match self.blocks.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if (last.time, last.origin) == (time, origin) => last.span.end = span.end,
            _ => self.blocks.push(Block { time, origin, span }),
        }
    }

    /// Drops the blocks before this one.
    fn keep_from(&mut self, first: usize) {
        let copy = |block: Block| {
            let values = [&self.pads, &self.adcs].map(|values| values[block.span.clone()].to_vec());
            (block.time, block.origin, values)
        };
        let kept = Vec::from_iter(self.blocks.drain(..).skip(first).map(copy));
        self.truncate(0);
        for (time, origin, [pads, adcs]) in kept {
            self.pads.extend(pads);
            self.adcs.extend(adcs);
            self.close_block(time, origin);
        }
    }

    /// Goes back to what an earlier [`Self::count`] said.
    pub fn truncate(&mut self, count: usize) {
        self.pads.truncate(count);
        self.adcs.truncate(count);
        let kept = (self.blocks).partition_point(|block| block.span.start < count);
        self.blocks.truncate(kept);
        if let Some(last) = self.blocks.last_mut() {
            last.span.end = count;
        }
    }
}

/// One time bin of one sector, by a pad's index. Its flags are bytes, since setting a bit would wait
/// for the bit before it.
struct Bin {
    adcs: [u16; PLACES],
    has_sample: [[u8; 64]; PLACES / 64],
    /// For each 64 pads.
    has_any: [[u8; 64]; PLACES / 64 / 64],
    /// The indices with a sample, in order, and room to write beyond them.
    listed: [u16; PLACES + 64],
}

pub(super) struct Sorter {
    /// By sector, once it has had a sample.
    pads: [Option<Box<[Pad; PLACES]>>; SECTORS],
    bin: Box<Bin>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self {
            pads: [const { None }; SECTORS],
            bin: Box::new(Bin {
                adcs: [0; _],
                has_sample: [[0; _]; _],
                has_any: [[0; _]; _],
                listed: [0; _],
            }),
        }
    }
}

impl Sorter {
    /// Moves the samples before the bin `open_from` to `digits`. A cell keeps its first, and `doubled` hears
    /// of each further one.
    pub fn drain(
        &mut self,
        sector: usize,
        samples: &mut Samples,
        open_from: u64,
        digits: &mut Vec<Digit>,
        mut doubled: impl FnMut(Cell, Origin),
    ) {
        if samples.count() == 0 {
            return;
        }
        let pads = &**self.pads[sector].get_or_insert_with(|| {
            let pads = Vec::from_iter(Pad::in_sector(sector));
            Box::new(std::array::from_fn(|index| pads[index % PADS_PER_SECTOR]))
        });
        let arch = pulp::Arch::new();
        digits.reserve(samples.count());
        samples.blocks.sort_by_key(|block| block.time);
        let closed = samples
            .blocks
            .partition_point(|block| u64::from(block.time) < open_from);
        for blocks in samples.blocks[..closed].chunk_by(|a, b| a.time == b.time) {
            let (time, before) = (blocks[0].time, digits.len());
            let count: usize = blocks.iter().map(|block| block.span.len()).sum();
            let is_dense = count > DENSE;
            if is_dense {
                self.bin.has_any.as_flattened_mut()[..PADS_PER_SECTOR.div_ceil(64)].fill(1);
            }
            // Backwards, so that a cell's first sample is the one that stays.
            for Block { span, .. } in blocks.iter().rev() {
                let (pads, adcs) = (&samples.pads[span.clone()], &samples.adcs[span.clone()]);
                match is_dense {
                    true => self.bin.add::<true>(pads, adcs),
                    false => self.bin.add::<false>(pads, adcs),
                }
            }
            // The newer instruction sets count and find bits in one step.
            let parts = (&mut *self.bin, &mut *digits);
            arch.dispatch(
                #[inline(always)]
                move || {
                    let (bin, digits) = { parts };
                    match is_dense {
                        true => bin.move_to::<16>(digits, pads, time),
                        false => bin.move_to::<4>(digits, pads, time),
                    }
                },
            );
            if digits.len() - before < count {
                let mut seen = HashSet::new();
                for Block { origin, span, .. } in blocks {
                    for &index in samples.pads[span.clone()]
                        .iter()
                        .filter(|&&pad| !seen.insert(pad))
                    {
                        doubled(
                            Cell {
                                pad: pads[usize::from(index)],
                                time,
                            },
                            *origin,
                        );
                    }
                }
            }
        }
        samples.keep_from(closed);
    }
}

impl Bin {
    /// From the last to the first.
    #[inline(never)]
    fn add<const IS_DENSE: bool>(&mut self, pads: &[u16], adcs: &[u16]) {
        let mut put = |pad: u16, adc: u16| {
            let index = usize::from(pad) % PLACES;
            self.adcs[index] = adc;
            self.has_sample.as_flattened_mut()[index] = 1;
            if !IS_DENSE {
                self.has_any.as_flattened_mut()[index / 64] = 1;
            }
        };
        // Four are loaded at once, since a load may have to wait for the stores before it.
        let ((pads, last_pads), (adcs, last_adcs)) = (pads.as_chunks::<4>(), adcs.as_chunks::<4>());
        (last_pads.iter().zip(last_adcs).rev()).for_each(|(&pad, &adc)| put(pad, adc));
        for (&pads, &adcs) in pads.iter().zip(adcs).rev() {
            (0..4).rev().for_each(|index| put(pads[index], adcs[index]));
        }
    }

    /// Lists `STEP` places whether they are there or not, since the end of a loop over each would be mispredicted.
    #[inline(always)]
    fn move_to<const STEP: usize>(
        &mut self,
        digits: &mut Vec<Digit>,
        pads: &[Pad; PLACES],
        time: u32,
    ) {
        let mut count = 0;
        for (high, flags) in self.has_any.iter_mut().enumerate() {
            for group in set_bits(take_flags(flags)).map(|low| 64 * high + low) {
                let mut places = take_flags(&mut self.has_sample[group]);
                let room = self.listed[count % PLACES..][..64]
                    .as_chunks_mut::<STEP>()
                    .0;
                count += places.count_ones() as usize;
                for step in room {
                    for index in step {
                        *index = (64 * group) as u16 + places.trailing_zeros() as u16;
                        places &= places.wrapping_sub(1);
                    }
                    if places == 0 {
                        break;
                    }
                }
            }
        }
        let adcs = &self.adcs;
        digits.extend(self.listed[..count].iter().map(move |&index| {
            let index = usize::from(index) % PLACES;
            Digit {
                cell: Cell {
                    pad: pads[index],
                    time,
                },
                adc: adcs[index],
            }
        }));
    }
}

/// Clears bytes that are 0 or 1, and gives them as bits.
#[inline(always)]
fn take_flags(flags: &mut [u8; 64]) -> u64 {
    /// Shifts the lowest bit of each byte into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let eights: &[[u8; 8]] = flags.as_chunks().0;
    let byte = |index: usize| {
        u64::from_le_bytes(eights[index])
            .wrapping_mul(GATHER)
            .to_le_bytes()[7]
    };
    let bits = u64::from_le_bytes(std::array::from_fn(byte));
    *flags = [0; 64];
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort_and_a_cell_keeps_its_first_sample() {
        let (pads, mut sorter) = (Vec::from_iter(Pad::in_sector(35)), Sorter::default());
        // Sparse, a few to a bin, many to a bin, and so many that cells repeat.
        for (count, bins) in [(50, 100_000), (900, 100), (20_000, 7), (70_000, 2)] {
            let (mut samples, mut expected) = (Samples::default(), Vec::new());
            for i in 0..count {
                let (index, time) = (i * 7919 % pads.len(), (i / 5 * 104_729 % bins) as u32);
                let (pad, adc) = (pads[index], (i % 4093) as u16);
                samples.pads.push(index as u16);
                samples.adcs.push(adc);
                samples.close_block(time, Origin { offset: 0, cru: 0 });
                let cell = Cell { pad, time };
                expected.push(Digit { cell, adc });
            }
            samples.truncate(count - 2);
            expected.truncate(count - 2);
            expected.sort_by_key(|digit| digit.cell);
            expected.dedup_by_key(|digit| digit.cell);
            let (mut digits, mut doubled) = (Vec::new(), 0);
            for open_from in [bins as u64 / 2, u64::MAX] {
                sorter.drain(35, &mut samples, open_from, &mut digits, |_, _| {
                    doubled += 1
                });
            }
            assert!(digits == expected, "{count} samples");
            assert_eq!(doubled, count - 2 - expected.len());
            assert_eq!(samples.count(), 0);
        }
    }
}
