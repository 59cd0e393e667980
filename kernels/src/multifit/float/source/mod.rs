//! The multifit over the lane type. Only the build script compiles this.

// Indices are the clearest way to write linear algebra.
#![allow(clippy::needless_range_loop)]

mod digi;
mod fit;
#[allow(dead_code)]
#[path = "../layout.rs"]
mod layout;
mod time;

use std::array::from_fn;

use crate::ecal::digi_words;
use crate::ecal::energy::Uncalibrated;
use crate::ecal::layout::{HEADER_WORDS, INVALID_RECORD};
use crate::ecal::segments::at_time;
use crate::ecal::weights::{gain_flags, sample};
use crate::lanes::{F32, Functions, Target, U32};
use digi::Digi;
use layout::{GROUPS, INPUT_WORDS, OUTPUT_WORDS, SAMPLES, SIGNAL};

pub fn functions() -> Functions {
    Functions::default()
        .for_cpu("at_pair", time::at_pair)
        .for_cpu("at_peak", time::at_peak)
        .in_pairs()
        .for_cpu("group", group)
        .for_cpu("fit", |input| reconstruct(input, Target::Cpu))
        .for_device("fit", |input| reconstruct(input, Target::Device))
}

/// Larger pulses take more passes. Most with a change of gain take none, or very many.
fn group(input: [U32; INPUT_WORDS]) -> [U32; 1] {
    let words = &input[HEADER_WORDS..];
    let counts = (0..SAMPLES).map(|s| sample(words, s).0);
    let [lowest, highest] =
        [F32::min, F32::max].map(|pick| counts.clone().reduce(pick).expect("there are samples"));
    let half_octaves = ((highest - lowest).max(1.0).bits() - 1f32.to_bits()) >> 22;
    [gain_flags(words)
        .equals(0)
        .select(half_octaves, U32::from(GROUPS as u32 - 1))]
}

fn reconstruct(mut input: [U32; INPUT_WORDS], target: Target) -> [U32; OUTPUT_WORDS] {
    let digi = Digi::read(&input);
    let fit = fit::fit(&digi, target);
    let hit = Uncalibrated {
        amplitude: digi
            .is_unfitted
            .select(digi.unfitted_amplitude, fit.amplitudes[SIGNAL]),
        amplitude_error: None,
        jitter: F32::zero(),
        chi2: fit.chi2,
        flags: digi.flags,
        has_time: true.into(),
    };
    // Without noise there is no chi-square.
    let is_defined = (digi.variance.above(0.0) | digi.is_unfitted)
        & hit.amplitude.abs().below(f32::INFINITY)
        & hit.chi2.abs().below(f32::INFINITY);
    input[0] = is_defined.select(input[0], INVALID_RECORD.into());
    let numbers = fit.amplitudes.into_iter().chain([fit.chi2]).map(F32::bits);
    let mut words = digi_words(&input, at_time, &hit, digi.pedestal)
        .into_iter()
        .chain(numbers)
        .chain([fit.iterations]);
    from_fn(|_| words.next().expect("a hit and a fit fill the row"))
}
