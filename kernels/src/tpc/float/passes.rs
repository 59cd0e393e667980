//! The two sweeps: for peaks, and for clusters.

use bytemuck::cast_slice_mut;

use super::layout::{
    ACTIVE, CHARGE, CLUSTER_REACH, CREST, KEPT, NOISE_REACH, NOISY, PEAK, PEAK_REACH, PLANE,
};
use super::sweep::{Passes, Planes, Window};
use super::{Float, generated};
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
    words: Vec<[u32; 1]>,
    pub peaks: Vec<Peak>,
}

impl<'a> PeakPasses<'a> {
    pub fn new(float: &'a Float, found_noisy: Option<&'a PadMask>, digits: usize) -> Self {
        Self {
            float,
            found_noisy,
            words: Vec::new(),
            peaks: Vec::with_capacity(digits / 8),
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
        let columns = std::array::from_fn(|column| &[positions, cells][column / 3][column % 3..]);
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
        self.words.resize(positions.len(), [0]);
        generated::suppress(
            *simd,
            tables.quads(),
            &planes[0],
            [positions],
            &mut self.words,
        );
        let peaks = positions.iter().zip(&self.words);
        (self.peaks).extend(peaks.map(|(&position, &[word])| peak(window.cell(position), word)));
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
