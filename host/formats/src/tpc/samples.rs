//! One sector's samples as its pages give them, and their way into time bins.

use std::collections::HashSet;
use std::ops::Range;

use pulsegate_kernels::tpc::{BinSorter, Cell, Cutter, Pad, Sample};

/// Samples that are copied at once. A loop over each would end where no processor predicts it.
const STEP: usize = 32;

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
    pub values: Vec<Sample>,
    blocks: Vec<Block>,
}

impl Samples {
    /// The samples in blocks.
    pub fn count(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.span.end)
    }

    /// Makes a block of the next `count` values, which may be still to come.
    #[inline]
    pub fn add_block(&mut self, count: usize, time: u32, origin: Origin) {
        let span = self.count()..self.count() + count;
        match self.blocks.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if (last.time, last.origin) == (time, origin) => last.span.end = span.end,
            _ => self.blocks.push(Block { time, origin, span }),
        }
    }

    /// The blocks by time, and then as they came. An orbit has few bins, so this counts and compares nothing.
    fn by_time(&self) -> Vec<&Block> {
        let times = self.blocks.iter().map(|block| block.time as usize);
        let first = times.clone().min().unwrap_or(0);
        let mut starts = vec![0; times.clone().max().map_or(0, |last| last + 1 - first)];
        times.for_each(|time| starts[time - first] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += std::mem::replace(start, total);
        }
        let mut sorted = Vec::from_iter(&self.blocks);
        for block in &self.blocks {
            let next = &mut starts[block.time as usize - first];
            sorted[*next] = block;
            *next += 1;
        }
        sorted
    }

    /// Drops the blocks before this bin.
    fn keep_from(&mut self, time: u64) {
        let copy = |block: Block| (block.time, block.origin, self.values[block.span].to_vec());
        let open = |block: &Block| u64::from(block.time) >= time;
        let kept = Vec::from_iter(self.blocks.drain(..).filter(open).map(copy));
        self.truncate(0);
        for (time, origin, values) in kept {
            self.add_block(values.len(), time, origin);
            self.values.extend(values);
        }
    }

    /// Goes back to what an earlier [`Self::count`] said.
    pub fn truncate(&mut self, count: usize) {
        self.values.truncate(count);
        let kept = (self.blocks).partition_point(|block| block.span.start < count);
        self.blocks.truncate(kept);
        if let Some(last) = self.blocks.last_mut() {
            last.span.end = count;
        }
    }
}

#[derive(Default)]
pub(super) struct Sorter {
    bins: BinSorter,
    /// One bin's samples, and room to write beyond them.
    bin: Vec<Sample>,
}

impl Sorter {
    /// Moves the samples before the bin `open_from` to `cutter`. A cell keeps its first, and `doubled` hears
    /// of each further one.
    pub fn drain(
        &mut self,
        sector: usize,
        samples: &mut Samples,
        open_from: u64,
        cutter: &mut Cutter,
        mut doubled: impl FnMut(Cell, Origin),
    ) {
        cutter.reserve(samples.count());
        samples.values.extend([Sample::default(); STEP]);
        let blocks = samples.by_time();
        let closed = blocks.partition_point(|block| u64::from(block.time) < open_from);
        for blocks in blocks[..closed].chunk_by(|a, b| a.time == b.time) {
            let (time, before) = (blocks[0].time, cutter.held());
            let count = self.gather(blocks, &samples.values);
            cutter.add_bin((sector, time), &self.bin[..count], &mut self.bins);
            if cutter.held() - before == count {
                continue;
            }
            let mut seen = HashSet::new();
            for Block { origin, span, .. } in blocks {
                let values = samples.values[span.clone()].iter();
                let pads = values.filter(|sample| !seen.insert(sample.pad));
                pads.filter_map(|sample| Pad::at(sector, sample.pad.into()))
                    .for_each(|pad| doubled(Cell { pad, time }, *origin));
            }
        }
        samples.keep_from(open_from);
    }

    /// Gives how many samples it has put in the bin.
    fn gather(&mut self, blocks: &[&Block], values: &[Sample]) -> usize {
        let count: usize = blocks.iter().map(|block| block.span.len()).sum();
        if self.bin.len() < count + STEP {
            self.bin.resize(count + STEP, Sample::default());
        }
        let mut room = &mut self.bin[..];
        for Block { span, .. } in blocks {
            for done in (0..span.len()).step_by(STEP) {
                room[done..][..STEP].copy_from_slice(&values[span.start + done..][..STEP]);
            }
            room = &mut room[span.len()..];
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use pulsegate_kernels::Simd;
    use pulsegate_kernels::tpc::{Digit, Settings};

    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort_and_a_cell_keeps_its_first_sample() {
        let pads = Vec::from_iter(Pad::in_sector(35));
        // Sparse, a few to a bin, many to a bin, and so many that cells repeat.
        let cases = [(50, 100_000), (900, 100), (20_000, 7), (70_000, 2)];
        let sets = Simd::available().into_iter();
        for (simd, (count, bins)) in sets.flat_map(|simd| cases.map(|case| (simd, case))) {
            let mut sorter = Sorter {
                bins: BinSorter::new(simd),
                bin: Vec::new(),
            };
            let (mut samples, mut expected) = (Samples::default(), Vec::new());
            for i in 0..count {
                let (index, time) = (i * 7919 % pads.len(), (i / 5 * 104_729 % bins) as u32);
                let (pad, adc) = (index as u16, (i % 4093) as u16);
                samples.values.push(Sample { pad, adc });
                samples.add_block(1, time, Origin { offset: 0, cru: 0 });
                let pad = pads[index];
                let cell = Cell { pad, time };
                expected.push(Digit { cell, adc });
            }
            samples.truncate(count - 2);
            expected.truncate(count - 2);
            expected.sort_by_key(|digit| digit.cell);
            let mut repeats = Vec::new();
            expected.dedup_by(|later, first| {
                repeats.extend((later.cell == first.cell).then_some(later.cell));
                later.cell == first.cell
            });
            let (mut cutter, mut doubled) = (Cutter::new(&Settings::default()), Vec::new());
            for open_from in [bins as u64 / 2, u64::MAX] {
                sorter.drain(35, &mut samples, open_from, &mut cutter, |cell, _| {
                    doubled.push(cell)
                });
            }
            doubled.sort();
            assert!(cutter.finish().unwrap().digits() == expected, "{count}");
            assert!(doubled == repeats, "{count}");
            assert_eq!(samples.count(), 0);
        }
    }
}
