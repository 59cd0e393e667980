//! A digi in counts of the highest gain, and the noise that its fit takes.

use std::array::from_fn;

use super::{SAMPLES, SATURATED_RUN, SATURATION_STARTS, SIGNAL};
use crate::Status;
use crate::ecal::sample::{adc, gain, gain_id};
use crate::ecal::{
    self, AmplitudeMethod, Conditions, Crystal, FrontEnd, Input, Noise, PEAK, Part, PulseSet,
    Settings, Signal, UncalibratedHit,
};

/// A digi that has all its conditions. Gains count from the highest: 12, 6 and 1.
pub struct Digi<'a> {
    pub conditions: &'a Conditions,
    pub crystal: &'a Crystal,
    pub front_end: &'a FrontEnd,
    pub noise: &'a Noise,
    pub words: &'a [u16; SAMPLES],
    /// In counts of gain 12, above the pedestal.
    pub samples: [f32; SAMPLES],
    pub flags: u32,
    pub is_switched: bool,
}

impl<'a> Digi<'a> {
    /// Else `Status::INVALID` or `Status::NO_CONDITIONS`.
    #[inline]
    pub fn new(
        input: &'a Input,
        time: Option<u64>,
        conditions: &'a Conditions,
        settings: &Settings,
    ) -> Result<Self, Status> {
        const PREPARED: &str = "`prepare` found it";
        let slot = ecal::prepare(input, time, conditions, settings, AmplitudeMethod::Multifit)?
            .slot
            .index();
        let words: &[u16; SAMPLES] = match &input.signal {
            Signal::Digi(words) => words[..].try_into().or(Err(Status::INVALID))?,
            Signal::Hit(_) => return Err(Status::INVALID),
        };
        let crystal = &conditions.crystals()[slot];
        let front_end = crystal.front_end.as_ref().expect(PREPARED);
        let noise = conditions.noise(slot).expect(PREPARED);

        let ids = words.iter().fold(0, |ids, &word| ids | 1 << gain_id(word));
        let is_clipped = |start: usize| {
            words[start..][..SATURATED_RUN]
                .iter()
                .all(|&word| gain_id(word) == 0)
        };
        let flags = [
            (
                ids & 1 != 0 && settings.mode.is_corrected(),
                UncalibratedHit::SATURATED,
            ),
            (ids & 4 != 0, UncalibratedHit::HAS_SWITCH_TO_GAIN6),
            (ids & 8 != 0, UncalibratedHit::HAS_SWITCH_TO_GAIN1),
        ];
        let (pedestals, ratios) = (front_end.pedestals(), front_end.ratios());
        Ok(Self {
            conditions,
            crystal,
            front_end,
            noise,
            words,
            samples: from_fn(|s| {
                (adc(words[s]) - pedestals[gain(words[s])]) * ratios[gain(words[s])]
            }),
            flags: flags
                .iter()
                .map(|&(holds, flag)| u32::from(holds) * flag)
                .sum(),
            is_switched: ids & 12 != 0
                || (ids & 1 != 0 && SATURATION_STARTS.into_iter().any(is_clipped)),
        })
    }

    pub fn part(&self) -> Part {
        self.crystal.position.part()
    }

    pub fn set(&self) -> &'a PulseSet {
        &self.conditions.pulse_sets()[self.noise.set]
    }

    pub fn pedestal(&self) -> f32 {
        self.front_end.pedestals()[gain(self.words[SIGNAL])]
    }

    /// The one gain whose noise all samples get.
    pub fn noise_gain(&self) -> usize {
        if self.is_switched {
            gain(self.words[SIGNAL])
        } else {
            0
        }
    }

    pub fn variance(&self) -> f32 {
        let ratio = self.front_end.ratios()[self.noise_gain()];
        let rms = self.noise.rms[self.noise_gain()];
        ratio * ratio * rms * rms
    }

    /// The amplitude of a digi that is not fitted.
    pub fn unfitted_amplitude(&self) -> Option<f32> {
        match self.is_switched && self.part() == Part::Barrel {
            true => Some(self.samples[SIGNAL] / self.set().shape[PEAK]),
            false => (self.noise.rms[0] == 0.0).then_some(0.0),
        }
    }
}
