//! The settings of the ratio method, which gives the multifit its time.

use serde::{Deserialize, Serialize};

use super::Part;
use crate::SettingsError;
use crate::settings::{require, require_numbers};

/// Each key is there for the barrel and for the endcaps. The defaults are CMSSW's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Timing {
    pub run_timing: bool,
    /// Alpha and beta of the pulse's shape.
    pub eb_amplitude_fit_parameters: Vec<f32>,
    pub ee_amplitude_fit_parameters: Vec<f32>,
    /// A polynomial from two neighbours' ratio to the time, the lowest power first.
    pub eb_time_fit_parameters: Vec<f32>,
    pub ee_time_fit_parameters: Vec<f32>,
    /// The ratios for which that holds.
    pub eb_time_fit_limits: Vec<f64>,
    pub ee_time_fit_limits: Vec<f64>,
    /// The least error of a time, in ns.
    pub eb_time_constant_term: f64,
    pub ee_time_constant_term: f64,
    /// The error in ns of a pulse as high as the noise.
    pub eb_time_nconst: f64,
    pub ee_time_nconst: f64,
    /// A pulse of fewer times the noise is never out of time.
    pub eb_amplitude_threshold: f64,
    pub ee_amplitude_threshold: f64,
    /// In errors: late and early, and both again for a large pulse with a gain switch.
    pub eb_out_of_time_thresholds: Vec<f64>,
    pub ee_out_of_time_thresholds: Vec<f64>,
}

/// Those of one part.
pub(crate) struct PartTiming<'a> {
    pub shape: [f32; 2],
    pub polynomial: &'a [f32],
    pub ratio_limits: &'a [f64],
    pub constant_term: f64,
    pub noise_term: f64,
    pub threshold: f64,
    pub out_of_time: &'a [f64],
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            run_timing: true,
            eb_amplitude_fit_parameters: vec![1.138, 1.652],
            ee_amplitude_fit_parameters: vec![1.89, 1.4],
            eb_time_fit_parameters: vec![
                -2.015452, 3.130702, -12.3473, 41.88921, -82.83944, 91.01147, -50.35761, 11.05621,
            ],
            ee_time_fit_parameters: vec![
                -2.390548, 3.553628, -17.62341, 67.67538, -133.213, 140.7432, -75.41106, 16.20277,
            ],
            eb_time_fit_limits: vec![0.2, 1.4],
            ee_time_fit_limits: vec![0.2, 1.4],
            eb_time_constant_term: 0.6,
            ee_time_constant_term: 1.0,
            eb_time_nconst: 28.5,
            ee_time_nconst: 31.8,
            eb_amplitude_threshold: 10.0,
            ee_amplitude_threshold: 10.0,
            eb_out_of_time_thresholds: vec![5.0; 4],
            ee_out_of_time_thresholds: vec![1000.0; 4],
        }
    }
}

impl Timing {
    /// They must be valid.
    pub(crate) fn of(&self, part: Part) -> PartTiming<'_> {
        let part = part as usize;
        let shape = [
            &self.eb_amplitude_fit_parameters,
            &self.ee_amplitude_fit_parameters,
        ][part];
        PartTiming {
            shape: [shape[0], shape[1]],
            polynomial: [&self.eb_time_fit_parameters, &self.ee_time_fit_parameters][part],
            ratio_limits: [&self.eb_time_fit_limits, &self.ee_time_fit_limits][part],
            constant_term: [self.eb_time_constant_term, self.ee_time_constant_term][part],
            noise_term: [self.eb_time_nconst, self.ee_time_nconst][part],
            threshold: [self.eb_amplitude_threshold, self.ee_amplitude_threshold][part],
            out_of_time: [
                &self.eb_out_of_time_thresholds,
                &self.ee_out_of_time_thresholds,
            ][part],
        }
    }

    pub(super) fn validate(&self) -> Result<(), SettingsError> {
        fn list<T: Copy + Into<f64>>(
            key: &'static str,
            values: &[T],
            length: usize,
        ) -> Result<(), SettingsError> {
            let problem = format!("must have {length} numbers, not {}", values.len());
            require(values.len() == length, key, problem)?;
            require_numbers(key, values)
        }
        macro_rules! lists {
            ($length:literal: $($key:ident),*) => { $(list(stringify!($key), &self.$key, $length)?;)* };
        }
        lists!(2: eb_amplitude_fit_parameters, ee_amplitude_fit_parameters, eb_time_fit_limits, ee_time_fit_limits);
        lists!(8: eb_time_fit_parameters, ee_time_fit_parameters);
        lists!(4: eb_out_of_time_thresholds, ee_out_of_time_thresholds);
        let positive = |key, part| {
            let holds = self.of(part).shape.iter().all(|&x| x > 0.0);
            require(holds, key, "must both be above 0")
        };
        positive("eb_amplitude_fit_parameters", Part::Barrel)?;
        positive("ee_amplitude_fit_parameters", Part::Endcap)
    }
}
