//! A few dense lines that slide over a sector. Only cells that hold a digit are ever touched, so
//! the cost follows the number of digits.

use bytemuck::cast_slice_mut;

use super::layout::{CREST, LINES, PEAK, PLANE, WIDTH};
use super::{Float, generated};
use crate::lanes::{Compress, prefetch, with_set};
use crate::tpc::geometry::{PadInSector, ROW_STARTS, pads_by_place};
use crate::tpc::types::count_before;
use crate::tpc::{Cell, Digit, PADS_PER_SECTOR, Pad, ROWS};

/// Empty cells between rows, so that no window sees into another row.
const GAP: usize = 2;
const _: () = assert!(PADS_PER_SECTOR + GAP * (ROWS + 1) + 8 <= WIDTH);
/// Digits that go through the vectors together, few enough to stay in the first cache.
const CHUNK: usize = 512;
/// A line with more digits is erased sooner as a whole.
const DENSE_LINE: usize = 600;

/// An image, and a second one for what a sweep derives from the first.
pub type Planes = [[u16; PLANE]; 2];

#[inline(always)]
pub fn place(pad: Pad) -> usize {
    /// By any byte, so that a row needs no check.
    const ROW_PLACES: [u16; 256] = {
        let (mut places, mut row) = ([0; 256], 0);
        while row < ROWS {
            places[row] = ROW_STARTS[row] + (GAP * (row + 1)) as u16;
            row += 1;
        }
        places
    };
    usize::from(ROW_PLACES[pad.row()]) + pad.pad()
}

/// Where a sweep has got to. A position is a cell's time and place; it wraps, but is never far from here.
#[derive(Clone, Copy)]
pub struct Window {
    sector: usize,
    /// The first time bin in the image.
    start: u32,
}

impl Window {
    #[inline(always)]
    pub fn cell(self, position: u32) -> Cell {
        static PADS: [PadInSector; WIDTH] = pads_by_place(GAP);
        let lines = (position / WIDTH as u32).wrapping_sub(self.start) % LINES;
        Cell {
            pad: PADS[position as usize % WIDTH].of_sector(self.sector),
            time: self.start + lines,
        }
    }

    fn count_before(self, positions: &[u32], time: u32) -> usize {
        positions.partition_point(|&position| self.cell(position).time < time)
    }
}

/// Two passes over an image, each over the digits that the step before it has picked.
pub trait Passes {
    /// How many lines either way each looks. The first looks no further than the second.
    const REACH: [u32; 2];
    const PLANES: usize;

    /// May change the marks of the digits' cells before they go into the image. Digits come in order.
    fn mark(&mut self, digits: &[Digit], cells: &mut [u32]);

    /// Gives each digit a word, with `CREST` if the first pass is to see it.
    fn pick(&self, _positions: &[u32], _cells: &[u32], words: &mut [u32]) {
        words.fill(CREST);
    }

    /// Gives each position a word, with `PEAK` if the second pass is to see it.
    fn first(&mut self, planes: &mut Planes, positions: &[u32], words: &mut [u32]);

    fn second(&mut self, planes: &Planes, positions: &[u32], window: Window);
}

/// The buffers of a sweep, which leaves its planes empty for the next one.
pub struct Sweep {
    planes: Box<Planes>,
    /// Of the digits that are in the image.
    positions: Vec<u32>,
    /// Those that wait for the first pass, and for the second.
    crests: Vec<u32>,
    peaks: Vec<u32>,
    columns: [[u32; CHUNK]; 3],
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            planes: bytemuck::zeroed_box(),
            positions: Vec::new(),
            crests: Vec::new(),
            peaks: Vec::new(),
            columns: [[0; CHUNK]; 3],
        }
    }
}

