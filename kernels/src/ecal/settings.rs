//! The energy stage's switches and limits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{PHASE2_SAMPLES, Part, RecoFlag, STATUS_CODES, StatusCode, Timing};
use crate::settings::{deserialize_name, require, require_numbers};
use crate::{KernelSettings, Mode, SettingsError};

/// What finds a Phase 1 digi's amplitude.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AmplitudeMethod {
    #[default]
    Weights,
    Multifit,
}

impl<'de> Deserialize<'de> for AmplitudeMethod {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok([Self::Weights, Self::Multifit]
            [deserialize_name(deserializer, "method", &["weights", "multifit"])?])
    }
}

/// The defaults are CMSSW's, apart from `mode`. As there, the `vfe` and `fe` switches have no effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    pub mode: Mode,
    pub is_phase2: bool,
    pub amplitude_method: AmplitudeMethod,
    /// Where the conditions have no linear corrections, they are taken as 1.
    pub linear_corrections_optional: bool,
    pub kill_dead_channels: bool,
    pub recover_eb_isolated_channels: bool,
    pub recover_ee_isolated_channels: bool,
    pub recover_eb_vfe: bool,
    pub recover_ee_vfe: bool,
    pub recover_eb_fe: bool,
    pub recover_ee_fe: bool,
    pub eb_laser_min: f32,
    pub eb_laser_max: f32,
    pub ee_laser_min: f32,
    pub ee_laser_max: f32,
    /// In `corrected`: the seconds that an event may lie before or after the laser's measurements.
    pub laser_max_age: u32,
    pub channel_status_to_be_excluded: Vec<StatusCode>,
    /// For the Phase 2 amplitude.
    pub weights: Vec<f32>,
    /// For the Phase 2 jitter. In `corrected` their sum is minus the amplitude times the delay in ns.
    pub time_weights: Vec<f32>,
    #[serde(flatten)]
    pub timing: Timing,
    pub flags_map_db_reco: BTreeMap<RecoFlag, Vec<StatusCode>>,
}

/// What a status code does to a hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StatusRule {
    /// The hit is excluded or killed, and keeps only `flag_bits`.
    pub dropped: bool,
    /// The flags that the hit starts with.
    pub flag_bits: u32,
    /// The energy becomes 0, and all else stays.
    pub zeroed: bool,
}

impl Settings {
    pub fn is_multifit(&self) -> bool {
        self.amplitude_method == AmplitudeMethod::Multifit
    }

    pub(crate) fn for_multifit(&self) -> Self {
        Self {
            amplitude_method: AmplitudeMethod::Multifit,
            ..self.clone()
        }
    }

    pub(crate) fn for_weights(&self) -> Self {
        Self {
            amplitude_method: AmplitudeMethod::Weights,
            ..self.clone()
        }
    }

    /// So that the weights never stand in for the multifit.
    pub(super) fn require_weights(&self) -> Result<(), SettingsError> {
        require(
            !self.is_multifit(),
            "amplitude_method",
            "is `multifit`, which is the kernel `Multifit` and not `Ecal`",
        )?;
        self.validate()
    }

    /// The rule for each status code in one part.
    pub(crate) fn status_table(&self, part: Part) -> [StatusRule; STATUS_CODES] {
        const KILLING_FLAGS: u32 = 0x3f00;
        let recover_isolated = match part {
            Part::Barrel => self.recover_eb_isolated_channels,
            Part::Endcap => self.recover_ee_isolated_channels,
        };
        std::array::from_fn(|number| {
            let code = StatusCode(number as u8);
            if self.channel_status_to_be_excluded.contains(&code) {
                return StatusRule {
                    dropped: true,
                    ..StatusRule::default()
                };
            }
            let listed = self
                .flags_map_db_reco
                .iter()
                .find(|(_, codes)| codes.contains(&code));
            let flag_bits = match (listed, self.mode) {
                (None | Some((&RecoFlag::GOOD, _)), _) => 0,
                (Some((flag, _)), Mode::Portable) => flag.bit(),
                (Some((flag, _)), Mode::Corrected) => flag.mask(),
            };
            let isolated = matches!(number, 10 | 11);
            StatusRule {
                dropped: self.kill_dead_channels && flag_bits & KILLING_FLAGS != 0,
                flag_bits,
                zeroed: number == 12 || (isolated && self.kill_dead_channels && !recover_isolated),
            }
        })
    }

