//! CMS HCAL's files.

mod conditions;
mod digis;

use std::path::Path;

use pulsegate_kernels::hcal::{Conditions, Digi, Settings};

use crate::{Case, EventReader, Result};

pub use conditions::read_conditions;

/// Reads a folder with `digis.csv`.
pub fn read_case(path: &Path) -> Result<Case<Settings, Conditions, Digi>> {
    Case::read(path, read_conditions, |folder, _| {
        digis::open(folder.require("digis.csv")?)?.read_all()
    })
}
