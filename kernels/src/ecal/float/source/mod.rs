//! ECAL over the lane type. Only the build script compiles this.

pub mod energy;
mod laser;
#[path = "../layout.rs"]
pub mod layout;
pub mod segments;
pub mod tables;
pub mod weights;

use crate::lanes::{F32, Functions, Mask, U32};
use energy::Uncalibrated;
use layout::{
    BELOW_STATUS, HEADER_WORDS, INVALID_STATUS, PHASE1_SAMPLES, PHASE2_SAMPLES, STATUS_SHIFT,
};
use segments::{Clock, at_time, noted};

pub fn functions() -> Functions {
    Functions::default()
        .for_cpu("segments", segments::note)
        .for_cpu("hits", |input| hits(input, noted))
        .for_cpu("phase1_digis", |input| phase1_digis(input, noted))
        .for_cpu("phase2_digis", |input| phase2_digis(input, noted))
        .for_device("hits", |input| hits(input, at_time))
        .for_device("phase1_digis", |input| phase1_digis(input, at_time))
        .for_device("phase2_digis", |input| phase2_digis(input, at_time))
        .in_pairs()
}

fn hits(mut input: [U32; HEADER_WORDS + 5], clock: Clock) -> [U32; 4] {
    let [.., amplitude, amplitude_error, jitter, chi2] = input.map(U32::float);
    let flags = input[HEADER_WORDS];
    let finite = [amplitude, amplitude_error, jitter, chi2].map(|x| x.abs().below(f32::INFINITY));
    input[0] = invalid_unless(finite[0] & finite[1] & finite[2] & finite[3], input[0]);
    energy_words(
        &input,
        clock,
        &Uncalibrated {
            amplitude,
            amplitude_error: Some(amplitude_error),
            jitter,
            chi2,
            flags,
            has_time: true.into(),
        },
    )
}

fn phase1_digis(input: [U32; HEADER_WORDS + PHASE1_SAMPLES / 2], clock: Clock) -> [U32; 8] {
    let (hit, pedestal) = weights::phase1(input[0] & BELOW_STATUS, &input[HEADER_WORDS..]);
    digi_words(&input, clock, &hit, pedestal)
}

fn phase2_digis(input: [U32; HEADER_WORDS + PHASE2_SAMPLES / 2], clock: Clock) -> [U32; 8] {
    digi_words(
        &input,
        clock,
        &weights::phase2(&input[HEADER_WORDS..]),
        F32::zero(),
    )
}

/// Rejects an input's record, unless the host has done so.
pub fn invalid_unless(is_defined: Mask, record: U32) -> U32 {
    record | (!is_defined & !record.has(!BELOW_STATUS)).then(INVALID_STATUS << STATUS_SHIFT)
}

fn energy_words(input: &[U32], clock: Clock, hit: &Uncalibrated) -> [U32; 4] {
    let rejection = input[0] & !BELOW_STATUS;
    let result = energy::calibrate(input[0] & BELOW_STATUS, clock, [input[1], input[2]], hit);
    rejection
        .equals(0)
        .select(result, energy::dropped(rejection))
}

pub fn digi_words(input: &[U32], clock: Clock, hit: &Uncalibrated, pedestal: F32) -> [U32; 8] {
    let [energy, time, flags, extra] = energy_words(input, clock, hit);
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
