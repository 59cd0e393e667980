//! A digi's amplitude and jitter as weighted sums of its samples, which come two to a word.

use super::energy::Uncalibrated;
use super::layout::{MATRIX_WORDS, PHASE1_SAMPLES, PHASE2_SAMPLES, PHASE2_WEIGHTS};
use super::tables::Amplifiers;
use crate::lanes::{F32, Mask, U32, gather, uniform};

const FULL_SCALE: u32 = 0xfff;
const GAIN_SHIFT: u32 = 12;
/// The samples around the peak, in which a change of gain counts.
const PEAK: std::ops::RangeInclusive<usize> = 4..=6;

fn sample(words: &[U32], i: usize) -> (F32, U32) {
    let word = words[i / 2] >> (16 * (i as u32 % 2));
    ((word & FULL_SCALE).convert(), (word >> GAIN_SHIFT) & 3)
}

/// Also gives the pedestal.
pub fn phase1(record: U32, words: &[U32]) -> (Uncalibrated, F32) {
    let amplifiers = Amplifiers::read(record);
    let [high, middle, low] = amplifiers.gains;
    let (mut switched, mut saturated) = (Mask::from(false), Mask::from(false));
    let mut frame = [F32::zero(); PHASE1_SAMPLES];
    for (i, value) in frame.iter_mut().enumerate() {
        let (adc, gain) = sample(words, i);
        if PEAK.contains(&i) {
            switched = switched | !gain.equals(1);
            saturated = saturated | gain.equals(0);
        }
        let [pedestal, ratio] = gain
            .equals(1)
            .select(high, gain.equals(2).select(middle, low));
        *value = switched.select((adc - pedestal) * ratio, adc);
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
        amplitude_error: F32::zero(),
        jitter: (-time / amplitude).only(!amplitude.equals(0.0)),
        chi2: F32::from(-1.0),
        // CMSSW writes the number of kSaturated here, not its mask.
        flags: saturated.then(1),
    };
    (hit, pedestal)
}

pub fn phase2(words: &[U32]) -> Uncalibrated {
    const HAS_SWITCH_TO_GAIN1: u32 = 1 << 5;
    let weights: [_; 2 * PHASE2_SAMPLES] = uniform(PHASE2_WEIGHTS).map(U32::float);
    let mut hit = Uncalibrated {
        amplitude: F32::zero(),
        amplitude_error: F32::from(1.0),
        jitter: F32::zero(),
        chi2: F32::zero(),
        flags: U32::zero(),
    };
    for i in 0..PHASE2_SAMPLES {
        let (adc, gain) = sample(words, i);
        // CMSSW multiplies by the amplifier's gain. Its jitter is a small difference of large
        // terms, so only the same roundings give the same time.
        let trace = gain.has(1).select(adc, adc * 10.0);
        hit.amplitude = hit.amplitude + trace * weights[i];
        hit.jitter = hit.jitter + trace * weights[PHASE2_SAMPLES + i];
        hit.flags = hit.flags | gain.has(1).then(HAS_SWITCH_TO_GAIN1);
    }
    hit
}
