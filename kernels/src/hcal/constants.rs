//! The constants of a channel that a study may change.

use std::slice::from_mut;

use super::{CAPACITORS, Channel, Conditions};
use crate::constants::Constant::{Key, Reals, Whole};
use crate::constants::{self, ConstantChanges, ConstantColumn, Constants};

#[rustfmt::skip]
const CONSTANTS: &Constants<Channel> = &[
    ("detid", Key(|c| c.cell.detid().0)),
    ("gain", Reals(CAPACITORS, |c| &mut c.gains)),
    ("response_correction", Reals(1, |c| from_mut(&mut c.response_correction))),
    ("pedestal", Reals(CAPACITORS, |c| &mut c.pedestals.means)),
    ("pedestal_width", Reals(CAPACITORS, |c| &mut c.pedestals.widths)),
    ("effective_pedestal", Reals(CAPACITORS, |c| &mut c.effective_pedestals.means)),
    ("effective_pedestal_width", Reals(CAPACITORS, |c| &mut c.effective_pedestals.widths)),
    ("fc_per_photoelectron", Reals(1, |c| from_mut(&mut c.fc_per_photoelectron))),
    ("noise_correlation", Reals(1, |c| from_mut(&mut c.noise_correlation))),
    ("quality", Whole(u32::MAX, |c| c.quality, |c, word| c.quality = word)),
    ("samples_to_add", Whole(15, |c| c.samples_to_add, |c, count| c.samples_to_add = count)),
    ("shape_id", Whole(511, |c| c.shape_id.into(), |c, id| c.shape_id = id as u16)),
];

pub(super) fn read(conditions: &Conditions) -> Vec<ConstantColumn> {
    constants::read(CONSTANTS, conditions.channels().to_vec())
}

pub(super) fn change(old: &Conditions, changes: &ConstantChanges) -> Result<Conditions, String> {
    let channels = constants::change(CONSTANTS, old.channels().to_vec(), changes)?;
    Conditions::new(channels, old.sipm_types().clone(), old.shapes().to_vec())
        .map_err(|error| error.to_string())
}