    /// The lowest and the highest laser correction that is not flagged as poor.
    pub(crate) fn laser_limits(&self, part: Part) -> (f32, f32) {
        match part {
            Part::Barrel => (self.eb_laser_min, self.eb_laser_max),
            Part::Endcap => (self.ee_laser_min, self.ee_laser_max),
        }
    }

    /// ns between samples.
    pub(crate) fn sample_period(&self) -> f64 {
        if self.is_phase2 { 6.25 } else { 25.0 }
    }

    /// `weights` and `time_weights`, cut or padded with zeros to a digi's length.
    pub(crate) fn phase2_weights(&self) -> [[f32; PHASE2_SAMPLES]; 2] {
        [&self.weights, &self.time_weights]
            .map(|list| std::array::from_fn(|i| list.get(i).copied().unwrap_or(0.0)))
    }

    /// Whether the Phase 2 weights can give a time that is the same for a pulse of any height.
    /// For that both lists must weigh something, and neither may weigh the pedestal.
    pub(crate) fn phase2_weights_give_time(&self) -> bool {
        const MAX_PEDESTAL_SHARE: f32 = 1e-3;
        self.phase2_weights().iter().all(|row| {
            let size: f32 = row.iter().map(|weight| weight.abs()).sum();
            row.iter().sum::<f32>().abs() < MAX_PEDESTAL_SHARE * size
        })
    }
}

impl Default for Settings {
    fn default() -> Self {
        let codes = |numbers: &[u8]| numbers.iter().copied().map(StatusCode).collect();
        Self {
            mode: Mode::default(),
            is_phase2: false,
            amplitude_method: AmplitudeMethod::default(),
            timing: Timing::default(),
            linear_corrections_optional: false,
            kill_dead_channels: true,
            recover_eb_isolated_channels: false,
            recover_ee_isolated_channels: false,
            recover_eb_vfe: false,
            recover_ee_vfe: false,
            recover_eb_fe: true,
            recover_ee_fe: true,
            eb_laser_min: 0.5,
            eb_laser_max: 3.0,
            ee_laser_min: 0.5,
            ee_laser_max: 8.0,
            laser_max_age: 86_400,
            channel_status_to_be_excluded: codes(&[1, 3, 4, 8, 9, 10, 11, 12, 13, 14]),
            weights: vec![
                -0.121016, -0.119899, -0.120923, -0.0848959, 0.261041, 0.509881, 0.373591,
                0.134899, -0.0233605, -0.0913195, -0.112452, -0.118596, -0.121737, -0.121737,
                -0.121737, -0.121737,
            ],
            time_weights: vec![
                0.429452, 0.442762, 0.413327, 0.858327, 4.42324, 2.04369, -3.42426, -4.16258,
                -2.36061, -0.725371, 0.0727267, 0.326005, 0.402035, 0.404287, 0.434207, 0.422775,
            ],
            flags_map_db_reco: BTreeMap::from([
                (RecoFlag::GOOD, codes(&[0, 1, 2, 3])),
                (RecoFlag::NOISY, codes(&[4, 8, 9])),
                (RecoFlag::NEIGHBOURS_RECOVERED, codes(&[10, 11, 12])),
                (RecoFlag::TOWER_RECOVERED, codes(&[13])),
                (RecoFlag::DEAD, codes(&[14])),
            ]),
        }
    }
}

impl KernelSettings for Settings {
    const ALIASES: &[(&str, &str)] = &[("shouldRunTimingComputation", "run_timing")];

    fn mode(&self) -> Option<Mode> {
        Some(self.mode)
    }

    fn validate(&self) -> Result<(), SettingsError> {
        require(
            !(self.is_multifit() && self.is_phase2),
            "amplitude_method",
            "cannot be `multifit` with is_phase2: the multifit is for Phase 1 digis",
        )?;
        self.timing.validate()?;
        require_numbers("eb_laser_min", &[self.eb_laser_min])?;
        require_numbers("eb_laser_max", &[self.eb_laser_max])?;
        require_numbers("ee_laser_min", &[self.ee_laser_min])?;
        require_numbers("ee_laser_max", &[self.ee_laser_max])?;
        require_numbers("weights", &self.weights)?;
        require_numbers("time_weights", &self.time_weights)?;
        for code in (0..STATUS_CODES as u8).map(StatusCode) {
            let lists = self.flags_map_db_reco.values();
            let flags = lists.filter(|codes| codes.contains(&code)).count();
            let problem = format!("lists {} under two flags", code.name());
            require(flags < 2, "flags_map_db_reco", problem)?;
        }
        Ok(())
    }
}
