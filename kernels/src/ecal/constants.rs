//! The constants of a crystal that a study may change.

use std::slice::from_mut;

use super::{Conditions, Crystal, FrontEnd};
use crate::constants::Constant::{Key, Reals, Whole};
use crate::constants::{self, ConstantChanges, ConstantColumn, Constants};

#[rustfmt::skip]
const CONSTANTS: &Constants<Crystal> = &[
    ("detid", Key(|c| c.position.detid().0)),
    ("intercalib", Reals(1, |c| from_mut(&mut c.intercalib))),
    ("time_calib", Reals(1, |c| from_mut(&mut c.time_calib))),
    ("channel_status", Whole(0xffff, |c| c.channel_status.into(), |c, word| c.channel_status = word as u16)),
    ("laser", Reals(3, |c| &mut c.laser)),
    ("linear", Reals(3, |c| &mut c.linear)),
    ("laser_ref", Reals(1, |c| from_mut(&mut c.laser_ref))),
    ("laser_alpha", Reals(1, |c| from_mut(&mut c.laser_alpha))),
    ("mean_x12", Reals(1, |c| of_front_end(c, |f| &mut f.mean_x12))),
    ("mean_x6", Reals(1, |c| of_front_end(c, |f| &mut f.mean_x6))),
    ("mean_x1", Reals(1, |c| of_front_end(c, |f| &mut f.mean_x1))),
    ("gain12_over6", Reals(1, |c| of_front_end(c, |f| &mut f.gain12_over6))),
    ("gain6_over1", Reals(1, |c| of_front_end(c, |f| &mut f.gain6_over1))),
];

fn of_front_end(crystal: &mut Crystal, field: fn(&mut FrontEnd) -> &mut f32) -> &mut [f32] {
    let value = crystal.front_end.as_mut().map(field);
    value.map(from_mut).unwrap_or_default()
}

pub(super) fn read(conditions: &Conditions) -> Vec<ConstantColumn> {
    constants::read(CONSTANTS, conditions.crystals().to_vec())
}

pub(super) fn change(old: &Conditions, changes: &ConstantChanges) -> Result<Conditions, String> {
    let crystals = constants::change(CONSTANTS, old.crystals().to_vec(), changes)?;
    Ok(old.with_crystals(crystals))
}
