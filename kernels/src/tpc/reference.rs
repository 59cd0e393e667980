//! The peak finder and the noise suppression on a plain image of charges.

use std::sync::Arc;

use super::{
    Cell, Conditions, CutoffRule, Digit, MAX_PADS_IN_ROW, PadMask, Peak, ROWS, Settings, TimeFrame,
};
use crate::{KernelSettings, SettingsError};

/// Time bins judged with one filling of the image.
const STRIP: u32 = 64;
/// A verdict depends on peaks up to this many bins away, and so on charges one bin further.
const RIVAL_REACH: u32 = 3;
const TIME_MARGIN: u32 = RIVAL_REACH + 1;
const PAD_MARGIN: usize = 2;
const WIDTH: usize = MAX_PADS_IN_ROW + 2 * PAD_MARGIN;
const DEPTH: usize = (STRIP + 2 * TIME_MARGIN) as usize;

/// The plain algorithm that judges every other backend.
#[derive(Clone, Debug)]
pub struct Reference {
    settings: Settings,
    conditions: Arc<Conditions>,
}

impl Reference {
    pub fn new(settings: &Settings, conditions: Arc<Conditions>) -> Result<Self, SettingsError> {
        settings.validate()?;
        Ok(Self {
            settings: settings.clone(),
            conditions,
        })
    }

    /// The frame's peaks in cell order. `noisy` comes from [`noisy_pads`](super::noisy_pads).
    pub fn find_peaks(&self, frame: &TimeFrame, noisy: &PadMask) -> Vec<Peak> {
        let mut peaks = Vec::new();
        let mut image = Image {
            cells: vec![0; ROWS * DEPTH * WIDTH],
            start: 0,
        };
        for digits in frame.sectors() {
            let from = |time: u32| digits.partition_point(|digit| digit.cell.time < time);
            let mut next = 0;
            while let Some(first) = digits.get(next) {
                let start = first.cell.time;
                let within = |margin: u32| {
                    &digits[from(start.saturating_sub(margin))..from(start + STRIP + margin)]
                };
                image.start = start;
                for &Digit { cell, adc } in within(TIME_MARGIN) {
                    *image.cell_mut(cell) = self.conditions.gain(cell.pad).apply(adc);
                }
                for &Digit { cell, .. } in within(RIVAL_REACH) {
                    if self.is_peak(image.around(cell)) && !noisy.contains(cell.pad) {
                        *image.cell_mut(cell) |= PEAK;
                    }
                }
                for &Digit { cell, .. } in within(0) {
                    let around = image.around(cell);
                    if around.is_peak(0, 0) {
                        peaks.push(Peak {
                            cell,
                            charge: around.charge(0, 0),
                            kept: self.is_kept(around),
                        });
                    }
                }
                within(TIME_MARGIN)
                    .iter()
                    .for_each(|digit| *image.cell_mut(digit.cell) = 0);
                next = from(start + STRIP);
            }
        }
        peaks
    }

    /// The clusters of the kept ones among the frame's `peaks`, in their order.
    pub fn find_clusters(
        &self,
        frame: &TimeFrame,
        noisy: &PadMask,
        peaks: &[Peak],
    ) -> Vec<super::Cluster> {
        super::reference_clusters::find(frame, noisy, peaks, &self.conditions, &self.settings)
    }

    /// Of two equal neighbours the higher pad wins, and on one pad the later time.
    fn is_peak(&self, around: Around) -> bool {
        let (charge, cutoff) = (around.charge(0, 0), u16::from(self.settings.cf_qmax_cutoff));
        let passes = match self.settings.qmax_cutoff_rule {
            CutoffRule::Integer => charge / 16 > cutoff,
            CutoffRule::Fractional => charge > 16 * cutoff,
        };
        passes
            && [(0, 1), (1, 0), (1, -1), (1, 1)].iter().all(|&(dp, dt)| {
                around.charge(dp, dt) < charge && around.charge(-dp, -dt) <= charge
            })
    }

    /// A peak is kept if the charge dips between it and every higher peak nearby.
    fn is_kept(&self, around: Around) -> bool {
        let charge = around.charge(0, 0);
        let absolute = 16 * i32::from(self.settings.cf_noise_suppression_epsilon);
        let relative = i32::from(self.settings.cf_noise_suppression_epsilon_relative);
        let dips = |dp, dt| {
            let drop = i32::from(charge) - i32::from(around.charge(dp, dt));
            drop > absolute && 255 * drop > relative * i32::from(charge)
        };
        (-3..=3_isize).all(|dt| {
            (-2..=2_isize).all(|dp| {
                let is_rival = around.is_peak(dp, dt) && around.charge(dp, dt) > charge;
                let (pad_step, time_step) = (dp.signum(), dt.signum());
                !is_rival
                    || dips(pad_step, time_step)
                    || (dt.abs() == 3 && dips(pad_step, 2 * time_step))
            })
        })
    }
}

/// Marks a peak, above a cell's 14 bits of charge.
const PEAK: u16 = 1 << 15;

/// One sector's cells in the strip that begins at `start`, with empty margins.
struct Image {
    cells: Vec<u16>,
    start: u32,
}

impl Image {
    fn index(&self, cell: Cell) -> usize {
        let line = cell.pad.row() * DEPTH + (cell.time + TIME_MARGIN - self.start) as usize;
        line * WIDTH + cell.pad.pad() + PAD_MARGIN
    }

    fn cell_mut(&mut self, cell: Cell) -> &mut u16 {
        let index = self.index(cell);
        &mut self.cells[index]
    }

    fn around(&self, cell: Cell) -> Around<'_> {
        Around {
            cells: &self.cells,
            centre: self.index(cell),
        }
    }
}

/// A cell's neighbours, by offset in pad and time.
#[derive(Clone, Copy)]
struct Around<'a> {
    cells: &'a [u16],
    centre: usize,
}

impl Around<'_> {
    fn word(self, dp: isize, dt: isize) -> u16 {
        self.cells[self.centre.wrapping_add_signed(dt * WIDTH as isize + dp)]
    }

    fn charge(self, dp: isize, dt: isize) -> u16 {
        self.word(dp, dt) & !PEAK
    }

    fn is_peak(self, dp: isize, dt: isize) -> bool {
        self.word(dp, dt) & PEAK != 0
    }
}
