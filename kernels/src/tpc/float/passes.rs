//! The two sweeps: for peaks, and for clusters.

use std::array::from_fn;

use bytemuck::cast_slice_mut;

use super::layout::{
    ACTIVE, CHARGE, CLUSTER_REACH, CREST, KEPT, NOISE_REACH, NOISY, PEAK, PEAK_REACH, PLANE, WIDTH,
};
use super::sweep::{Passes, Planes, Window};
use super::{Float, generated};
use crate::chunks::extend;
use crate::lanes::{Compress, with_set};
use crate::tpc::{Cell, Cluster, ClusterFlags, Digit, PadMask, Peak, pads_in_row};

pub fn peak(cell: Cell, word: u32) -> Peak {
    Peak {
        cell,
        charge: (word & CHARGE) as u16,
        kept: word & KEPT != 0,
    }
}

pub struct PeakPasses<'a> {
    float: &'a Float,
    found_noisy: Option<&'a PadMask>,
    /// Of the peaks in a pass, counted from 1, those that have a higher one in reach.
    rivalled: Vec<u32>,
    /// Room for a word for each peak in a pass.
    column: Vec<u32>,
    words: Vec<[u32; 1]>,
    pub peaks: Vec<Peak>,
}

impl<'a> PeakPasses<'a> {
    pub fn new(float: &'a Float, found_noisy: Option<&'a PadMask>, digits: usize) -> Self {
        Self {
            float,
            found_noisy,
            rivalled: Vec::new(),
            column: Vec::new(),
            words: Vec::new(),
            peaks: Vec::with_capacity(digits / 6),
        }
    }
}

impl Passes for PeakPasses<'_> {
    const REACH: [u32; 2] = [PEAK_REACH.1 as u32, NOISE_REACH.1 as u32];
    const PLANES: usize = 1;

    fn mark(&mut self, digits: &[Digit], cells: &mut [u32]) {
        let Some(noisy) = self.found_noisy else {
            return;
        };
        for (digit, cell) in digits.iter().zip(cells) {
            *cell |= u32::from(noisy.contains(digit.cell.pad)) * NOISY;
        }
    }

    fn pick(&self, positions: &[u32], cells: &[u32], words: &mut [u32]) {
        let Float { simd, tables, .. } = self.float;
        // The first and the last lack a neighbour here.
        let [first, inner @ .., last] = words else {
            return words.fill(CREST);
        };
        (*first, *last) = (CREST, CREST);
        let columns = from_fn(|column| &[positions, cells][column / 3][column % 3..]);
        generated::crest(*simd, tables.quads(), &[], columns, cast_slice_mut(inner));
    }

    fn first(&mut self, planes: &mut Planes, positions: &[u32], words: &mut [u32]) {
        let Float { simd, tables, .. } = self.float;
        generated::find(
            *simd,
            tables.quads(),
            &planes[0],
            [positions],
            cast_slice_mut(words),
        );
    }

    fn second(&mut self, planes: &Planes, positions: &[u32], window: Window) {
        let Float { simd, tables, .. } = self.float;
        let (column, rivalled, first) = (&mut self.column, &mut self.rivalled, self.peaks.len());
        column.resize(positions.len(), 0);
        rivalled.clear();
        // Most peaks have no higher one in reach, and are kept without a look at the dips.
        with_set!(*simd, |set| {
            let rivals = Rivals::new(planes);
            let peaks = positions.iter().zip(&mut *column).zip(1..u32::MAX).map(
                #[inline(always)]
                |((&position, mark), number)| {
                    let cell = planes[0][position as usize % PLANE];
                    *mark = number * u32::from(rivals.exceed(cell, position));
                    peak(window.cell(position), u32::from(cell) | KEPT)
                },
            );
            extend(&mut self.peaks, peaks);
            set.extend_marked(rivalled, column, column, u32::MAX);
        });
        let rows = rivalled.iter().map(|&number| number as usize - 1);
        column.clear();
        column.extend(rows.clone().map(|row| positions[row]));
        self.words.resize(column.len(), [0]);
        generated::suppress(*simd, tables.quads(), &planes[0], [column], &mut self.words);
        for (row, [word]) in rows.zip(&self.words) {
            self.peaks[first + row].kept = word & KEPT != 0;
        }
    }
}

