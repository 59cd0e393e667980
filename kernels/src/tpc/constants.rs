//! The constants of a pad that a study may change.

use std::slice::from_mut;

use super::{Conditions, GainCode, Pad, SECTORS};
use crate::constants::Constant::{Key, Reals, Whole};
use crate::constants::{self, ConstantChanges, ConstantColumn, Constants};

struct Row {
    pad: Pad,
    gain: f32,
    is_noisy: bool,
}

#[rustfmt::skip]
const CONSTANTS: &Constants<Row> = &[
    ("sector", Key(|row| row.pad.sector() as u32)),
    ("row", Key(|row| row.pad.row() as u32)),
    ("pad", Key(|row| row.pad.pad() as u32)),
    ("gain", Reals(1, |row| from_mut(&mut row.gain))),
    ("noisy", Whole(1, |row| row.is_noisy.into(), |row, flag| row.is_noisy = flag == 1)),
];

fn rows(conditions: &Conditions) -> Vec<Row> {
    let row = |pad| Row {
        pad,
        gain: conditions.gain(pad).factor(),
        is_noisy: conditions.noisy().contains(pad),
    };
    (0..SECTORS).flat_map(Pad::in_sector).map(row).collect()
}

pub(super) fn read(conditions: &Conditions) -> Vec<ConstantColumn> {
    constants::read(CONSTANTS, rows(conditions))
}

pub(super) fn change(old: &Conditions, changes: &ConstantChanges) -> Result<Conditions, String> {
    let mut conditions = Conditions::default();
    for row in constants::change(CONSTANTS, rows(old), changes)? {
        let code = GainCode::new(row.gain).filter(|_| (0.0..=2.0).contains(&row.gain));
        let beyond = || format!("{}: the gain {} is not from 0 to 2", row.pad, row.gain);
        conditions.set_gain(row.pad, code.ok_or_else(beyond)?);
        if row.is_noisy {
            conditions.set_noisy(row.pad);
        }
    }
    Ok(conditions)
}
