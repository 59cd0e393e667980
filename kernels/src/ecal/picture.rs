//! A digi's samples, and a pulse of the height and the time that the weights found.
//!
//! The weights fit no shape and the conditions hold no noise, so both are the synthetic events'.

use super::sample::{adc, gain, gain_id};
use super::synthetic::{PEAK_SAMPLE, PHASE1_NOISE, PHASE1_SHAPE, PHASE2_NOISE, PHASE2_SHAPE};
use super::{Conditions, FrontEnd, Hit, Input, Settings, Signal};
use crate::{FittedPulse, Picture, Pulses};

pub(super) fn draw(
    settings: &Settings,
    conditions: &Conditions,
    input: &Input,
    hit: &Hit,
) -> Option<Picture> {
    let (Signal::Digi(words), Some(found)) = (&input.signal, hit.amplitude) else {
        return None;
    };
    let (samples, errors, shape) = if settings.is_phase2 {
        let (samples, errors) = phase2(words, settings).unzip();
        (samples, errors, PHASE2_SHAPE)
    } else {
        let crystal = &conditions.crystals()[conditions.slot(input.detid.position()?)?.index()];
        let (samples, errors) = phase1(words, crystal.front_end?, found.pedestal.to_f32()).unzip();
        (samples, errors, PHASE1_SHAPE)
    };
    // The jitter of a pulse that is only noise can be any number.
    let has_jitter = !settings.is_phase2 || (settings.mode.is_corrected() && hit.time.is_some());
    let jitter = Some(found.jitter.to_f32().clamp(-1.0, 1.0)).filter(|_| has_jitter);
    let peak = PEAK_SAMPLE + jitter.unwrap_or(0.0);
    let pulse = (0..words.len()).map(|at| found.amplitude.to_f32() * shape.at(at as f32 - peak));
    Some(Picture::Pulses(Pulses {
        quantity: "signal above pedestal / ADC counts".into(),
        samples,
        errors,
        errors_are_nominal: true,
        pulses: vec![FittedPulse {
            crossing: 0,
            samples: pulse.collect(),
        }],
    }))
}

/// Each sample and its error, in counts of the highest gain.
fn phase1(words: &[u16], front_end: FrontEnd, pedestal: f32) -> impl Iterator<Item = (f32, f32)> {
    let (mut pedestals, ratios) = (front_end.pedestals(), front_end.ratios());
    if words.iter().all(|&word| gain_id(word) == 1) {
        pedestals[0] = pedestal;
    }
    words.iter().map(move |&word| {
        let (gain, ratio) = (gain(word), ratios[gain(word)]);
        (
            (adc(word) - pedestals[gain]) * ratio,
            PHASE1_NOISE[gain] * ratio,
        )
    })
}

/// The same on the scale of the Phase 2 weights, with the first two samples for the pedestal.
fn phase2(words: &[u16], settings: &Settings) -> impl Iterator<Item = (f32, f32)> {
    let low_gain = if settings.mode.is_corrected() {
        100.0
    } else {
        1.0
    };
    let scaled = move |word: &u16| {
        let factor = if word >> 12 & 1 == 1 { low_gain } else { 10.0 };
        (adc(*word) * factor, PHASE2_NOISE * factor)
    };
    let pedestal: f32 = words.iter().take(2).map(|word| scaled(word).0 / 2.0).sum();
    (words.iter().map(scaled)).map(move |(sample, error)| (sample - pedestal, error))
}
