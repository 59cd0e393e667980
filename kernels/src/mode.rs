//! Whether the calorimeters give the right result, or the one that CMSSW's portable code gives.

use serde::{Deserialize, Deserializer, Serialize};

use crate::settings::deserialize_name;

/// Whether the slips of CMSSW's portable code are reproduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// As CMSSW computes, for a sign-off against its hits.
    Portable,
    /// The physically right result, or a status that says why there is none.
    #[default]
    Corrected,
}

impl Mode {
    pub fn is_corrected(self) -> bool {
        self == Self::Corrected
    }
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let position = deserialize_name(deserializer, "mode", &["portable", "corrected"])?;
        Ok([Self::Portable, Self::Corrected][position])
    }
}
