//! The peak finder's thresholds, and how raw pages are read.

use serde::{Deserialize, Deserializer, Serialize};

use crate::settings::{deserialize_name, require};
use crate::{KernelSettings, SettingsError};

/// How a charge is compared with `cf_qmax_cutoff`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CutoffRule {
    /// Its whole ADC counts must exceed the cutoff.
    #[default]
    Integer,
    /// It must exceed the cutoff, as in O2 until October 2024.
    Fractional,
}

impl<'de> Deserialize<'de> for CutoffRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let position = deserialize_name(deserializer, "rule", &["integer", "fractional"])?;
        Ok([Self::Integer, Self::Fractional][position])
    }
}

/// Charges are in whole ADC counts. The defaults are O2's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    pub cf_qmax_cutoff: u8,
    pub qmax_cutoff_rule: CutoffRule,
    /// How far below a peak a dip must lie.
    pub cf_noise_suppression_epsilon: u8,
    /// The same, in 255ths of the peak.
    pub cf_noise_suppression_epsilon_relative: u8,
    /// For clusters, as are the next four.
    pub cf_inner_threshold: u8,
    pub cf_qtot_cutoff: u8,
    pub cf_qmax_cutoff_single_time: u8,
    pub cf_qmax_cutoff_single_pad: u8,
    pub cf_min_split_num: u8,
    /// Occupied bins per thousand that make a pad noisy; 0 for no limit.
    pub max_time_bin_above_threshold_in_1000_bin: u16,
    /// Consecutive occupied bins that make a pad noisy; 0 for no limit.
    pub max_consec_time_bin_above_threshold: u16,
    /// A pad that reaches this charge is not noisy; 0 for no exception.
    pub noisy_pad_saturation_threshold: u16,
    /// The noisy-pad check looks at this many bins, less 8.
    pub fragment_length: u32,
    /// The zero-suppression version of raw pages. By default that of most pages.
    pub zs_version: Option<u8>,
    /// The orbit at which time starts. By default what the pages mark, or else their lowest.
    pub first_orbit: Option<u32>,
    /// Cuts bare pages into time frames of this many orbits. By default only their marks cut them.
    pub orbits_per_frame: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cf_qmax_cutoff: 3,
            qmax_cutoff_rule: CutoffRule::Integer,
            cf_noise_suppression_epsilon: 10,
            cf_noise_suppression_epsilon_relative: 76,
            cf_inner_threshold: 0,
            cf_qtot_cutoff: 5,
            cf_qmax_cutoff_single_time: 0,
            cf_qmax_cutoff_single_pad: 0,
            cf_min_split_num: 1,
            max_time_bin_above_threshold_in_1000_bin: 500,
            max_consec_time_bin_above_threshold: 200,
            noisy_pad_saturation_threshold: 700,
            fragment_length: 1000,
            zs_version: None,
            first_orbit: None,
            orbits_per_frame: None,
        }
    }
}

impl KernelSettings for Settings {
    const ALIASES: &[(&str, &str)] = &[("overrideClusterizerFragmentLen", "fragment_length")];

    fn validate(&self) -> Result<(), SettingsError> {
        let version = self.zs_version.unwrap_or(1);
        let orbits = self.orbits_per_frame.unwrap_or(1);
        require(
            self.fragment_length > 16,
            "fragment_length",
            "must be above 16",
        )?;
        require(
            (1..=4).contains(&version),
            "zs_version",
            "must be from 1 to 4",
        )?;
        require(
            (1..=32768).contains(&orbits),
            "orbits_per_frame",
            "must be from 1 to 32768",
        )
    }
}
