//! From an uncalibrated hit to energy, time, flags and the packed extras.

use std::f32::consts::LOG10_2;

use super::laser;
use super::layout::{
    FROM_INPUT, GOOD, IMPRECISE_STATUS, INITIAL_FLAGS, NO_CONDITIONS_STATUS, NO_TIME, POOR_CALIB,
    STATUS_SHIFT, ZEROED, dropped,
};
use super::segments::Clock;
use super::tables::{Record, Shared};
use crate::lanes::{F32, Mask, U32};

/// How far the correction may be from CMSSW's, whose power is rounded differently.
const POWER_ROUNDING: f32 = 1e-6;
/// From this energy error on, the packed field overflows and shows that rounding.
const OVERFLOWING_ERROR: f32 = 1e5;

pub struct Uncalibrated {
    pub amplitude: F32,
    /// `None` is 0, and spares the work.
    pub amplitude_error: Option<F32>,
    pub jitter: F32,
    pub chi2: F32,
    /// The input flags in the low bits, and the encoded time error in the top byte.
    pub flags: U32,
    pub has_time: Mask,
}

/// The energy, the time, the flag bits with the status, and the extras.
pub fn calibrate(input: &[U32], clock: Clock, hit: &Uncalibrated) -> [U32; 4] {
    let (shared, record) = (Shared::read(), Record::read(input[0]));
    let segments = clock(record.region, [input[1], input[2]]);
    let laser = laser::correction(&record, segments, shared.is_corrected);
    let correction = laser.value;
    let energy = hit.amplitude * record.adc_to_gev * record.intercalib * correction;
    let error = (hit.amplitude_error)
        .map(|error| error * record.adc_to_gev * record.intercalib * correction);
    let time = hit.jitter.mul_add(shared.period, record.time_calib) + record.time_offset;

    let [lowest, highest] = record.limits;
    let mut flags = (record.rule & INITIAL_FLAGS)
        | (!hit.flags.has(0xf)).then(1 << GOOD)
        | (correction.below(lowest) | correction.above(highest)).then(1 << POOR_CALIB)
        | (!hit.has_time).then(NO_TIME);
    for (from, to) in (0..).zip(FROM_INPUT) {
        flags = flags | ((hit.flags << (to - from)) & (1 << to));
    }
    let margin = (correction - lowest)
        .abs()
        .min((correction - highest).abs());
    let overflows = error.map_or(false.into(), |error| error.at_least(OVERFLOWING_ERROR));
    let is_marginal = margin.below(correction * POWER_ROUNDING) | overflows;
    let imprecise = (laser.is_rounded & is_marginal).then(IMPRECISE_STATUS << STATUS_SHIFT);
    let extra = chi2_field(hit.chi2, shared.is_corrected)
        | (error.map_or(U32::zero(), error_field) << 8)
        | (hit.flags & 0xff00_0000);

    let energy = energy.only(!record.rule.has(ZEROED));
    let is_dropped = record.rule.has(NO_TIME);
    let reason = is_dropped.select(record.rule, dropped(0, NO_CONDITIONS_STATUS).into());
    (is_dropped | laser.is_unknown).select(
        [F32::from(-1.0).bits(), U32::zero(), reason, U32::zero()],
        [energy.bits(), time.bits(), flags | imprecise, extra],
    )
}

fn chi2_field(chi2: F32, is_corrected: Mask) -> U32 {
    // A method that has no chi-square gives -1. From 2^30 on, a float's low bits are 0 anyway.
    let lowest = F32::from(-(1 << 30) as f32).only(!is_corrected);
    let scaled = (chi2.min(64.0) * (127.0 / 64.0)).max(lowest);
    let half = (scaled.bits() & (1 << 31)) | F32::NEARLY_HALF.to_bits();
    (scaled + half.float()).whole() & 0x7f
}

/// A decimal exponent above three significant digits.
fn error_field(error: F32) -> U32 {
    const DECADES: [f32; 9] = [1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
    const SCALES: [f32; 9] = [1e4, 1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4];
    const FIRST_SCALE: f32 = 1e5;
    const MODULUS: f32 = 8192.0;
    let decades = DECADES.into_iter().zip(SCALES);
    let scale = decades.fold(F32::from(FIRST_SCALE), |scale, (decade, own)| {
        error.at_least(decade).select(own.into(), scale)
    });
    // A float's bits are close enough to its logarithm to count the decades.
    let octaves = (U32::from(FIRST_SCALE.to_bits()) - scale.bits()).convert();
    let exponent = octaves.mul_add(LOG10_2 / (1 << 23) as f32, 0.5).whole();
    // From 2^36 on a float is a multiple of the modulus.
    let digits = (error * scale).max(0.0).min(68_719_476_736.0) + F32::NEARLY_HALF;
    let low = (digits * MODULUS.recip())
        .whole()
        .convert()
        .mul_add(-MODULUS, digits);
    (((exponent << 10) | low.whole()) & (MODULUS as u32 - 1)).only(error.at_least(0.001))
}