impl Sweep {
    /// `digits` are in cell order, of one sector, and not none.
    pub fn run<P: Passes>(&mut self, float: &Float, mut digits: &[Digit], passes: &mut P) {
        let [first_reach, second_reach] = P::REACH;
        let sector = digits[0].cell.pad.sector();
        let mut window = Window { sector, start: 0 };
        while let Some(oldest) = (self.peaks.first().or(self.crests.first()))
            .map(|&position| window.cell(position))
            .or(digits.first().map(|digit| digit.cell))
        {
            let start = oldest.time.saturating_sub(second_reach);
            self.erase(window.count_before(&self.positions, start), P::PLANES);
            window.start = start;
            // At a frame's start, the lines that stand for the bins before it stay empty.
            let end = oldest.time + LINES - second_reach;
            // A search among all that are to come would wait for memory at each step.
            while let chunk @ [next, ..] = &digits[..digits.len().min(CHUNK)]
                && next.cell.time < end
            {
                let count = match chunk[chunk.len() - 1].cell.time < end {
                    true => chunk.len(),
                    false => count_before(chunk, end),
                };
                self.fill(float, &digits[..count], passes);
                digits = &digits[count..];
            }

            let ready = window.count_before(&self.crests, end - first_reach);
            let earlier = self.peaks.len();
            for crests in self.crests[..ready].chunks(CHUNK) {
                let (words, peaks) = (&mut self.columns[0][..crests.len()], &mut self.peaks);
                passes.first(&mut self.planes, crests, words);
                with_set!(float.simd, |set| set
                    .extend_marked(peaks, crests, words, PEAK));
            }
            self.crests.drain(..ready);
            // Marks come afterwards, since wide loads would stall behind such narrow stores.
            let plane = &mut self.planes[0];
            for &position in &self.peaks[earlier..] {
                plane[position as usize % PLANE] |= PEAK as u16;
            }

            let ready = window.count_before(&self.peaks, end - first_reach - second_reach);
            passes.second(&self.planes, &self.peaks[..ready], window);
            self.peaks.drain(..ready);
        }
        self.erase(self.positions.len(), P::PLANES);
    }

    fn fill(&mut self, float: &Float, digits: &[Digit], passes: &mut impl Passes) {
        let (sector, first) = (float.scales(digits), self.positions.len());
        let [adcs, scales, cells] = self
            .columns
            .each_mut()
            .map(|column| &mut column[..digits.len()]);
        let rows = digits.iter().zip(adcs.iter_mut().zip(&mut *scales));
        self.positions.extend(rows.map(|(digit, (adc, scale))| {
            // A frame's digits are too many for the cache.
            prefetch(std::ptr::from_ref(digit).wrapping_add(CHUNK));
            let place = place(digit.cell.pad) % WIDTH;
            (*adc, *scale) = (digit.adc.into(), sector[place]);
            digit.cell.time.wrapping_mul(WIDTH as u32) | place as u32
        }));
        generated::quantise(float.simd, &[], &[], [adcs, scales], cast_slice_mut(cells));
        passes.mark(digits, cells);
        let (positions, words, crests) = (&self.positions[first..], adcs, &mut self.crests);
        passes.pick(positions, cells, words);
        with_set!(float.simd, |set| set
            .extend_marked(crests, positions, words, CREST));

        // Four are loaded at once, since a load may have to wait for the stores before it.
        let plane = &mut self.planes[0];
        let mut put = |position: u32, cell: u32| plane[position as usize % PLANE] = cell as u16;
        let (positions, last_positions) = positions.as_chunks::<4>();
        let (cells, last_cells) = cells.as_chunks::<4>();
        for (&positions, &cells) in positions.iter().zip(cells) {
            (0..4).for_each(|index| put(positions[index], cells[index]));
        }
        (last_positions.iter().zip(last_cells)).for_each(|(&position, &cell)| put(position, cell));
    }

    /// These digits are all that their lines hold.
    fn erase(&mut self, count: usize, planes: usize) {
        let lines = |first: u32, last: u32| {
            ((last / WIDTH as u32).wrapping_sub(first / WIDTH as u32) % LINES) as usize + 1
        };
        let stale = &self.positions[..count];
        for plane in &mut self.planes[..planes] {
            match stale {
                [first, .., last] if count > lines(*first, *last) * DENSE_LINE => {
                    let first_line = (first / WIDTH as u32) as usize;
                    for line in first_line..first_line + lines(*first, *last) {
                        plane[line * WIDTH % PLANE..][..WIDTH].fill(0);
                    }
                }
                _ => (stale.iter()).for_each(|&position| plane[position as usize % PLANE] = 0),
            }
        }
        self.positions.drain(..count);
    }
}
