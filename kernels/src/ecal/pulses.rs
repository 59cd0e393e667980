//! What the multifit needs to know of pulses and noise.

use std::collections::BTreeMap;

use super::{PHASE1_SAMPLES, Part, stock};
use crate::ConditionsError;
use crate::conditions::require_finite;

/// 12, 6 and 1, in that order.
pub const GAINS: usize = 3;
pub const SHAPE_SAMPLES: usize = 12;
/// The sample of a shape that is its peak.
pub const PEAK: usize = 2;
pub const COVARIANCE_ENTRIES: usize = SHAPE_SAMPLES * (SHAPE_SAMPLES + 1) / 2;

/// Of the noise in two samples, by their distance.
pub type Correlations = [f64; PHASE1_SAMPLES];

/// The default is the stock tables, in which group 1 is the barrel's and group 2 the endcaps'.
#[derive(Clone, Debug, PartialEq)]
pub struct PulseTables {
    /// By group: a pulse of amplitude 1, every 25 ns.
    pub shapes: BTreeMap<u32, [f32; SHAPE_SAMPLES]>,
    /// By group: a shape's uncertainty, at and below the diagonal, by rows.
    pub covariances: BTreeMap<u32, [f32; COVARIANCE_ENTRIES]>,
    /// By part and gain.
    pub correlations: [[Correlations; GAINS]; 2],
    /// By part: amplitudes in ascending order, each with the ns that are added to its time.
    pub time_bias: [Vec<[f32; 2]>; 2],
    /// By part. The time uses sample s only if bit 9 - s is set.
    pub sample_masks: [u16; 2],
}

/// One crystal's noise, in ADC counts of each gain, and its groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CrystalPulse {
    pub rms: [f32; GAINS],
    pub shape_group: u32,
    pub covariance_group: u32,
}

/// The same, once its groups are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    pub rms: [f32; GAINS],
    /// Its position among the conditions' sets.
    pub set: usize,
}

/// A shape and a covariance that some crystal of a part uses.
#[derive(Clone, Debug, PartialEq, derive_more::Display)]
#[display("shape group {} with covariance group {}", groups[0], groups[1])]
pub struct PulseSet {
    pub part: Part,
    /// Of the shape and of the covariance.
    pub groups: [u32; 2],
    pub shape: [f32; SHAPE_SAMPLES],
    pub covariance: [f32; COVARIANCE_ENTRIES],
}

impl Default for PulseTables {
    fn default() -> Self {
        Self {
            shapes: (1..).zip(stock::SHAPES).collect(),
            covariances: (1..).zip(stock::COVARIANCES).collect(),
            correlations: stock::CORRELATIONS,
            time_bias: Default::default(),
            sample_masks: [Self::ALL_SAMPLES; 2],
        }
    }
}

impl PulseTables {
    pub const ALL_SAMPLES: u16 = (1 << PHASE1_SAMPLES) - 1;

    /// The group of a crystal that names none.
    pub fn usual_group(part: Part) -> u32 {
        part as u32 + 1
    }

    /// The lower Cholesky factor of their matrix, if that is positive definite.
    pub fn factor(correlations: &Correlations) -> Option<[Correlations; PHASE1_SAMPLES]> {
        let mut lower = [Correlations::default(); PHASE1_SAMPLES];
        for (i, j) in (0..PHASE1_SAMPLES).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let rest = correlations[i - j] - (0..j).map(|k| lower[i][k] * lower[j][k]).sum::<f64>();
            lower[i][j] = if i == j {
                Some(rest).filter(|&rest| rest > 1e-12)?.sqrt()
            } else {
                rest / lower[j][j]
            };
        }
        Some(lower)
    }

    /// `None` if a group is not in its table.
    pub(super) fn set(&self, part: Part, groups: [u32; 2]) -> Option<PulseSet> {
        Some(PulseSet {
            part,
            groups,
            shape: *self.shapes.get(&groups[0])?,
            covariance: *self.covariances.get(&groups[1])?,
        })
    }
}

impl PulseSet {
    /// What the pulse that peaks in sample `pulse` puts in a sample.
    #[inline]
    pub(crate) fn share(&self, pulse: usize, sample: usize) -> f32 {
        (sample + PEAK)
            .checked_sub(pulse)
            .map_or(0.0, |at| self.shape[at])
    }

    /// That pulse's uncertainty in two samples.
    #[inline]
    pub(crate) fn spread(&self, pulse: usize, a: usize, b: usize) -> f32 {
        let Some(low) = (a.min(b) + PEAK).checked_sub(pulse) else {
            return 0.0;
        };
        let high = a.max(b) + PEAK - pulse;
        self.covariance[high * (high + 1) / 2 + low]
    }

    pub(super) fn validate(&self) -> Result<(), ConditionsError> {
        require_finite(self, &[("the shape", &self.shape)])?;
        require_finite(self, &[("the covariance", &self.covariance)])?;
        match self.shape[PEAK] > 0.0 {
            true => Ok(()),
            false => Err(ConditionsError::new(self, "h2 is not above 0")),
        }
    }
}
