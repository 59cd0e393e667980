//! What a picture of one result shows.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Picture {
    Pulses(Pulses),
    Cells(Cells),
}

/// A digi's samples, and the pulses that a backend found in them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pulses {
    /// What the samples are, with their unit.
    pub quantity: String,
    pub samples: Vec<f32>,
    /// Each sample's standard deviation. Empty if none is known.
    pub errors: Vec<f32>,
    /// The conditions hold no noise, so the errors are only typical ones.
    pub errors_are_nominal: bool,
    /// Empty if the digi was not fitted.
    pub pulses: Vec<FittedPulse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedPulse {
    /// Counted from the triggered crossing.
    pub crossing: i32,
    /// Its part of each sample.
    pub samples: Vec<f32>,
}

/// The digits around a cell of a pad row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cells {
    /// The cell's pad and time bin.
    pub centre: [i32; 2],
    /// The pads and time bins that are shown on each side of it.
    pub reach: i32,
    pub digits: Vec<ShownDigit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownDigit {
    /// Its pad and time bin.
    pub cell: [i32; 2],
    /// ADC counts, after the gain.
    pub charge: f32,
    /// `None` if it is no peak.
    pub kept: Option<bool>,
}

impl Picture {
    /// A digi's ADC codes alone. `None` if there are none.
    pub fn of_codes(codes: crate::Pulse) -> Option<Self> {
        let samples = Vec::from_iter(codes.into_iter().flatten().map(f32::from));
        (!samples.is_empty()).then(|| {
            Self::Pulses(Pulses {
                quantity: "ADC code".into(),
                samples,
                errors: Vec::new(),
                errors_are_nominal: false,
                pulses: Vec::new(),
            })
        })
    }

    /// Without the pulses of a fit that ended on no numbers. `None` if the samples are none either.
    pub fn drawable(mut self) -> Option<Self> {
        if let Self::Pulses(digi) = &mut self {
            let are_finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
            digi.pulses.retain(|pulse| are_finite(&pulse.samples));
            if !are_finite(&digi.samples) || !are_finite(&digi.errors) {
                return None;
            }
        }
        Some(self)
    }
}

impl Pulses {
    /// Of all pulses, in each sample.
    pub fn sum(&self) -> Vec<f32> {
        let part = |pulse: &FittedPulse, at: usize| pulse.samples.get(at).copied();
        (0..self.samples.len())
            .map(|at| self.pulses.iter().filter_map(|p| part(p, at)).sum())
            .collect()
    }
}
