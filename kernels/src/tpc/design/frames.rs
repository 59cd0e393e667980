//! Time frames as the hardware takes them: one region at a time, with what its noisy-pad check must see.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::NoisyPads;
use super::layout::Layout;
use crate::tpc::noisy::suspects;
use crate::tpc::{Cell, Digit, Pad, REGIONS, Settings, TimeFrame};

/// The digits that go through the hardware as one frame. They are of one region, and there is at least one.
pub(super) struct Run {
    /// Its position in the batch. A run without one is there only for the verdict that it leaves.
    pub frame: Option<usize>,
    pub digits: Vec<Digit>,
}

/// What [`NoisyPads::Previous`] remembers between batches. A suspect is a digit of a pad that may be noisy.
#[derive(Default)]
pub(super) struct Memory {
    /// Of the last whole frame, and of the pieces since.
    previous: Vec<Digit>,
    current: Vec<Digit>,
    /// The last run may have left a verdict.
    has_verdict: bool,
}

pub(super) struct Runs<'a> {
    pub layout: &'a Layout,
    pub form: NoisyPads,
    pub settings: &'a Settings,
    pub memory: &'a Mutex<Memory>,
}

impl Runs<'_> {
    /// A region's frames follow one another, so that they share their tables and run back to back.
    pub fn of(&self, frames: &[TimeFrame]) -> Vec<Run> {
        let by_frame = |(index, frame)| self.of_frame(index, frame);
        let mut runs: Vec<_> = frames
            .par_iter()
            .enumerate()
            .flat_map_iter(by_frame)
            .collect();
        runs.sort_by_key(|run| self.key(&run.digits[0]));
        match self.form {
            NoisyPads::Previous => self.with_preludes(frames, runs),
            NoisyPads::Exact | NoisyPads::Mask => runs,
        }
    }

    fn key(&self, digit: &Digit) -> (usize, usize) {
        (self.layout.region(digit.cell.pad), digit.cell.pad.sector())
    }

    fn beside(&self, digits: &[Digit], run: &[Digit]) -> Vec<Digit> {
        let key = self.key(&run[0]);
        digits
            .iter()
            .filter(|digit| self.key(digit) == key)
            .copied()
            .collect()
    }

    fn of_frame(&self, index: usize, frame: &TimeFrame) -> Vec<Run> {
        let by_region = |digits: &[Digit]| {
            let mut regions = [const { Vec::new() }; REGIONS];
            for digit in digits {
                regions[self.layout.region(digit.cell.pad)].push(*digit);
            }
            regions.into_iter().filter(|digits| !digits.is_empty())
        };
        let run = |mut digits: Vec<Digit>| {
            // A piece of a long frame lacks the frame's start, from which the design finds its verdict.
            let opening = self.beside(frame.carried_suspects(), &digits);
            if self.form == NoisyPads::Exact && !opening.is_empty() {
                merge(&mut digits, opening);
            }
            Run {
                frame: Some(index),
                digits,
            }
        };
        let sectors = Vec::from_iter(frame.sectors()).into_par_iter();
        sectors.flat_map_iter(by_region).map(run).collect()
    }

    /// One instance stands in for every region's. So before a run, it sees what mattered in the region's last frame.
    fn with_preludes(&self, frames: &[TimeFrame], runs: Vec<Run>) -> Vec<Run> {
        let memory = &mut *self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let of_frame = |frame: &TimeFrame| {
            Vec::from_iter(
                frame
                    .openings()
                    .flat_map(|digits| suspects(digits, self.settings)),
            )
        };
        let own: Vec<_> = frames.par_iter().map(of_frame).collect();
        let mut earlier = Vec::new();
        for (frame, own) in frames.iter().zip(&own) {
            earlier.push(memory.previous.clone());
            merge(&mut memory.current, own.clone());
            if frame.is_last() {
                memory.previous = std::mem::take(&mut memory.current);
            }
        }
        let mut all = Vec::new();
        for run in runs {
            let of_region = |frames: &[Vec<Digit>]| {
                self.beside(run.frame.map_or(&[], |at| &frames[at]), &run.digits)
            };
            let mut digits = of_region(&earlier);
            if std::mem::replace(&mut memory.has_verdict, !of_region(&own).is_empty())
                && digits.is_empty()
            {
                digits.push(nothing(run.digits[0].cell.pad));
            }
            all.extend((!digits.is_empty()).then_some(Run {
                frame: None,
                digits,
            }));
            all.push(run);
        }
        all
    }
}

fn nothing(pad: Pad) -> Digit {
    let cell = Cell { pad, time: 0 };
    Digit { cell, adc: 0 }
}

/// Both are in cell order, and agree where they share a cell.
fn merge(digits: &mut Vec<Digit>, more: Vec<Digit>) {
    digits.extend(more);
    digits.sort_by_key(|digit| digit.cell);
    digits.dedup();
}
