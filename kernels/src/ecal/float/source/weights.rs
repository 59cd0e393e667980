//! A digi's amplitude and jitter as weighted sums of its samples, which come two to a word.

use super::energy::Uncalibrated;
use super::layout::{
    HAS_SWITCH_TO_GAIN1, HAS_SWITCH_TO_GAIN6, MATRIX_WORDS, PHASE1_SAMPLES, PHASE2_SAMPLES,
    PHASE2_WEIGHTS, POOR_RECO, SATURATED,
};
use super::tables::{Amplifiers, Shared};
use crate::lanes::{Carried, F32, Mask, U32, gather, uniform};

const FULL_SCALE: u32 = 0xfff;
const GAIN_SHIFT: u32 = 12;
/// The samples around the peak, in which a change of gain chooses the other weights.
const PEAK: std::ops::RangeInclusive<usize> = 4..=6;

/// Its ADC value and its gain id.
pub fn sample(words: &[U32], i: usize) -> (F32, U32) {
    let word = words[i / 2] >> (16 * (i as u32 % 2));
    ((word & FULL_SCALE).convert(), (word >> GAIN_SHIFT) & 3)
}

/// One of the choices for the gains 12, 6 and 1.
pub fn by_gain<T: Carried>(id: U32, [high, middle, low]: [T; 3]) -> T {
    id.equals(1).select(high, id.equals(2).select(middle, low))
}

/// A flag for each gain id but 1 that a Phase 1 digi has.
pub fn gain_flags(words: &[U32]) -> U32 {
    // Both samples of a word are compared at once, in the low bits of their ids.
    const LOW_BITS: u32 = 0x1_0001 << GAIN_SHIFT;
    let has_id = |id: u32| {
        let differences = words[..PHASE1_SAMPLES / 2]
            .iter()
            .map(|&word| (word ^ (LOW_BITS * (id & 1))) | ((word >> 1) ^ (LOW_BITS * (id >> 1))));
        let all_differ = differences.fold(U32::from(LOW_BITS), |all, word| all & word);
        !all_differ.equals(LOW_BITS)
    };
    has_id(0).then(SATURATED)
        | has_id(2).then(HAS_SWITCH_TO_GAIN6)
        | has_id(3).then(HAS_SWITCH_TO_GAIN1)
}

/// Also gives the pedestal.
pub fn phase1(record: U32, words: &[U32]) -> (Uncalibrated, F32) {
    let amplifiers = Amplifiers::read(record);
    let [.., low] = amplifiers.gains;
    let (is_corrected, flags) = (Shared::read().is_corrected, gain_flags(words));
    let converts_all = is_corrected & !flags.equals(0);
    let (mut switched, mut saturated) = (Mask::from(false), Mask::from(false));
    let mut frame = [F32::zero(); PHASE1_SAMPLES];
    for (i, value) in frame.iter_mut().enumerate() {
        let (adc, gain) = sample(words, i);
        if PEAK.contains(&i) {
            switched = switched | !gain.equals(1);
            saturated = saturated | gain.equals(0);
        }
        let [pedestal, ratio] = by_gain(gain, amplifiers.gains);
        *value = (switched | converts_all).select((adc - pedestal) * ratio, adc);
    }
    let matrix: [_; MATRIX_WORDS] =
        gather(amplifiers.matrices + switched.then(MATRIX_WORDS as u32 / 4)).map(U32::float);
    // The weights cancel the pedestal. Taking the first sample out leaves floats nothing to cancel.
    let mut sums = [frame[0]; 3];
    for (sum, row) in sums
        .iter_mut()
        .zip(matrix.as_chunks::<{ PHASE1_SAMPLES + 1 }>().0)
    {
        *sum = frame[0] * row[PHASE1_SAMPLES];
        for i in 1..PHASE1_SAMPLES {
            *sum = (frame[i] - frame[0]).mul_add(row[i], *sum);
        }
    }
    let [amplitude, pedestal, time] = sums;
    let hit = Uncalibrated {
        amplitude: saturated.select((F32::from(FULL_SCALE as f32) - low[0]) * low[1], amplitude),
        amplitude_error: None,
        jitter: (-time / amplitude).only(!amplitude.equals(0.0)),
        chi2: F32::from(-1.0),
        // CMSSW writes the number of kSaturated here, not its mask.
        flags: is_corrected.select(flags, saturated.then(POOR_RECO)),
        has_time: true.into(),
    };
    (hit, pedestal)
}

pub fn phase2(words: &[U32]) -> Uncalibrated {
    let shared = Shared::read();
    let weights: [_; 2 * PHASE2_SAMPLES] = uniform(PHASE2_WEIGHTS).map(U32::float);
    // CMSSW multiplies by the amplifier's gain, which sets the scale of the usual gain of 10.
    let factors = [
        shared.is_corrected.select(100.0.into(), 1.0.into()),
        F32::from(10.0),
    ];
    let (mut amplitude, mut time) = (F32::zero(), F32::zero());
    let (mut switched, mut clipped) = (Mask::from(false), Mask::from(false));
    for i in 0..PHASE2_SAMPLES {
        let (adc, gain) = sample(words, i);
        // The time is a small difference of large terms, so only CMSSW's roundings give CMSSW's.
        let trace = adc * gain.has(1).select(factors[0], factors[1]);
        amplitude = amplitude + trace * weights[i];
        time = time + trace * weights[PHASE2_SAMPLES + i];
        switched = switched | gain.has(1);
        clipped = clipped | (gain.has(1) & adc.equals(FULL_SCALE as f32));
    }
    let delay = (-time / (amplitude * shared.period)).only(!amplitude.equals(0.0));
    Uncalibrated {
        amplitude,
        amplitude_error: Some(F32::from(1.0)),
        jitter: shared.is_corrected.select(delay, time),
        chi2: F32::zero(),
        flags: switched.then(HAS_SWITCH_TO_GAIN1) | (shared.is_corrected & clipped).then(SATURATED),
        has_time: !shared.is_corrected | (shared.phase2_weights_give_time & !clipped),
    }
}
