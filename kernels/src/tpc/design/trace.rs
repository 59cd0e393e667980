//! Which of the design's values the reference has too.

use std::sync::Arc;

use crate::design::{Margin, Step, Subject};
use crate::tpc::{Cell, Conditions, Digit, Pad, Reference, Settings, TimeFrame, noisy_pads};

fn digit(subject: &Subject<TimeFrame>) -> Option<Digit> {
    let [sector, row, pad, time] = subject.place;
    let pad = Pad::new(sector as usize, row as usize, pad as usize)?;
    let mut digits = subject.item.digits().iter().copied();
    digits.find(|digit| digit.cell == Cell { pad, time })
}

/// The digits of the subject's row within `reach` time bins, and its own place among them.
pub(super) fn surroundings(
    subject: &Subject<TimeFrame>,
    reach: u32,
) -> Option<(Vec<Digit>, usize)> {
    let centre = digit(subject)?.cell;
    let row_of = |cell: Cell| (cell.pad.sector(), cell.pad.row());
    let start = centre.time.saturating_sub(reach);
    let mut near = subject.item.digits().to_vec();
    near.retain(|d| row_of(d.cell) == row_of(centre) && d.cell.time.abs_diff(centre.time) <= reach);
    let row = near.iter().position(|digit| digit.cell == centre)?;
    near.iter_mut().for_each(|digit| digit.cell.time -= start);
    Some((near, row))
}

pub(super) fn annotate(
    settings: &Settings,
    conditions: &Arc<Conditions>,
    subject: &Subject<TimeFrame>,
    steps: &mut [Step],
) {
    let Some(Digit { cell, adc }) = digit(subject) else {
        return;
    };
    let reference = Reference::new(settings, conditions.clone());
    let reference = reference.expect("the design has loaded these settings");
    let noisy = noisy_pads(subject.item, conditions, settings);
    let peaks = reference.find_peaks(subject.item, &noisy);
    let peak = peaks.iter().find(|peak| peak.cell == cell);
    let counts = |charge: u16| f64::from(charge) / 16.0;
    let charge = conditions.gain(cell.pad).apply(adc);
    steps[0].pair("charge", counts(charge), Margin::NONE);
    for step in steps.iter_mut() {
        step.pair("is_peak", peak.is_some(), Margin::NONE);
    }
    if let Some(last) = steps.last_mut() {
        let charge = peak.map_or(0, |peak| peak.charge);
        last.pair("charge", counts(charge), Margin::NONE);
        last.pair("kept", peak.is_some_and(|peak| peak.kept), Margin::NONE);
    }
}
