//! The digits around a cell, and which of them are peaks.

use super::{Conditions, Digit, Peak, TimeFrame};
use crate::{Cells, Picture, Place, ShownDigit};

/// A verdict depends on charges up to this many time bins away, and on fewer pads.
const REACH: u32 = 4;

pub(super) fn draw(
    conditions: &Conditions,
    frame: &TimeFrame,
    centre: Place,
    peaks: &[Peak],
) -> Picture {
    let [sector, row, pad, time] = centre;
    let shown = |&Digit { cell, adc }: &Digit| {
        let [its_sector, its_row, its_pad, its_time] = cell.into();
        let is_near = its_pad.abs_diff(pad).max(its_time.abs_diff(time)) <= REACH;
        ((its_sector, its_row) == (sector, row) && is_near).then(|| ShownDigit {
            cell: [its_pad as i32, its_time as i32],
            charge: f32::from(conditions.gain(cell.pad).apply(adc)) / 16.0,
            kept: (peaks.iter().find(|peak| peak.cell == cell)).map(|peak| peak.kept),
        })
    };
    Picture::Cells(Cells {
        centre: [pad, time].map(|number| number.min(1 << 30) as i32),
        reach: REACH as i32,
        digits: frame.digits().iter().filter_map(shown).collect(),
    })
}
