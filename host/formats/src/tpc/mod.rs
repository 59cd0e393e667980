//! The ALICE TPC's files.

mod conditions;
mod digits;

use std::path::Path;

use pulsegate_kernels::tpc::{Conditions, Settings, TimeFrame};

use crate::{Case, EventReader, Result};

pub use conditions::read_conditions;

/// Bunch crossings.
const BC_PER_ORBIT: u64 = 3564;
const BC_PER_BIN: u64 = 8;

/// Reads a folder with `digits.csv`. Each event has one item, its time frame.
pub fn read_case(path: &Path) -> Result<Case<Settings, Conditions, TimeFrame>> {
    Case::read(path, read_conditions, |folder, settings| {
        digits::Digits::open(folder.require("digits.csv")?, settings)?.read_all()
    })
}
