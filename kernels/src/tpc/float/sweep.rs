//! A few dense lines that slide over a sector. Only cells that hold a digit are ever touched, so
//! the cost follows the number of digits.

use bytemuck::cast_slice_mut;

use super::layout::{LINES, PEAK, PLANE, WIDTH};
use super::{Float, generated};
use crate::lanes::prefetch;
use crate::tpc::bin::as_bits;
use crate::tpc::geometry::ROW_STARTS;
use crate::tpc::types::count_before;
use crate::tpc::{Digit, PADS_PER_SECTOR, Pad, ROWS};

/// Empty cells between rows, so that no window sees into another row.
const GAP: usize = 2;
const _: () = assert!(PADS_PER_SECTOR + GAP * (ROWS + 1) + 8 <= WIDTH);
/// Digits that go through the vectors together, few enough to stay in the first cache.
const CHUNK: usize = 512;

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

/// Two passes over an image: one over every digit, then one over those that the first calls peaks.
pub trait Passes {
    /// How many lines either way each looks. The first looks no further than the second.
    const REACH: [u32; 2];
    const PLANES: usize;

    /// May change the marks of the digits' cells before they go into the image. Digits come in order.
    fn mark(&mut self, digits: &[Digit], cells: &mut [u32]);

    /// Gives each position a word, with `PEAK` if the second pass is to see it.
    fn first(&mut self, planes: &mut Planes, positions: &[u32], words: &mut [u32]);

    fn second(&mut self, planes: &Planes, positions: &[u32], digits: &[Digit]);
}

/// The buffers of a sweep, which leaves its planes empty for the next one.
pub struct Sweep {
    planes: Box<Planes>,
    /// Of the digits that are in the image.
    positions: Vec<u32>,
    peaks: Vec<Digit>,
    peak_positions: Vec<u32>,
    columns: [[u32; CHUNK]; 3],
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            planes: bytemuck::zeroed_box(),
            positions: Vec::new(),
            peaks: Vec::new(),
            peak_positions: Vec::new(),
            columns: [[0; CHUNK]; 3],
        }
    }
}

impl Sweep {
    /// `digits` are in cell order, and of one sector.
    pub fn run<P: Passes>(&mut self, float: &Float, digits: &[Digit], passes: &mut P) {
        let [first_reach, second_reach] = P::REACH;
        let (mut held, mut seen) = (0..0, 0);
        while let Some(oldest) = self.peaks.first().or(digits.get(seen)) {
            let start = oldest.cell.time.saturating_sub(second_reach);
            let end = oldest.cell.time + LINES - second_reach;
            let stale = count_before(&digits[held.clone()], start);
            self.erase(stale, P::PLANES);
            let fresh = held.end..held.end + count_before(&digits[held.end..], end);
            held = held.start + stale..fresh.end;
            digits[fresh]
                .chunks(CHUNK)
                .for_each(|digits| self.fill(float, digits, passes));

            let ready = seen + count_before(&digits[seen..held.end], end - first_reach);
            let earlier = self.peaks.len();
            for (digits, first) in digits[seen..ready]
                .chunks(CHUNK)
                .zip((seen..).step_by(CHUNK))
            {
                self.find(digits, first - held.start, passes);
            }
            // Marks come afterwards, since wide loads would stall behind such narrow stores.
            let plane = &mut self.planes[0];
            for &position in &self.peak_positions[earlier..] {
                plane[position as usize % PLANE] |= PEAK as u16;
            }
            seen = ready;

            let ready = count_before(&self.peaks, end - first_reach - second_reach);
            passes.second(
                &self.planes,
                &self.peak_positions[..ready],
                &self.peaks[..ready],
            );
            self.peak_positions.drain(..ready);
            self.peaks.drain(..ready);
        }
        self.erase(held.len(), P::PLANES);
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
            (digit.cell.time % LINES) * WIDTH as u32 + place as u32
        }));
        generated::quantise(float.simd, &[], &[], [adcs, scales], cast_slice_mut(cells));
        passes.mark(digits, cells);
        // Four are loaded at once, since a load may have to wait for the stores before it.
        let plane = &mut self.planes[0];
        let mut put = |position: u32, cell: u32| plane[position as usize % PLANE] = cell as u16;
        let (positions, last_positions) = self.positions[first..].as_chunks::<4>();
        let (cells, last_cells) = cells.as_chunks::<4>();
        for (&positions, &cells) in positions.iter().zip(cells) {
            (0..4).for_each(|index| put(positions[index], cells[index]));
        }
        (last_positions.iter().zip(last_cells)).for_each(|(&position, &cell)| put(position, cell));
    }

    fn find(&mut self, digits: &[Digit], first: usize, passes: &mut impl Passes) {
        let positions = &self.positions[first..][..digits.len()];
        let words = &mut self.columns[0];
        passes.first(&mut self.planes, positions, &mut words[..digits.len()]);
        words[digits.len()..digits.len().next_multiple_of(64)].fill(0);
        // No branch on one word could be predicted.
        let groups = words.as_chunks::<64>().0.iter();
        for (first, words) in (0..digits.len()).step_by(64).zip(groups) {
            let mut marks = peak_marks(words);
            while marks != 0 {
                let row = first + marks.trailing_zeros() as usize;
                self.peaks.push(digits[row]);
                self.peak_positions.push(positions[row]);
                marks &= marks - 1;
            }
        }
    }

    fn erase(&mut self, count: usize, planes: usize) {
        for plane in &mut self.planes[..planes] {
            self.positions[..count]
                .iter()
                .for_each(|&position| plane[position as usize % PLANE] = 0);
        }
        self.positions.drain(..count);
    }
}

/// A bit for each word with `PEAK`.
#[inline(always)]
fn peak_marks(words: &[u32; 64]) -> u64 {
    let flags = words.map(|word| u8::from(word & PEAK != 0));
    let eights = flags.as_chunks().0.iter().rev();
    eights.fold(0, |marks, &eight| marks << 8 | u64::from(as_bits(eight)))
}
