//! Which of the design's values the reference has too.

use super::{FixedPoint, Loaded};
use crate::design::{Job, Margin, Step, Subject, Traced};
use crate::tpc::{Cell, Digit, Pad, Reference, Settings, TimeFrame, noisy_pads};

/// A verdict depends on charges up to this many time bins away.
const REACH: u32 = 4;

fn digit(subject: &Subject<TimeFrame>) -> Option<Digit> {
    let [sector, row, pad, time] = subject.place;
    let pad = Pad::new(sector as usize, row as usize, pad as usize)?;
    let mut digits = subject.item.digits().iter().copied();
    digits.find(|digit| digit.cell == Cell { pad, time })
}

impl Traced for FixedPoint {
    fn isolate(&self, loaded: &Loaded, subject: &Subject<TimeFrame>) -> Option<(Job, usize)> {
        let centre = digit(subject)?.cell;
        let row_of = |cell: Cell| (cell.pad.sector(), cell.pad.row());
        let start = centre.time.saturating_sub(REACH);
        let mut near = subject.item.digits().to_vec();
        near.retain(|d| {
            row_of(d.cell) == row_of(centre) && d.cell.time.abs_diff(centre.time) <= REACH
        });
        let row = near.iter().position(|digit| digit.cell == centre)?;
        near.iter_mut().for_each(|digit| digit.cell.time -= start);
        let noisy = noisy_pads(subject.item, &loaded.conditions, &loaded.settings);
        Some((self.job(loaded, Some(&noisy), &near), row))
    }

    fn annotate(
        loaded: &Loaded,
        settings: &Settings,
        subject: &Subject<TimeFrame>,
        steps: &mut Vec<Step>,
    ) {
        let Some(Digit { cell, adc }) = digit(subject) else {
            return;
        };
        let reference = Reference::new(settings, loaded.conditions.clone());
        let reference = reference.expect("the design has loaded these settings");
        let noisy = noisy_pads(subject.item, &loaded.conditions, settings);
        let peaks = reference.find_peaks(subject.item, &noisy);
        let peak = peaks.iter().find(|peak| peak.cell == cell);
        let counts = |charge: u16| f64::from(charge) / 16.0;
        let charge = loaded.conditions.gain(cell.pad).apply(adc);
        steps[0].pair("charge", counts(charge), Margin::NONE);
        for step in steps.iter_mut() {
            step.pair("is_peak", peak.is_some(), Margin::NONE);
        }
        if let Some(last) = steps.last_mut() {
            last.pair(
                "charge",
                counts(peak.map_or(0, |peak| peak.charge)),
                Margin::NONE,
            );
            last.pair("kept", peak.is_some_and(|peak| peak.kept), Margin::NONE);
        }
    }
}
