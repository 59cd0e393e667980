//! CMS ECAL's files.

mod conditions;
mod inputs;

use std::path::Path;

use pulsegate_kernels::ecal::{Conditions, Input, Settings};

use crate::{Case, EventReader, Result};

pub use conditions::{Tables, read_conditions};

/// Reads a folder with `hits.csv` or `digis.csv`.
pub fn read_case(path: &Path) -> Result<Case<Settings, Conditions, Input>> {
    Case::read(path, read_conditions, |folder, _| {
        let hits = folder.find("hits.csv")?;
        let source = hits.map_or_else(|| folder.require("digis.csv"), Ok)?;
        inputs::open(source, false)?.read_all()
    })
}
