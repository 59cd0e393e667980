//! The fit's parameters.

use serde::{Deserialize, Deserializer, Serialize};

use crate::settings::{require, require_numbers};
use crate::{KernelSettings, Mode, SettingsError};

/// Times are in ns and energies in GeV. The defaults are CMSSW's, apart from `mode`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// `Corrected` fits no digi with a readout error, and no channel that is off, masked or dead.
    pub mode: Mode,
    /// The start of the SiPM saturation sum, relative to the sample of interest.
    pub sipm_qts_shift: i8,
    /// The end of that sum, likewise. It is not a count.
    pub sipm_qnts_to_sum: i8,
    /// The start of the method 0 sum, likewise.
    pub first_sample_shift: i8,
    pub use_effective_pedestals: bool,
    /// Added to every pulse's time.
    pub mean_time: f32,
    pub time_sigma_sipm: f32,
    pub time_sigma_hpd: f32,
    /// The energy that the sample of interest must exceed for the fit to run.
    pub ts4_thresh: f32,
    pub apply_time_slew: bool,
    #[serde(deserialize_with = "medium_slew")]
    pub tzero_time_slew: f32,
    #[serde(deserialize_with = "medium_slew")]
    pub slope_time_slew: f32,
    #[serde(deserialize_with = "medium_slew")]
    pub tmax_time_slew: f32,
    /// A buffer size of CMSSW, with no effect here.
    pub max_time_samples: u32,
    /// A launch size of CMSSW, with no effect here.
    pub kprep1d_channels_per_block: u32,
    /// A launch size of CMSSW, with no effect here.
    pub kernel_minimize_threads: Vec<u32>,
}

/// CMSSW lists a slow, a medium and a fast value, and always takes the medium one.
fn medium_slew<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number, or CMSSW's list of three")]
    enum Slew {
        One(f32),
        Three([f32; 3]),
    }
    let (Slew::One(value) | Slew::Three([_, value, _])) = Slew::deserialize(deserializer)?;
    Ok(value)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            sipm_qts_shift: 0,
            sipm_qnts_to_sum: 3,
            first_sample_shift: 0,
            use_effective_pedestals: true,
            mean_time: 0.0,
            time_sigma_sipm: 2.5,
            time_sigma_hpd: 5.0,
            ts4_thresh: 0.0,
            apply_time_slew: true,
            tzero_time_slew: 11.977461,
            slope_time_slew: -1.5610227,
            tmax_time_slew: 10.0,
            max_time_samples: 10,
            kprep1d_channels_per_block: 32,
            kernel_minimize_threads: vec![16, 1, 1],
        }
    }
}

impl KernelSettings for Settings {
    const ALIASES: &[(&str, &str)] = &[
        ("tzeroTimeSlewParameters", "tzero_time_slew"),
        ("slopeTimeSlewParameters", "slope_time_slew"),
        ("tmaxTimeSlewParameters", "tmax_time_slew"),
    ];

    fn mode(&self) -> Option<Mode> {
        Some(self.mode)
    }

    fn validate(&self) -> Result<(), SettingsError> {
        // Together these keep every pulse later than -148 ns, where the template tables end.
        for (key, value, low, high) in [
            ("mean_time", self.mean_time, -90.0, 90.0),
            ("time_sigma_sipm", self.time_sigma_sipm, 0.0, 50.0),
            ("time_sigma_hpd", self.time_sigma_hpd, 0.0, 50.0),
            ("tmax_time_slew", self.tmax_time_slew, 0.0, 100.0),
        ] {
            let problem = format!("must be from {low} to {high} ns, not {value}");
            require((low..=high).contains(&value), key, problem)?;
        }
        require_numbers("ts4_thresh", &[self.ts4_thresh])?;
        require_numbers("tzero_time_slew", &[self.tzero_time_slew])?;
        require_numbers("slope_time_slew", &[self.slope_time_slew])
    }
}
