//! ECAL over the lane type. Only the build script compiles this.

pub mod energy;
mod laser;
#[path = "../layout.rs"]
pub mod layout;
pub mod tables;
pub mod weights;

use crate::lanes::{F32, Functions, U32};
use energy::Uncalibrated;
use layout::{BELOW_STATUS, HEADER_WORDS, PHASE1_SAMPLES, PHASE2_SAMPLES};

pub fn functions() -> Functions {
    Functions::default()
        .for_both("hits", hits)
        .for_both("phase1_digis", phase1_digis)
        .for_both("phase2_digis", phase2_digis)
        .in_pairs()
}

fn hits(input: [U32; HEADER_WORDS + 5]) -> [U32; 4] {
    let [.., amplitude, amplitude_error, jitter, chi2] = input.map(U32::float);
    let flags = input[HEADER_WORDS];
    energy_words(
        &input,
        &Uncalibrated {
            amplitude,
            amplitude_error,
            jitter,
            chi2,
            flags,
            has_time: true.into(),
        },
    )
}

fn phase1_digis(input: [U32; HEADER_WORDS + PHASE1_SAMPLES / 2]) -> [U32; 8] {
    let (hit, pedestal) = weights::phase1(input[0] & BELOW_STATUS, &input[HEADER_WORDS..]);
    digi_words(&input, &hit, pedestal)
}

fn phase2_digis(input: [U32; HEADER_WORDS + PHASE2_SAMPLES / 2]) -> [U32; 8] {
    digi_words(
        &input,
        &weights::phase2(&input[HEADER_WORDS..]),
        F32::zero(),
    )
}

fn energy_words(input: &[U32], hit: &Uncalibrated) -> [U32; 4] {
    let rejection = input[0] & !BELOW_STATUS;
    let result = energy::calibrate(input[0] & BELOW_STATUS, [input[1], input[2]], hit);
    rejection
        .equals(0)
        .select(result, energy::dropped(rejection))
}

pub fn digi_words(input: &[U32], hit: &Uncalibrated, pedestal: F32) -> [U32; 8] {
    let [energy, time, flags, extra] = energy_words(input, hit);
    [
        energy,
        time,
        flags,
        extra,
        hit.amplitude.bits(),
        pedestal.bits(),
        hit.jitter.bits(),
        hit.flags,
    ]
}
