//! ECAL over the lane type. Only the build script compiles this.

pub mod energy;
mod laser;
#[allow(dead_code)]
#[path = "../layout.rs"]
pub mod layout;
pub mod segments;
pub mod tables;
pub mod weights;

use crate::lanes::{F32, Functions, U32, phase};
use energy::{Uncalibrated, calibrate};
use layout::{HEADER_WORDS, INVALID_RECORD, PHASE1_SAMPLES, PHASE2_SAMPLES};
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
    // Only a finite number times 0 is 0.
    let zero = [amplitude_error, jitter, chi2]
        .iter()
        .fold(amplitude * 0.0, |sum, x| x.mul_add(0.0, sum));
    input[0] = zero.equals(0.0).select(input[0], INVALID_RECORD.into());
    calibrate(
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
    let (hit, pedestal) = weights::phase1(input[0], &input[HEADER_WORDS..]);
    phase(([hit.amplitude, hit.jitter, pedestal], hit.flags));
    digi_words(&input, clock, &hit, pedestal)
}

fn phase2_digis(input: [U32; HEADER_WORDS + PHASE2_SAMPLES / 2], clock: Clock) -> [U32; 8] {
    let hit = weights::phase2(&input[HEADER_WORDS..]);
    phase(([hit.amplitude, hit.jitter], (hit.flags, hit.has_time)));
    digi_words(&input, clock, &hit, F32::zero())
}

pub fn digi_words(input: &[U32], clock: Clock, hit: &Uncalibrated, pedestal: F32) -> [U32; 8] {
    let [energy, time, flags, extra] = calibrate(input, clock, hit);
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
