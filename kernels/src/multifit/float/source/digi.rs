//! From a digi's words to what its fit takes.

use std::array::from_fn;

use super::layout::{
    INPUT_WORDS, NOISE_QUAD, SAMPLES, SATURATED_RUN, SATURATION_STARTS, SIGNAL, TRIANGLE_QUADS,
};
use crate::ecal::layout::{HEADER_WORDS, NOISES_WORD, SATURATED};
use crate::ecal::tables::{Amplifiers, Shared, half_record};
use crate::ecal::weights::{by_gain, gain_flags, sample};
use crate::lanes::{F32, Mask, U32};
use crate::solve::Column;

pub struct Digi {
    /// In counts of gain 12, above the pedestal.
    pub samples: Column<SAMPLES>,
    pub pedestal: F32,
    pub flags: U32,
    /// Of the noise. It is 0 where no fit is to be made.
    pub variance: F32,
    /// The first quads of the set and of its noise.
    pub set: U32,
    pub noise: U32,
    /// It has this amplitude without a fit.
    pub is_unfitted: Mask,
    pub unfitted_amplitude: F32,
}

impl Digi {
    pub fn read(input: &[U32; INPUT_WORDS]) -> Self {
        let (record, words) = (input[0], &input[HEADER_WORDS..]);
        let gains = Amplifiers::read(record).gains;
        let own = half_record(NOISES_WORD, record);
        let (rms, set, barrel_peak): ([F32; 3], _, _) =
            (from_fn(|gain| own[gain].float()), own[3], own[4].float());
        let id = |s: usize| sample(words, s).1;
        let samples: Column<SAMPLES> = from_fn(|s| {
            let [pedestal, ratio] = by_gain(id(s), gains);
            (sample(words, s).0 - pedestal) * ratio
        });

        let flags = gain_flags(words);
        let is_clipped = |start: usize| {
            (start..start + SATURATED_RUN)
                .fold(U32::zero(), |ids, s| ids | id(s))
                .equals(0)
        };
        let is_switched =
            SATURATION_STARTS.fold(flags.has(!SATURATED), |any, start| any | is_clipped(start));
        let noise_id = is_switched.select(id(SIGNAL), 1.into());
        let ([_, ratio], noise) = (by_gain(noise_id, gains), by_gain(noise_id, rms));
        let is_read_off = is_switched & barrel_peak.above(0.0);
        // A rejected digi has no noise either.
        let is_unfitted = is_read_off | rms[0].equals(0.0);
        let is_fitted = !is_unfitted;
        let gain = by_gain(
            noise_id,
            [0, 1, 2].map(|gain| U32::from(NOISE_QUAD + gain * TRIANGLE_QUADS)),
        );
        Self {
            samples,
            pedestal: by_gain(id(SIGNAL), gains)[0],
            flags: Shared::read()
                .is_corrected
                .select(flags, flags & !SATURATED),
            variance: (ratio * ratio * noise * noise).only(is_fitted),
            set: set.only(is_fitted),
            noise: (set + gain).only(is_fitted),
            is_unfitted,
            unfitted_amplitude: (samples[SIGNAL] / barrel_peak).only(is_read_off),
        }
    }
}
