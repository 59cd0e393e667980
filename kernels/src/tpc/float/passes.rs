//! The two sweeps: for peaks, and for clusters.

use bytemuck::cast_slice_mut;

use super::layout::{
    ACTIVE, CHARGE, CLUSTER_REACH, KEPT, NOISE_REACH, NOISY, PEAK, PEAK_REACH, PLANE,
};
use super::sweep::{Passes, Planes};
use super::{Float, generated};
use crate::tpc::{Cluster, ClusterFlags, Digit, PadMask, Peak, pads_in_row};

pub fn peak(digit: &Digit, word: u32) -> Peak {
    Peak {
        cell: digit.cell,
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

    fn second(&mut self, planes: &Planes, positions: &[u32], digits: &[Digit]) {
        let Float { simd, tables, .. } = self.float;
        self.words.resize(digits.len(), [0]);
        generated::suppress(
            *simd,
            tables.quads(),
            &planes[0],
            [positions],
            &mut self.words,
        );
        self.peaks.extend(
            digits
                .iter()
                .zip(&self.words)
                .map(|(digit, &[word])| peak(digit, word)),
        );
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

    fn second(&mut self, [_, shares]: &Planes, positions: &[u32], digits: &[Digit]) {
        let column = |word: fn(&Digit) -> u32| digits.iter().map(word).collect::<Vec<_>>();
        let inputs = [
            positions,
            &column(|digit| digit.cell.pad.pad() as u32),
            &column(|digit| digit.cell.time),
            &column(|digit| pads_in_row(digit.cell.pad.row()) as u32),
        ];
        let mut rows = vec![[0; 8]; digits.len()];
        generated::cluster(
            self.float.simd,
            self.float.tables.quads(),
            shares,
            inputs,
            &mut rows,
        );
        let accepted = digits.iter().zip(rows).filter(|(_, row)| row[7] == 1);
        self.clusters.extend(accepted.map(|(digit, row)| Cluster {
            peak: digit.cell,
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
