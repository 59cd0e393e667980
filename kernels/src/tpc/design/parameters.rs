//! What a TPC design file sets.

use serde::{Deserialize, Serialize};

use crate::design::{DESIGN_FILE_VERSION, DesignParameters, Key, require_version, require_within};
use crate::settings::require;
use crate::tpc::MAX_PADS_IN_ROW;
use crate::{KernelSettings, SettingsError};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Parameters {
    pub version: u32,
    /// Pads in a clock cycle.
    pub lanes: usize,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            version: DESIGN_FILE_VERSION,
            lanes: 40,
        }
    }
}

impl KernelSettings for Parameters {
    const ALIASES: &[(&str, &str)] = &[];

    fn validate(&self) -> Result<(), SettingsError> {
        require_version(self.version)?;
        require_within("lanes", self.lanes, 2, MAX_PADS_IN_ROW)
    }
}

impl DesignParameters for Parameters {
    const DEFAULT_CAPACITY: usize = 0;
    const KEYS: &[Key] = &[Key::fixed("lanes", "Pads in a cycle")];

    fn capacity(&self) -> Option<usize> {
        Some(0)
    }

    fn set_capacity(&mut self, _: usize) -> Result<(), SettingsError> {
        require(
            false,
            "capacity",
            "does not apply to the TPC, whose design holds one readout region",
        )
    }
}