/// Looks through the reach of noise suppression, a line of eight cells at a time.
struct Rivals<'a> {
    cells: &'a [u16],
    /// All ones for the cells of a line that are out of reach.
    unseen: [u16; 8],
}

impl<'a> Rivals<'a> {
    #[inline(always)]
    fn new(planes: &'a Planes) -> Self {
        let unseen = from_fn(|pad| u16::MAX * u16::from(pad as i32 > 2 * NOISE_REACH.0));
        Self {
            cells: planes.as_flattened(),
            // If the compiler knew which those are, it would take the others one by one.
            unseen: std::hint::black_box(unseen),
        }
    }

    /// Whether a higher peak lies around this one.
    #[inline(always)]
    fn exceed(&self, peak: u16, position: u32) -> bool {
        let ((pads, bins), mut highest) = (NOISE_REACH, [0; 8]);
        for bin in -bins..=bins {
            let first = position.wrapping_add_signed(bin * WIDTH as i32 - pads) as usize % PLANE;
            let line: [u16; 8] = *self.cells[first..].first_chunk().expect("a plane follows");
            highest = from_fn(|pad| line[pad].max(highest[pad]));
        }
        let limits: [u16; 8] = from_fn(|pad| peak | self.unseen[pad]);
        (0..8).fold(false, |any, pad| any | (highest[pad] > limits[pad]))
    }
}

pub struct ClusterPasses<'a> {
    pub float: &'a Float,
    pub noisy: &'a PadMask,
    /// Those whose digits are still to come.
    pub peaks: &'a [Peak],
    pub clusters: Vec<Cluster>,
}

impl Passes for ClusterPasses<'_> {
    const REACH: [u32; 2] = [CLUSTER_REACH.1 as u32; 2];
    const PLANES: usize = 2;

    fn mark(&mut self, digits: &[Digit], cells: &mut [u32]) {
        let threshold = 16 * u32::from(self.float.settings.cf_inner_threshold);
        for (digit, cell) in digits.iter().zip(cells) {
            *cell &= CHARGE;
            *cell |= match self.peaks.split_first() {
                Some((peak, rest)) if peak.cell == digit.cell => {
                    self.peaks = rest;
                    ACTIVE | (u32::from(peak.kept) * PEAK)
                }
                _ => u32::from(*cell > threshold && !self.noisy.contains(digit.cell.pad)) * ACTIVE,
            };
        }
    }

    fn first(&mut self, [cells, shares]: &mut Planes, positions: &[u32], words: &mut [u32]) {
        generated::share(
            self.float.simd,
            &[],
            cells,
            [positions],
            cast_slice_mut(words),
        );
        for (&position, word) in positions.iter().zip(words) {
            let position = position as usize % PLANE;
            shares[position] = std::mem::replace(word, cells[position].into()) as u16;
        }
    }

    fn second(&mut self, [_, shares]: &Planes, positions: &[u32], window: Window) {
        let peaks = positions.iter().map(|&position| window.cell(position));
        let column = |word: fn(Cell) -> u32| Vec::from_iter(peaks.clone().map(word));
        let inputs = [
            positions,
            &column(|cell| cell.pad.pad() as u32),
            &column(|cell| cell.time),
            &column(|cell| pads_in_row(cell.pad.row()) as u32),
        ];
        let mut rows = vec![[0; 8]; positions.len()];
        generated::cluster(
            self.float.simd,
            self.float.tables.quads(),
            shares,
            inputs,
            &mut rows,
        );
        let accepted = peaks.zip(rows).filter(|(_, row)| row[7] == 1);
        self.clusters.extend(accepted.map(|(peak, row)| Cluster {
            peak,
            pad_packed: row[0] as u16,
            time_packed: row[1],
            sigma_pad_packed: row[2] as u8,
            sigma_time_packed: row[3] as u8,
            qmax: row[4] as u16,
            qtot: row[5] as u16,
            flags: ClusterFlags::from_bits_retain(row[6] as u8),
        }));
    }
}
