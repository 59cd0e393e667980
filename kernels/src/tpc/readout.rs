//! The ALICE time projection chamber. An event is a time frame, and has that frame as its one item. A long
//! frame comes in pieces, as several events of one number.

use super::{Cell, Conditions, MAX_PADS_IN_ROW, ROWS, Settings, TimeFrame};
use crate::synthetic::Recipe;
use crate::{ConstantChanges, ConstantColumn, Detector, MapPoint, Place, Properties};

#[derive(Clone, Copy, Debug)]
pub struct Readout;

impl From<Cell> for Place {
    #[inline]
    fn from(Cell { pad, time }: Cell) -> Self {
        [
            pad.sector() as u32,
            pad.row() as u32,
            pad.pad() as u32,
            time,
        ]
    }
}

impl Detector for Readout {
    const PROPERTIES: Properties = Properties {
        place_columns: &["sector", "row", "pad", "time"],
        is_framed: true,
        channel: |[_, row, pad, _]| row << 8 | pad,
        ..Properties::of_channels(locate)
    };

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = TimeFrame;

    #[inline]
    fn size(frame: &TimeFrame) -> usize {
        frame.own_digits().len()
    }

    fn ends_event(frames: &[TimeFrame]) -> bool {
        frames.iter().all(TimeFrame::is_last)
    }

    #[inline]
    fn place(frame: &TimeFrame) -> Option<Place> {
        let highest = frame.own_digits().iter().max_by_key(|digit| digit.adc)?;
        Some(highest.cell.into())
    }

    fn covers(frame: &TimeFrame, place: Place) -> bool {
        let in_cell_order = |[sector, row, pad, time]: Place| [sector, time, row, pad];
        let last = frame.own_digits().last();
        last.is_some_and(|last| {
            frame.is_last() || in_cell_order(place) <= in_cell_order(last.cell.into())
        })
    }

    fn constants(conditions: &Conditions) -> Vec<ConstantColumn> {
        super::constants::read(conditions)
    }

    fn with_constants(old: &Conditions, changes: &ConstantChanges) -> Result<Conditions, String> {
        super::constants::change(old, changes)
    }

    fn check_recipe(settings: &Settings, recipe: &Recipe) -> Result<(), String> {
        super::synthetic::check(settings, recipe)
    }
}

fn locate(channel: u32) -> Option<MapPoint> {
    Some(MapPoint {
        map: "All sectors".into(),
        axes: [
            ("pad", -1..MAX_PADS_IN_ROW as i32),
            ("row", -1..ROWS as i32),
        ],
        point: ((channel & 0xff) as i32, (channel >> 8) as i32),
    })
}
