//! A digi's amplitude and jitter as weighted sums of its samples.

use crate::ecal::sample::{self, FULL_SCALE, adc, gain};
use crate::ecal::{FrontEnd, Mode, PHASE1_SAMPLES, PHASE2_SAMPLES, UncalibratedHit, WeightGroup};

/// Also gives the pedestal.
pub fn phase1(
    samples: &[u16],
    front_end: &FrontEnd,
    group: &WeightGroup,
    mode: Mode,
) -> (UncalibratedHit, f32) {
    let gain_id = |i: usize| sample::gain_id(samples[i]);
    let (pedestals, ratios) = (front_end.pedestals(), front_end.ratios());
    let calibrated = |word: u16| {
        (f64::from(adc(word)) - f64::from(pedestals[gain(word)])) * f64::from(ratios[gain(word)])
    };
    let switch = (4..=6).find(|&i| gain_id(i) != 1);
    let first_converted = match mode {
        Mode::Portable => switch,
        Mode::Corrected => (0..PHASE1_SAMPLES).any(|i| gain_id(i) != 1).then_some(0),
    };
    let frame: [f64; PHASE1_SAMPLES] = std::array::from_fn(|i| match first_converted {
        Some(first) if i >= first => calibrated(samples[i]),
        _ => f64::from(adc(samples[i])),
    });
    let weigh = |row: &[f64; PHASE1_SAMPLES]| {
        (1..PHASE1_SAMPLES).fold(row[0] * frame[0], |total, i| total + row[i] * frame[i])
    };
    let weights = &group.matrices[usize::from(switch.is_some())];
    let amplitude = weigh(&weights.amplitude);
    let saturated = (4..=6).any(|i| gain_id(i) == 0);
    let flag_of = |i| match gain_id(i) {
        0 => UncalibratedHit::SATURATED,
        1 => 0,
        2 => UncalibratedHit::HAS_SWITCH_TO_GAIN6,
        _ => UncalibratedHit::HAS_SWITCH_TO_GAIN1,
    };
    let flags = match mode {
        // CMSSW writes the number of kSaturated here, not its mask.
        Mode::Portable => u32::from(saturated) * UncalibratedHit::POOR_RECO,
        Mode::Corrected => (0..PHASE1_SAMPLES).fold(0, |flags, i| flags | flag_of(i)),
    };
    let hit = UncalibratedHit {
        amplitude: if saturated {
            // As a word, this has the gain id 0.
            calibrated(FULL_SCALE)
        } else {
            amplitude
        } as f32,
        jitter: if amplitude == 0.0 {
            0.0
        } else {
            (-weigh(&weights.time) / amplitude) as f32
        },
        chi2: -1.0,
        flags,
        ..UncalibratedHit::default()
    };
    (hit, weigh(&weights.pedestal) as f32)
}

pub fn phase2(
    samples: &[u16],
    weights: &[[f32; PHASE2_SAMPLES]; 2],
    mode: Mode,
) -> UncalibratedHit {
    const SAMPLE_NS: f32 = 6.25;
    let low_gain = |sample: &u16| sample >> 12 & 1 == 1;
    // CMSSW multiplies by the amplifier's gain, which sets the scale of the usual gain of 10.
    let low_gain_factor = if mode.is_corrected() { 100.0 } else { 1.0 };
    let trace = |sample: &u16| {
        f32::from(sample & FULL_SCALE)
            * if low_gain(sample) {
                low_gain_factor
            } else {
                10.0
            }
    };
    let [amplitude, time] = weights.each_ref().map(|row| {
        samples
            .iter()
            .zip(row)
            .fold(0.0, |total, (sample, weight)| {
                total + trace(sample) * weight
            })
    });
    let jitter = match mode {
        Mode::Portable => time,
        Mode::Corrected if amplitude == 0.0 => 0.0,
        Mode::Corrected => -time / (amplitude * SAMPLE_NS),
    };
    let is_clipped = |sample: &u16| low_gain(sample) && sample & FULL_SCALE == FULL_SCALE;
    let saturated = mode.is_corrected() && samples.iter().any(is_clipped);
    let switched = samples.iter().any(low_gain);
    UncalibratedHit {
        amplitude,
        amplitude_error: 1.0,
        jitter,
        flags: (u32::from(saturated) * UncalibratedHit::SATURATED)
            | (u32::from(switched) * UncalibratedHit::HAS_SWITCH_TO_GAIN1),
        ..UncalibratedHit::default()
    }
}
