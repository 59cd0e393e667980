//! What a TPC design file sets.

use serde::{Deserialize, Deserializer, Serialize};

use crate::SettingsError;
use crate::design::{design_keys, require_within};
use crate::settings::deserialize_name;
use crate::tpc::{MAX_PADS_IN_ROW, MAX_TIME_BIN};

/// Those that O2 looks at by default.
const USUAL_BINS: usize = 992;
/// No frame is longer.
pub(super) const MOST_BINS: usize = MAX_TIME_BIN as usize + 1;

/// Which pads hold no peak, besides those of the conditions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NoisyPads {
    /// Those that the frame's own first bins show to be noisy, as in O2.
    #[default]
    Exact,
    /// Those that the previous frame showed to be.
    Previous,
    /// No others.
    Mask,
}

impl<'de> Deserialize<'de> for NoisyPads {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let position = deserialize_name(deserializer, "form", &["exact", "previous", "mask"])?;
        Ok([Self::Exact, Self::Previous, Self::Mask][position])
    }
}

design_keys! {
    keys {
        /// Pads in a cycle
        lanes: usize = 40, within 2..=MAX_PADS_IN_ROW;
        /// Noisy pads: "exact" finds them as O2 does, "previous" in the frame before, and "mask" not at all
        noisy_pads: NoisyPads = NoisyPads::Exact;
        /// The most time bins in which they are looked for
        noisy_bins: Option<usize> = None;
        /// Adds charge sharing and clusters. The output is then a list of peaks
        clusters: bool = false;
        /// The pads of a time bin may arrive in any order, which the tables hold
        link_order: bool = false;
    }
    check check;
}

fn check(parameters: &Parameters) -> Result<(), SettingsError> {
    require_within("noisy_bins", parameters.bins(), 1..=MOST_BINS)
}

impl Parameters {
    pub(super) fn bins(&self) -> usize {
        self.noisy_bins.unwrap_or(USUAL_BINS)
    }
}
